"""What becomes of a run of targets: a calibration, a validation, or a refusal."""

import logging
import math
from functools import partial
from typing import Any, Callable, Generator, List, Optional

from eyetrack_vr.capture.collection import Aborted, Collection, is_beginning_of, positions_mm
from eyetrack_vr.capture.session import CaptureSession, reason_of
from eyetrack_vr.capture.task_queue import Task
from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.recentre import SUSPECT_OFFSET_DEG
from eyetrack_vr.pipeline.methods import CORNEAL, METHODS, CornealCalibration, WearerState
from eyetrack_vr.pipeline.scoring import baseline_on, median_misses_deg, run_targets, same_wearer
from eyetrack_vr.protocol import Message, subjects
from eyetrack_vr.protocol.runs import Run, write_references
from eyetrack_vr.quality.tracks import COMBINED
from eyetrack_vr.quality.validation import Validation, validate, validation_to_dict

logger = logging.getLogger(__name__)

# Less than both of these is no test of a tracker. The shortest in the thesis's protocol is one target for 10 s.
FEWEST_VALIDATION_TARGETS, SHORTEST_VALIDATION_S = 3, 5.0
RunTask = Generator[Callable[[], Any], Any, Message]  # a task that returns the fields of `calibration.successful`


class TargetRun:
    """One run. It belongs to the profile that was chosen when it began, and Unity always gets an answer."""

    def __init__(self, session: CaptureSession, collection: Collection) -> None:
        self.collection = collection
        self.has_successor = False  # another run began before this one was answered
        self._session = session
        self._settings, self._earlier = session.settings, session.calibration
        self._last_validation: Optional[Validation] = None

    def begin(self) -> Task:
        """Runs in its turn, so that the requests that came just before the run have taken effect."""
        session = self._session
        self._settings, self._earlier, self._last_validation = session.settings, session.calibration, session.validation
        if not self.collection.states_purpose:
            self.collection.validating = session.validate_next
        yield from ()

    def finish(self, clock_steps_s: List[float]) -> Task:
        """Fits or scores the run, and answers. Until a fit has succeeded, the gazer in use goes on."""
        session, collection = self._session, self.collection
        try:
            run = collection.run(clock_steps_s)
            collection.validating = collection.validating or self._completes_last_validation(run)
            outcome = yield from (self._validate(run) if collection.validating else self._calibrate(run))
        except Exception as error:
            not_a_calibration = collection.validating or isinstance(error, Aborted) or not self._is_still_chosen()
            fail(session, error, not_a_calibration=not_a_calibration, run_end_s=collection.end_s)
        else:
            fields = {"gazer_class_name": session.host.active_gazer_name(), "run_end_s": collection.end_s}
            session.host.send(subjects.SUCCESSFUL, record=True, **fields, **outcome)
        session.publish_status()

    def _is_still_chosen(self) -> bool:
        return self._session.settings.shares_calibration_with(self._settings)

    def _completes_last_validation(self, run: Run) -> bool:
        """Returns whether this run repeats the last validation and goes further.

        hmd-eyes ends an aborted run as it ends a whole one, so an aborted validation may have passed for whole.
        """
        return not self.collection.states_purpose and is_beginning_of(self._last_validation_mm(), positions_mm(run))

    def _last_validation_mm(self) -> List[Any]:
        """Returns the last validation's targets. One or two are a test of slip, and the beginning of nothing."""
        targets = self._last_validation.targets if self._last_validation else []
        return [one.position_headset_mm for one in targets] if len(targets) >= FEWEST_VALIDATION_TARGETS else []

    def _calibrate(self, run: Run) -> RunTask:
        session, settings, earlier = self._session, self._settings, self._earlier
        if settings.gazer not in METHODS:
            raise InputError("The gazer was changed as the run began. Run it again.")
        self._refuse_if_cut_short(run)
        misses_deg = (yield partial(median_misses_deg, earlier, run)) if earlier else {}
        run = run._replace(rigs=(yield session.library.store.rigs))
        fitted = yield partial(METHODS[settings.gazer].fit, run, settings.profile)
        self._refuse_if_cut_short(run, poor=fitted.report.poor)

        notes = []
        # Only the corneal gazer holds when the headset moves, so only its misses can tell people apart.
        comparable = earlier is not None and earlier.method is fitted.method is CORNEAL
        errors_deg = fitted.report.error_deg + (earlier.report.error_deg if earlier else 0.0)
        is_other = comparable and not same_wearer(misses_deg, errors_deg)
        if earlier and is_other:
            settings = settings._replace(profile=session.library.unused_name(settings))
            fitted = fitted.named(settings.profile)
            notes.append(
                f"These eyes do not match the profile {earlier.name!r}, which stays as it was. "
                f"This calibration is saved as {settings.profile!r}."
            )
        in_use = self._is_still_chosen()
        if in_use:
            yield from session.adopt(fitted, session.settings._replace(profile=settings.profile), run)
        else:
            session.message = ""
            notes.append(f"The run began under the profile {settings.profile!r}, and is saved there and not in use.")
        yield from session.save(fitted, settings, learn_rigs=True)
        if in_use and is_other:
            yield from session.save_settings()
        notes += filter(None, [session.message])
        session.message = " ".join(notes)
        logger.info(f"Calibrated to {fitted.report.error_deg:.2f} degrees, with each target left out in turn")
        return {
            "profile": settings.profile,
            "in_use": in_use,
            "error_deg": fitted.report.error_deg,
            "poor": fitted.report.poor,
            "warnings": [*fitted.report.warnings, *notes],
            "earlier": earlier and {"profile": earlier.name, "misses_deg": misses_deg, "another_wearer": is_other},
        }

    def _refuse_if_cut_short(self, run: Run, *, poor: bool = False) -> None:
        """Raises if the run looks aborted.

        Where the client does not say how many targets it has, only the earlier run's tell an abort from an end.
        """
        earlier = self._earlier
        if earlier is None or earlier.report.poor or self.collection.states_count:
            return
        shown_mm, whole_mm = positions_mm(run), [target.position_headset_mm for target in earlier.report.targets]
        if is_beginning_of(shown_mm, whole_mm) or (poor and len(shown_mm) < len(whole_mm)):
            raise Aborted(
                f"The run stopped after {len(shown_mm)} of {len(whole_mm)} targets, so the profile {earlier.name!r} "
                "stays. Run it to its end, or choose a new profile name if you mean to use fewer."
            )

    def _validate(self, run: Run) -> RunTask:
        session, calibration = self._session, self._earlier
        if not self._is_still_chosen():
            raise InputError("The profile was changed during the validation. Run it again.")
        targets = yield partial(run_targets, run, calibration)
        tracks = self.collection.gaze.tracks()
        if not any(len(tracks[COMBINED].during(target.start_s, target.end_s).timestamps_s) for target in targets):
            raise InputError("There was no gaze to validate. Calibrate first, and check TimeSync in Unity.")
        self._refuse_short_validation(run)
        rates_hz = [report.get("camera_rate_hz", None) or 0.0 for report in session.eye_reports.values()]
        validation = yield partial(validate, tracks, targets, max(rates_hz, default=0.0) or None)
        accuracy_deg, was_in_doubt = validation.overall[COMBINED].accuracy_deg, session.wearer_in_doubt
        if not was_in_doubt:
            session.message = ""
        elif isinstance(session.calibration, CornealCalibration) and _confirms_wearer(validation):
            baseline = yield partial(baseline_on, session.calibration, run)
            confirmed = CornealCalibration(session.calibration.profile, WearerState(False, baseline))
            yield from session.adopt(confirmed, session.settings)
        session.validation = validation
        # A run that began before this answer was started as a validation too.
        if not self.collection.states_purpose and not self.has_successor:
            session.validate_next = False
        result = {"ref_list": write_references(run.references), "aspect": run.aspect, **validation_to_dict(validation)}
        fields = {"profile": self._settings.profile, "gaze_withheld": was_in_doubt}
        session.host.send(subjects.VALIDATION_RESULT, record=True, **fields, **result)
        logger.info(f"Validated: {accuracy_deg:.2f} degrees")
        return {"validation": True}

    def _refuse_short_validation(self, run: Run) -> None:
        if self.collection.states_count:
            return
        shown_mm = positions_mm(run)
        layouts_mm: List[List[Any]] = [self._last_validation_mm()]
        if self._earlier:
            layouts_mm.append([target.position_headset_mm for target in self._earlier.report.targets])
        brief = run.end_s() - run.start_s() < SHORTEST_VALIDATION_S
        # One target, held for long, is a test of slip, wherever it lies.
        is_slip_test = len(shown_mm) == 1 and not brief
        begins_another = any(is_beginning_of(shown_mm, whole_mm) for whole_mm in layouts_mm)
        looks_aborted = (begins_another and not is_slip_test) or (brief and len(shown_mm) < FEWEST_VALIDATION_TARGETS)
        is_meant = len(shown_mm) == self._session.aborted_validation_targets >= FEWEST_VALIDATION_TARGETS
        self._session.aborted_validation_targets = len(shown_mm) if looks_aborted else 0
        if looks_aborted and not is_meant:
            raise Aborted(f"The validation seems to have stopped after {len(shown_mm)} of its targets. Run it again.")


def fail(session: CaptureSession, error: Exception, *, not_a_calibration: bool, run_end_s: float = math.nan) -> None:
    session.message = reason = reason_of(error)
    logger.error(reason)
    fields = {"reason": reason, "gazer_class_name": session.settings.gazer, "not_a_calibration": not_a_calibration}
    session.host.send(subjects.FAILED, record=True, run_end_s=run_end_s, **fields)


def _confirms_wearer(validation: Validation) -> bool:
    """Returns whether each eye was on target: the errors of two can cancel in the combined gaze."""
    return all(measures.offset_deg < SUSPECT_OFFSET_DEG for measures in validation.overall.values())
