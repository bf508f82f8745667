"""What the wearer is asked to do: a calibration, a validation, or a look at one target."""

import logging
from functools import partial
from typing import Any, Callable, Generator, List, Optional, Sequence

from eyetrack_vr.calibration.calibrate import calibrate
from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.calibration.store import ProfileStore
from eyetrack_vr.capture.collection import Aborted, Collection, refuse_if_cut_short
from eyetrack_vr.capture.session import CaptureSession, reason_of
from eyetrack_vr.capture.task_queue import Task
from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.recentre import DEFAULT_TARGET_HEADSET_MM, DURATION_S, recentre, undo_recentring
from eyetrack_vr.protocol import Message, Received, subjects
from eyetrack_vr.protocol.params import CORNEAL_GAZER
from eyetrack_vr.protocol.pupil_datums import is_3d
from eyetrack_vr.protocol.runs import Run, swap_unity_and_headset, write_references
from eyetrack_vr.quality.tracks import COMBINED
from eyetrack_vr.quality.validation import validate, validation_targets, validation_to_dict

logger = logging.getLogger(__name__)


def calibration(session: CaptureSession, collection: Collection) -> Task:
    """Unity always gets an answer. Until the fit has succeeded, the gazer in use goes on."""
    host, gazer_name = session.host, session.settings.gazer
    try:
        run = collection.run()
        if collection.validating:
            outcome = yield from _validate(session, collection, run)
        elif gazer_name == CORNEAL_GAZER:
            profile = yield partial(_fit_profile, session, run)
            yield from session.adopt(profile, session.settings, save=True, run=run)
            warnings = [*profile.report.warnings, *filter(None, [session.message])]
            outcome = {"error_deg": profile.report.error_deg, "poor": profile.report.poor, "warnings": warnings}
            logger.info(f"Calibrated to {profile.report.error_deg:.2f} degrees, with each target left out in turn")
        else:
            params = yield partial(host.fit, gazer_name, run)
            yield from session.use(gazer_name, params, session.settings, run)
            outcome = {"warnings": params.get("warnings", [])}
            session.message = " ".join(params.get("warnings", []))
    except Exception as error:
        fail(session, error, not_a_calibration=collection.validating or isinstance(error, Aborted))
    else:
        host.send(subjects.SUCCESSFUL, record=True, gazer_class_name=host.active_gazer_name(), **outcome)
    session.publish_status()


def fail(session: CaptureSession, error: Exception, *, not_a_calibration: bool) -> None:
    session.message = reason = reason_of(error)
    logger.error(reason)
    fields = {"reason": reason, "gazer_class_name": session.settings.gazer, "not_a_calibration": not_a_calibration}
    session.host.send(subjects.FAILED, record=True, **fields)


def _fit_profile(session: CaptureSession, run: Run) -> Profile:
    refuse_if_cut_short(run, session.profile)
    profile = fit_profile(run, session.store, session.settings.profile)
    refuse_if_cut_short(run, session.profile, poor=profile.report.poor)
    return profile


def fit_profile(run: Run, store: Optional[ProfileStore], name: str) -> Profile:
    return calibrate(
        run.references,
        run.features(),
        unity_eyes_headset_mm=run.unity_eyes_headset_mm,
        rigs=store.rigs() if store else None,
        aspect=run.aspect,
        name=name,
    )


def _validate(session: CaptureSession, collection: Collection, run: Run) -> Generator[Callable[[], Any], Any, Message]:
    profile_aspect = session.profile.report.aspect if session.profile else 1.0
    targets = yield partial(validation_targets, run.references, profile_aspect, run.aspect)
    tracks = collection.tracks()
    if not any(len(tracks[COMBINED].during(target.start_s, target.end_s).timestamps_s) for target in targets):
        raise InputError("There was no gaze to validate. Calibrate first, and check TimeSync in Unity.")
    validation = yield partial(validate, tracks, targets)
    session.validation, session.validate_next, session.message = validation, False, ""
    result = {"ref_list": write_references(run.references), "aspect": run.aspect, **validation_to_dict(validation)}
    session.host.send(subjects.VALIDATION_RESULT, record=True, profile=session.settings.profile, **result)
    logger.info(f"Validated: {validation.overall[COMBINED].accuracy_deg:.2f} degrees")
    return {"validation": True}


class Look:
    """Two seconds on one target, to recentre or only to check the profile."""

    def __init__(self, request: Received, now_s: float) -> None:
        self.applies, self.end_s = request["subject"] == subjects.RECENTRE, now_s + DURATION_S
        given = "mm_pos" in request
        self._target_headset_mm = swap_unity_and_headset(request["mm_pos"]) if given else DEFAULT_TARGET_HEADSET_MM
        self._datums: List[Received] = []

    def add_datums(self, pupil_datums: Sequence[Received]) -> None:
        self._datums += filter(is_3d, pupil_datums)

    def finish(self, session: CaptureSession) -> Task:
        try:
            features = Run([], self._datums, {}).features()
            found = yield partial(recentre, _corneal_profile(session), features, self._target_headset_mm)
            if self.applies:
                yield from session.adopt(found.profile, session.settings, save=True)
        except Exception as error:
            outcome = {"successful": False, "reason": reason_of(error)}
            session.message = reason_of(error)
        else:
            offsets_deg = {str(eye_id): offset_deg for eye_id, offset_deg in found.offsets_deg.items()}
            outcome = {"successful": True, "offsets_deg": offsets_deg, "warnings": found.warnings}
            session.message = " ".join(found.warnings) or (session.message if self.applies else "")
            logger.info(f"The gaze was up to {max(offsets_deg.values()):.2f} degrees from the target")
        session.host.send(subjects.LOOK_RESULT, record=True, recentring=self.applies, **outcome)
        session.publish_status()


def undo(session: CaptureSession) -> Task:
    yield from session.adopt(undo_recentring(_corneal_profile(session)), session.settings, save=True)
    session.publish_status()


def _corneal_profile(session: CaptureSession) -> Profile:
    if session.profile is None or session.host.active_gazer_name() != CORNEAL_GAZER:
        raise InputError("There is no profile in use. Calibrate the corneal gazer first.")
    return session.profile
