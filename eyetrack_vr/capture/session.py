"""The world process's state: settings, the profile in use, and what was last measured."""

import logging
from functools import partial
from pathlib import Path
from typing import Dict, List, Optional

from eyetrack_vr.calibration.profile import Profile, profile_to_dict
from eyetrack_vr.calibration.store import ProfileStore
from eyetrack_vr.capture.host import Host
from eyetrack_vr.capture.settings import EYE_IDS, STOCK_GAZER, Settings, changed, load_settings, save_settings
from eyetrack_vr.capture.task_queue import Task, TaskQueue
from eyetrack_vr.errors import InputError
from eyetrack_vr.optics.rig import rig_to_dict
from eyetrack_vr.pipeline.mappers import CornealMapper
from eyetrack_vr.protocol import Message, Received, subjects
from eyetrack_vr.protocol.params import CORNEAL_GAZER, write_params
from eyetrack_vr.protocol.runs import Run
from eyetrack_vr.quality.validation import Validation

logger = logging.getLogger(__name__)


def reason_of(error: Exception) -> str:
    if isinstance(error, (InputError, OSError)):
        return str(error)
    logger.debug("unexpected", exc_info=error)
    return f"An unexpected error, whose details are in Pupil's log: {error!r}"


class CaptureSession:
    def __init__(self, host: Host, folder: Path) -> None:
        self.host, self.store, self.tasks = host, ProfileStore(folder), TaskQueue(self.complain)
        self.settings, self.validate_next = Settings(), False
        self.profile: Optional[Profile] = None
        self.validation: Optional[Validation] = None  # of the gazer in use
        self.message = ""  # the last refusal or warning, shown until the next success
        self.eye_reports: Dict[int, Received] = {}
        self.profile_names: List[str] = self.store.names()
        self._rigs: Message = {}
        try:
            self.settings = load_settings(folder)
            self._read_rigs()
        except (InputError, OSError) as error:
            self.complain(error)
        if self.settings.gazer not in host.gazer_names:
            self.settings = self.settings._replace(gazer=CORNEAL_GAZER)
        self.tasks.add(self._resume())

    def change(self, changes: Received) -> None:
        """All of the changes are made, or none."""
        self.tasks.add(self._change(dict(changes)))

    def complain(self, error: Exception) -> None:
        reason = reason_of(error)
        if reason != self.message:
            logger.error(reason)
        self.message = reason
        self.host.send(subjects.ERROR, reason=reason)

    def adopt(self, profile: Profile, settings: Settings, *, save: bool, run: Optional[Run] = None) -> Task:
        """Nothing changes if the profile cannot serve the chosen eyes."""
        eye_ids = EYE_IDS[settings.eyes]
        mapper = yield partial(CornealMapper, profile, eye_ids)
        self.message = ""
        if save:
            try:
                yield partial(self._save, profile, learnt=run is not None)
            except (InputError, OSError) as error:
                self.complain(InputError(f"The profile is in use but not saved: {error}"))
        self.profile, self.validation, self.settings = profile, None, settings
        self.host.activate(CORNEAL_GAZER, write_params(profile, eye_ids), mapper, run)
        self.configure_eyes()

    def use(self, gazer_name: str, params: Received, settings: Settings, run: Optional[Run] = None) -> Task:
        """For params that need no saving by us."""
        chosen = {**params, "eye_ids": list(EYE_IDS[settings.eyes])}
        mapper = yield partial(self.host.load, gazer_name, chosen)
        self.validation = None
        self.host.activate(gazer_name, chosen, mapper, run)

    def configure_eyes(self, *, on: bool = True) -> None:
        settings = self.settings
        profile = profile_to_dict(self.profile) if self.profile and settings.gazer == CORNEAL_GAZER else None
        choice = {"on": on and settings.uses_our_detector(), "provider": settings.provider, "weights": settings.weights}
        self.host.send(subjects.EYE_CONFIGURE, profile=profile, rigs=self._rigs, **choice)

    def publish_status(self) -> None:
        self.profile_names = self.store.names()
        self.host.send(subjects.STATUS, **self.status())  # not recorded: it names other people's profiles

    def status(self) -> Message:
        return {
            **self.settings._asdict(),
            "validate_next": self.validate_next,
            "active_gazer": self.host.active_gazer_name(),
            "profiles": self.profile_names,
            "calibration": profile_to_dict(self.profile)["report"] if self.profile else None,
            "recentred": self.is_recentred(),
            "message": self.message,
        }

    def is_recentred(self) -> bool:
        return self.profile is not None and any(any(model.recentre_deg) for model in self.profile.eyes.values())

    def close(self) -> None:
        self.tasks.stop()
        self.configure_eyes(on=False)

    def _resume(self) -> Task:
        message = self.message
        if self.settings.uses_our_detector() and self.host.active_gazer_name() != self.settings.gazer:
            self.host.deactivate()  # it was fitted to another detector's data
        try:
            if self.settings.gazer == CORNEAL_GAZER:
                yield from self._open_profile(self.settings)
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
        self.store.path(after.profile)  # refuses a bad name
        active_name = self.host.active_gazer_name()
        if after.gazer == CORNEAL_GAZER and ("profile" in changes or after.gazer != before.gazer):
            yield from self._open_profile(after)
        elif after.uses_our_detector() != before.uses_our_detector():
            self.host.deactivate()
        elif after.eyes != before.eyes and active_name != STOCK_GAZER and active_name in self.host.gazer_names:
            yield from self.use(active_name, self.host.active_params(), after)
        self.settings, self.validate_next = after, validate_next
        self.configure_eyes()
        self.publish_status()
        if after != before:
            yield partial(save_settings, self.store.folder, after)

    def _open_profile(self, settings: Settings) -> Task:
        if self.store.path(settings.profile).exists():
            profile = yield partial(self.store.load, settings.profile)
            yield from self.adopt(profile, settings, save=False)
        elif self.profile and self.profile.name == settings.profile:  # it could not be saved
            yield from self.adopt(self.profile, settings, save=False)
        else:
            # A new person: the last one's gaze would be wrong without showing it.
            self.profile, self.validation, self.message = None, None, ""
            self.host.deactivate()

    def _save(self, profile: Profile, *, learnt: bool) -> None:
        self.store.save(profile)
        if learnt:
            self.store.remember_rigs(profile)
            self._read_rigs()

    def _read_rigs(self) -> None:
        self._rigs = {str(eye_id): rig_to_dict(prior.rig) for eye_id, prior in self.store.rigs().items()}
