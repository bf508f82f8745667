"""Pupil's own detectors, with their defaults. Also runs on Python 3.6."""

import importlib.util
import math
from typing import Any, Callable, Tuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.optics.ellipse import Ellipse

MISSING = 'Pupil\'s detectors are not installed, so they are left out. To add them: pip install ".[benchmark]"'


def available() -> bool:
    return all(importlib.util.find_spec(name) for name in ("pupil_detectors", "pye3d"))


def detector_2d() -> Callable[[Array], EyeFeatures]:
    from pupil_detectors import Detector2D

    detector = Detector2D()

    def detect(gray: Array) -> EyeFeatures:
        result = detector.detect(np.array(gray))  # it wants memory that it may write to
        ellipse, size_px = result["ellipse"], (gray.shape[1], gray.shape[0])
        pupil = Ellipse(
            ellipse["center"][0], ellipse["center"][1], max(ellipse["axes"]), min(ellipse["axes"]), math.nan
        )
        found = result["confidence"] > 0
        return EyeFeatures(0, 0.0, size_px, pupil if found else None, np.zeros((0, 2)), result["confidence"], math.nan)

    return detect


def pipeline(focal_px: float, size_px: Tuple[int, int]) -> Callable[[Array, float], Any]:
    """Detector2D and pye3d. Capture fits the long-term model in another process; here its time is counted."""
    from pupil_detectors import Detector2D
    from pye3d.detector_3d import CameraModel, Detector3D

    flat, solid = Detector2D(), Detector3D(CameraModel(focal_px, size_px))
    return lambda gray, timestamp_s: solid.update_and_detect({**flat.detect(gray), "timestamp": timestamp_s}, gray)
