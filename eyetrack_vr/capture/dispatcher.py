"""Hands the world process's notifications and datums to the session, and to the run or look under way."""

import logging
from typing import Optional, Sequence

from eyetrack_vr.capture.clock_watch import ClockWatch
from eyetrack_vr.capture.collection import Aborted, Collection
from eyetrack_vr.capture.look import DURING_A_RUN, Look, undo_recentre
from eyetrack_vr.capture.session import CaptureSession
from eyetrack_vr.capture.settings import STOCK_GAZER
from eyetrack_vr.capture.target_run import TargetRun, fail
from eyetrack_vr.pipeline.clock import describe_step
from eyetrack_vr.protocol import Received, subjects
from eyetrack_vr.protocol.runs import stated_purpose

logger = logging.getLogger(__name__)

ENVELOPE = ("subject", "topic", "timestamp", "record", "delay")  # what Pupil and its clients add to a notification


class Dispatcher:
    def __init__(self, session: CaptureSession) -> None:
        self.session = session
        self.collection: Optional[Collection] = None  # of the run under way
        self.look: Optional[Look] = None
        self._run: Optional[TargetRun] = None  # the latest
        self._clock, self._missed_start = ClockWatch(session.host), False

    def takes_run(self, should_start: Received) -> bool:
        """Returns False for a run that the stock choreography is to fit."""
        validating = stated_purpose(should_start)
        validating = self.session.validate_next if validating is None else validating
        return validating or self.session.settings.gazer != STOCK_GAZER

    def on_run_message(self, note: Received) -> None:
        session, host = self.session, self.session.host
        self._watch_clock()
        running = self.collection if self.collection and self.collection.stopped_s is None else None
        if note["subject"] == subjects.SHOULD_START:
            if not running:  # one that is running was left by its client, and is dropped
                self._finish_run()
            self._begin_run(note)
        elif note["subject"] == subjects.ADD_REF_DATA:
            self._missed_start = not running
            if running:
                running.add_references(note.get("ref_data", None), host.now_s(), host.pupil_time_s())
        elif running:
            running.stop(note, host.now_s())
            host.send(subjects.STOPPED)
        elif self._missed_start:
            self._missed_start = False
            fail(
                session, Aborted("Targets came while no calibration was running. Start again."), not_a_calibration=True
            )

    def on_notify(self, note: Received) -> None:
        session, subject = self.session, note["subject"]
        requests = (subjects.SET, subjects.RECENTRE, subjects.CHECK, subjects.UNDO_RECENTRE, subjects.UNDO_CALIBRATION)
        if subject in requests and self.collection and self.collection.stopped_s is not None:
            self._finish_run()  # requests take effect in the order in which they came
        if subject == subjects.SET:
            session.change({name: value for name, value in note.items() if name not in ENVELOPE})
        elif subject in (subjects.RECENTRE, subjects.CHECK):
            self._begin_look(Look(session, note))
        elif subject == subjects.UNDO_RECENTRE:
            session.tasks.add(undo_recentre(session))
        elif subject == subjects.UNDO_CALIBRATION:
            session.tasks.add(session.undo_calibration())
        elif subject == subjects.STATUS_REQUEST:
            session.publish_status()
        elif subject == subjects.EYE_READY:
            session.configure_eyes()
        elif subject == subjects.EYE_STATUS and note.get("eye_id", None) in (0, 1):
            session.eye_reports[note["eye_id"]] = note
        elif subject == "eye_process.stopped":
            session.eye_reports.pop(note["eye_id"], None)
        self.advance()

    def on_datums(self, pupil_datums: Sequence[Received], gaze_datums: Sequence[Received]) -> None:
        self._watch_clock()
        if self.collection:
            self.collection.add_datums(pupil_datums, gaze_datums)
        if self.look:
            self.look.add_datums(pupil_datums)
        self.session.watch_wearer()
        self.advance()

    def advance(self) -> None:
        now_s = self.session.host.now_s()
        if self.collection and self.collection.is_over(now_s):
            self._finish_run()
        if self.look and now_s >= self.look.end_s:
            look, self.look = self.look, None
            self.session.tasks.add(look.finish())
        self.session.tasks.advance()

    def _begin_run(self, should_start: Received) -> None:
        self._refuse_look(DURING_A_RUN)
        self.collection, self._missed_start = Collection(should_start, self.session.host.now_s()), False
        if self._run:
            self._run.has_successor = not self.collection.states_purpose
        self._run = TargetRun(self.session, self.collection)
        self.session.tasks.add(self._run.begin())
        self.session.host.send(subjects.STARTED)

    def _finish_run(self) -> None:
        collection, self.collection = self.collection, None
        if collection and self._run:
            self.session.tasks.add(self._run.finish(list(self._clock.steps_s)))

    def _begin_look(self, look: Look) -> None:
        self._refuse_look("Another look was asked for before this one had ended.")
        if self.collection:
            look.refuse(DURING_A_RUN)
        else:
            self.session.tasks.add(look.begin())
            self.look = look

    def _refuse_look(self, reason: str) -> None:
        look, self.look = self.look, None
        if look:
            look.refuse(reason)

    def _watch_clock(self) -> None:
        step_s = self._clock.poll()
        if step_s is not None:
            logger.warning(f"{describe_step(step_s)}.")
            self.session.host.send(subjects.CLOCK_STEP, record=True, step_s=step_s)
            self._refuse_look(f"{describe_step(step_s)} during the look. Try again.")
            if self.collection:
                self.collection.on_clock_step(step_s)
