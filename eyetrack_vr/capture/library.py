"""The calibrations on disk, by profile name and by the gazer that the settings choose."""

import itertools
from pathlib import Path
from typing import List, Optional

from eyetrack_vr.calibration.store import PROFILES, ProfileStore
from eyetrack_vr.capture.settings import Settings
from eyetrack_vr.pipeline.methods import CORNEAL, METHODS, Calibration, calibration_from_dict, load_calibration

LONGEST_NAME = 58  # leaves room for a number


class CalibrationLibrary:
    def __init__(self, folder: Path) -> None:
        self.store = ProfileStore(folder)

    def path(self, settings: Settings) -> Path:
        """Raises for a name that cannot be a file's."""
        return self.store.path(settings.profile, _subfolder(settings))

    def names(self, settings: Settings) -> List[str]:
        return self.store.names(_subfolder(settings))

    def load(self, settings: Settings) -> Optional[Calibration]:
        path = self.path(settings)
        return load_calibration(path).named(settings.profile) if settings.gazer in METHODS and path.exists() else None

    def save(self, calibration: Calibration, settings: Settings) -> None:
        self.store.write(self.path(settings), calibration.to_dict(), calibration_from_dict)

    def restore_replaced(self, settings: Settings) -> None:
        self.store.restore_replaced(self.path(settings), calibration_from_dict)

    def unused_name(self, settings: Settings) -> str:
        names = (f"{settings.profile[:LONGEST_NAME]} ({number})" for number in itertools.count(2))
        return next(name for name in names if not self.path(settings._replace(profile=name)).exists())


def _subfolder(settings: Settings) -> str:
    """Returns the folder of the chosen gazer's profiles.

    A scene-volume calibration holds for one estimator and one detector.
    """
    method = METHODS.get(settings.gazer, CORNEAL)
    return PROFILES if method is CORNEAL else f"{PROFILES}/{method.word}-{settings.detector}"
