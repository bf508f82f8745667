"""Hands the world process's notifications and datums to the session and to the procedure under way."""

from typing import Optional, Sequence

from eyetrack_vr.capture.collection import Aborted, Collection
from eyetrack_vr.capture.procedures import Look, calibration, fail, undo
from eyetrack_vr.capture.session import CaptureSession
from eyetrack_vr.capture.settings import STOCK_GAZER
from eyetrack_vr.capture.task_queue import Task
from eyetrack_vr.protocol import Received, subjects

ENVELOPE = ("subject", "topic", "timestamp", "record", "delay")  # what Pupil and its clients add to a notification


class Dispatcher:
    def __init__(self, session: CaptureSession) -> None:
        self.session = session
        self.collection: Optional[Collection] = None
        self.look: Optional[Look] = None
        self._missed_start = False

    def takes_next_run(self) -> bool:
        """Otherwise it is the stock choreography's."""
        return self.session.validate_next or self.session.settings.gazer != STOCK_GAZER

    def on_run_message(self, note: Received) -> None:
        session, now_s = self.session, self.session.host.now_s()
        running = self.collection if self.collection and self.collection.stopped_s is None else None
        if note["subject"] == subjects.SHOULD_START:
            if not running:  # one that is running was left by its client, and is dropped
                self._finish_run()
            self.collection, self._missed_start = Collection(note, now_s), False
            session.tasks.add(_decide_purpose(session, self.collection))
            session.host.send(subjects.STARTED)
        elif note["subject"] == subjects.ADD_REF_DATA:
            self._missed_start = not running
            if running:
                running.add_references(note.get("ref_data", None), now_s)
        elif running:
            running.stopped_s = now_s
            session.host.send(subjects.STOPPED)
        elif self._missed_start:
            self._missed_start = False
            fail(
                session, Aborted("Targets came while no calibration was running. Start again."), not_a_calibration=True
            )

    def on_notify(self, note: Received) -> None:
        session, subject = self.session, note["subject"]
        if subject == subjects.SET:
            if self.collection and self.collection.stopped_s is not None:
                self._finish_run()  # under the profile that it was run for
            session.change({name: value for name, value in note.items() if name not in ENVELOPE})
        elif subject in (subjects.RECENTRE, subjects.CHECK):
            self.look = Look(note, session.host.now_s())
        elif subject == subjects.UNDO_RECENTRE:
            session.tasks.add(undo(session))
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
        if self.collection:
            self.collection.add_datums(pupil_datums, gaze_datums)
        if self.look:
            self.look.add_datums(pupil_datums)
        self.advance()

    def advance(self) -> None:
        now_s = self.session.host.now_s()
        if self.collection and self.collection.is_over(now_s):
            self._finish_run()
        if self.look and now_s >= self.look.end_s:
            look, self.look = self.look, None
            self.session.tasks.add(look.finish(self.session))
        self.session.tasks.advance()

    def _finish_run(self) -> None:
        collection, self.collection = self.collection, None
        if collection:
            self.session.tasks.add(calibration(self.session, collection))


def _decide_purpose(session: CaptureSession, collection: Collection) -> Task:
    """In its turn, so that a request to validate that came just before the run has taken effect."""
    collection.validating = session.validate_next
    yield from ()
