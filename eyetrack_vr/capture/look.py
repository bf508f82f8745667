"""Two seconds on one target, to recentre or only to check the profile."""

import logging
from functools import partial
from typing import Any, Callable, Generator, List, Optional, Sequence, cast

from eyetrack_vr.capture.session import CaptureSession, reason_of
from eyetrack_vr.capture.task_queue import Task
from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.recentre import (
    DEFAULT_TARGET_HEADSET_MM,
    DURATION_S,
    Recentring,
    measure_look,
    recentre,
    undo_recentring,
)
from eyetrack_vr.gaze.wearer_check import widened
from eyetrack_vr.pipeline.methods import Calibration, CornealCalibration, WearerState
from eyetrack_vr.protocol import Received, subjects
from eyetrack_vr.protocol.pupil_datums import is_3d
from eyetrack_vr.protocol.runs import Run, swap_unity_and_headset

logger = logging.getLogger(__name__)

DURING_A_RUN = "A run of targets is under way. Try again when it has ended."
IN_DOUBT = "The eyes do not match this profile, so it is not shifted. Check it or validate first, or calibrate."


class Look:
    """One recentring or check, which belongs to the profile that was chosen when it began."""

    def __init__(self, session: CaptureSession, request: Received) -> None:
        self.applies, self.end_s = request["subject"] == subjects.RECENTRE, session.host.now_s() + DURATION_S
        self._session, self._force = session, request.get("force", False) is True
        self._settings, self._calibration = session.settings, session.calibration
        given = "mm_pos" in request
        self._target_headset_mm = swap_unity_and_headset(request["mm_pos"]) if given else DEFAULT_TARGET_HEADSET_MM
        self._datums: List[Received] = []

    def begin(self) -> Task:
        """Runs in its turn, so that the requests that came just before the look have taken effect."""
        self._settings, self._calibration = self._session.settings, self._session.calibration
        yield from ()

    def add_datums(self, pupil_datums: Sequence[Received]) -> None:
        self._datums += filter(is_3d, pupil_datums)

    def refuse(self, reason: str) -> None:
        self._session.message = reason
        self._answer(successful=False, reason=reason)

    def finish(self) -> Task:
        try:
            found = yield from (self._recentre() if self.applies else self._check())
        except Exception as error:
            self.refuse(reason_of(error))
        else:
            self._session.message = " ".join(found.warnings) or self._session.message
            logger.info(f"The gaze was up to {max(found.offsets_deg.values()):.2f} degrees from the target")
            offsets_deg = {str(eye_id): offset_deg for eye_id, offset_deg in found.offsets_deg.items()}
            self._answer(successful=True, offsets_deg=offsets_deg, warnings=found.warnings)

    def _answer(self, **outcome: object) -> None:
        fields = {"recentring": self.applies, "profile": self._settings.profile}
        self._session.host.send(subjects.LOOK_RESULT, record=True, **fields, **outcome)
        self._session.publish_status()

    def _in_use(self) -> Optional[CornealCalibration]:
        """Returns the look's calibration as it now is, unless another has taken over."""
        now, then = self._session.calibration, _corneal(self._calibration)
        same = isinstance(now, CornealCalibration) and (now.identity, now.name) == (then.identity, then.name)
        return _corneal(now) if same else None

    def _check(self) -> Generator[Callable[[], Any], Any, Recentring]:
        session, profile = self._session, _corneal(self._calibration).profile
        found = yield partial(measure_look, profile, self._features(), self._target_headset_mm)
        calibration = self._in_use()
        if calibration and not found.warnings:
            session.message = ""
            if calibration.wearer.in_doubt:
                wearer = WearerState(False, widened(profile.baseline, found.baseline))
                yield from session.adopt(CornealCalibration(calibration.profile, wearer), session.settings)
        return cast(Recentring, found)

    def _recentre(self) -> Generator[Callable[[], Any], Any, Recentring]:
        session, calibration = self._session, self._in_use() or _corneal(self._calibration)
        if calibration.wearer.in_doubt:
            raise InputError(IN_DOUBT)
        found = yield partial(
            recentre, calibration.profile, self._features(), self._target_headset_mm, force=self._force
        )
        shifted = calibration.with_profile(found.profile)
        if self._in_use():
            yield from session.adopt(shifted, session.settings)
        elif session.settings.shares_calibration_with(self._settings):
            raise InputError("The profile was replaced during the look. Try again.")
        yield from session.save(shifted, self._settings)
        return cast(Recentring, found)

    def _features(self) -> List[Any]:
        return Run([], self._datums, {}).features()


def undo_recentre(session: CaptureSession) -> Task:
    calibration = _corneal(session.calibration)
    calibration = calibration.with_profile(undo_recentring(calibration.profile))
    yield from session.adopt(calibration, session.settings)
    yield from session.save(calibration, session.settings)
    session.publish_status()


def _corneal(calibration: Optional[Calibration]) -> CornealCalibration:
    if not isinstance(calibration, CornealCalibration):
        raise InputError("There is no profile in use. Calibrate the corneal gazer first.")
    return calibration
