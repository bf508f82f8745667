"""The world process's state: settings, the calibration in use, and what was last measured.

Every change of the calibration in use goes through `adopt` or `_give_up`, which record it. Those records are the
timeline that Player and `process` follow.
"""

import logging
from functools import partial
from pathlib import Path
from typing import Dict, List, Optional

from eyetrack_vr import __version__
from eyetrack_vr.calibration.profile import Profile, profile_to_dict, report_to_dict
from eyetrack_vr.capture.host import Host
from eyetrack_vr.capture.library import CalibrationLibrary
from eyetrack_vr.capture.settings import EYE_IDS, Settings, changed, in_use_marker, load_settings, save_settings
from eyetrack_vr.capture.task_queue import Task, TaskQueue
from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.recentre import largest_shift_deg
from eyetrack_vr.optics.rig import rig_to_dict
from eyetrack_vr.pipeline.mappers import Mapper
from eyetrack_vr.pipeline.methods import METHODS, Calibration, CornealCalibration
from eyetrack_vr.protocol import Message, Received, subjects
from eyetrack_vr.protocol.params import CORNEAL_GAZER
from eyetrack_vr.protocol.runs import Run
from eyetrack_vr.quality.validation import Validation

logger = logging.getLogger(__name__)

DOUBT = (
    "The eyes do not match the profile {name!r}, so gaze is withheld. Choose the wearer's own profile or calibrate. "
    "If it is theirs, check the profile or validate."
)
RESUMED = "Pupil did not close properly. eyetrack_vr is on again, with the profile {name!r}: check that it is right."


def reason_of(error: Exception) -> str:
    if isinstance(error, (InputError, OSError)):
        return str(error)
    logger.debug("unexpected", exc_info=error)
    return f"An unexpected error, whose details are in Pupil's log: {error!r}"


class CaptureSession:
    def __init__(self, host: Host, folder: Path) -> None:
        self.host, self.library, self.tasks = host, CalibrationLibrary(folder), TaskQueue(self.complain)
        self.settings, self.validate_next = Settings(), False
        self.validation: Optional[Validation] = None  # of the calibration in use
        self.aborted_validation_targets = 0  # of the last one, if it looked aborted; as many again are meant
        self.message = ""  # the last refusal or warning, shown until the next success
        self.eye_reports: Dict[int, Received] = {}
        self.profile_names: List[str] = []
        self._folder = folder
        self._calibration: Optional[Calibration] = None
        self._mapper: Optional[Mapper] = None
        self._rigs: Message = {}
        try:
            self.settings = load_settings(folder)
            if in_use_marker(folder).exists():
                self.message = RESUMED.format(name=self.settings.profile)
                logger.warning(self.message)
            folder.mkdir(parents=True, exist_ok=True)
            in_use_marker(folder).touch()
            self._read_rigs()
        except (InputError, OSError) as error:
            self.complain(error)
        if self.settings.gazer not in host.gazer_names:
            self.settings = self.settings._replace(gazer=CORNEAL_GAZER)
        self.tasks.add(self._resume())

    @property
    def calibration(self) -> Optional[Calibration]:
        """The one that maps the gaze, if one of our gazers does."""
        calibration = self._calibration
        return calibration if calibration and calibration.method.gazer_name == self.host.active_gazer_name() else None

    @property
    def profile(self) -> Optional[Profile]:
        return self.calibration.profile if self.calibration else None

    @property
    def wearer_in_doubt(self) -> bool:
        return isinstance(self.calibration, CornealCalibration) and self.calibration.wearer.in_doubt

    def change(self, changes: Received) -> None:
        """Queues changes of the settings. All are made, or none."""
        self.tasks.add(self._change(dict(changes)))

    def complain(self, error: Exception) -> None:
        reason = reason_of(error)
        if reason != self.message:
            logger.error(reason)
        self.message = reason
        self.host.send(subjects.ERROR, reason=reason)

    def adopt(self, calibration: Calibration, settings: Settings, run: Optional[Run] = None) -> Task:
        """Maps with this calibration from now on. Nothing changes if it cannot serve the chosen eyes."""
        mapper = yield partial(calibration.mapper, EYE_IDS[settings.eyes])
        if not (self.calibration and self.calibration.identity == calibration.identity):
            self.validation = None
        self.settings, self.message = settings, ""
        self._activate(calibration, mapper, run)
        self.configure_eyes()

    def save(self, calibration: Calibration, settings: Settings, *, learn_rigs: bool = False) -> Task:
        """Writes it under the name in `settings`. A failure leaves a message, as the calibration is still of use."""
        try:
            yield partial(self.library.save, calibration, settings)
            if learn_rigs and calibration.profile:
                yield partial(self._learn_rigs, calibration.profile)
        except (InputError, OSError) as error:
            self.complain(InputError(f"The profile {settings.profile!r} is not saved: {error}"))

    def save_settings(self) -> Task:
        yield partial(save_settings, self._folder, self.settings)

    def undo_calibration(self) -> Task:
        yield partial(self.library.restore_replaced, self.settings)
        yield from self._open(self.settings)
        self.publish_status()

    def watch_wearer(self) -> None:
        """Tells the user and the recording when the mapper has begun to doubt the wearer."""
        calibration, mapper = self.calibration, self._mapper
        if (
            mapper
            and mapper.wearer_in_doubt
            and isinstance(calibration, CornealCalibration)
            and not self.wearer_in_doubt
        ):
            self._activate(CornealCalibration(calibration.profile, calibration.wearer._replace(in_doubt=True)), mapper)
            logger.error(self.message)
            self.publish_status()

    def configure_eyes(self, *, on: bool = True) -> None:
        settings, profile = self.settings, self.profile and profile_to_dict(self.profile)
        choice = {"on": on and settings.uses_our_detector(), "provider": settings.provider, "weights": settings.weights}
        self.host.send(subjects.EYE_CONFIGURE, profile=profile, rigs=self._rigs, **choice)

    def publish_status(self) -> None:
        self.profile_names = self.library.names(self.settings)
        self.host.send(subjects.STATUS, **self.status())  # not recorded: it names other people's profiles

    def status(self) -> Message:
        return {
            **self.settings._asdict(),
            "release": __version__,
            "validate_next": self.validate_next,
            "active_gazer": self.host.active_gazer_name(),
            "profiles": self.profile_names,
            "calibration": report_to_dict(self.calibration.report) if self.calibration else None,
            "recentred": self.is_recentred(),
            "wearer_in_doubt": self.wearer_in_doubt,
            "message": self.message,
        }

    def is_recentred(self) -> bool:
        return self.profile is not None and largest_shift_deg(self.profile) > 0

    def close(self) -> None:
        self.tasks.stop()
        self.configure_eyes(on=False)
        if in_use_marker(self._folder).exists():
            in_use_marker(self._folder).unlink()

    def _activate(self, calibration: Calibration, mapper: Mapper, run: Optional[Run] = None) -> None:
        self._calibration, self._mapper = calibration, mapper
        self.host.activate(calibration.method.gazer_name, calibration.params(EYE_IDS[self.settings.eyes]), mapper, run)
        if self.wearer_in_doubt:
            self.message = DOUBT.format(name=calibration.name)

    def _give_up(self) -> None:
        """Ends the gaze, which would be the last person's and wrong without showing it."""
        self._calibration, self._mapper, self.validation, self.message = None, None, None, ""
        self.host.deactivate()

    def _resume(self) -> Task:
        message, settings = self.message, self.settings
        try:
            if settings.gazer in METHODS:
                restored = self.host.active_params() if self.host.active_gazer_name() == settings.gazer else None
                is_theirs = restored and restored.get("name", "") in ("", settings.profile)
                if restored and is_theirs and not self.library.path(settings).exists():
                    # A scene-volume calibration that only Pupil has kept.
                    calibration = yield partial(METHODS[settings.gazer].load, restored)
                    yield from self.adopt(calibration.named(settings.profile), settings)
                    return
                if self.host.active_gazer_name() and not restored:
                    self._give_up()  # it was fitted to another detector's data
                yield from self._open(settings)
        finally:
            self.message = self.message or message
            self.configure_eyes()
            self.publish_status()

    def _change(self, changes: Message) -> Task:
        validate_next = changes.pop("validate_next", self.validate_next)
        if not isinstance(validate_next, bool):
            raise InputError("validate_next must be true or false")
        before, after = self.settings, changed(self.settings, changes)
        if after.gazer not in self.host.gazer_names:
            raise InputError(f"gazer must be one of {', '.join(self.host.gazer_names)}")
        if after.weights != before.weights and after.weights and not Path(after.weights).is_file():
            raise InputError(f"there is no file {after.weights}")
        self.library.path(after)  # refuses a bad name
        if not after.shares_calibration_with(before):
            yield from self._open(after)
        elif "profile" in changes and after.gazer in METHODS and self.library.path(after).exists():
            yield from self._open(after)  # its file may have been replaced
        elif after.eyes != before.eyes and self.calibration:
            yield from self.adopt(self.calibration, after)
        self.settings, self.validate_next = after, validate_next
        self.configure_eyes()
        self.publish_status()
        if after != before:
            yield from self.save_settings()

    def _open(self, settings: Settings) -> Task:
        calibration, current = (yield partial(self.library.load, settings)), self.calibration
        if calibration is None:
            self._give_up()
            return
        if isinstance(current, CornealCalibration) and current.identity == calibration.identity:
            calibration = current.with_profile(calibration.profile)  # choosing it again settles no doubt
        yield from self.adopt(calibration, settings)

    def _learn_rigs(self, profile: Profile) -> None:
        self.library.store.remember_rigs(profile)
        self._read_rigs()

    def _read_rigs(self) -> None:
        self._rigs = {str(eye_id): rig_to_dict(prior.rig) for eye_id, prior in self.library.store.rigs().items()}
