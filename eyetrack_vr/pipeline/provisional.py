"""The eye model of somebody who has not calibrated: a typical eye, on the rig as the frames show it."""

import cmath
import math
from typing import NamedTuple, Optional

import numpy as np

from eyetrack_vr.calibration.model import EyeModel, provisional_model
from eyetrack_vr.features.known_ring import design_pattern
from eyetrack_vr.features.pattern import fit_similarity
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.optics.eye import Anatomy
from eyetrack_vr.optics.forward import GLINTS
from eyetrack_vr.optics.mounting import same_ring
from eyetrack_vr.optics.rig import Rig

ENOUGH_GLINTS = 3
SAME_ROLL_RAD = 0.3
IRIS_AHEAD_MM = 4.0  # of the cornea's centre, towards the camera


class Provisional(NamedTuple):
    model: EyeModel
    learnt: bool  # its rig is this unit's own, and not only its design


def shows_known_ring(features: EyeFeatures) -> bool:
    return bool(np.isfinite(features.glints_px[:, 0]).sum() >= ENOUGH_GLINTS)


def place_eye(features: EyeFeatures, design: Rig, learnt: Optional[Rig]) -> Provisional:
    """`design` is the ring by which the features' glints are numbered. `learnt` serves only if the frame agrees."""
    vectors_px = features.upright_vector_px()[None]
    if not shows_known_ring(features):
        # With no glints to go by, a square frame is likeliest to be the 200 Hz add-on's.
        rig = (learnt or design.rolled(math.pi * (features.size_px[0] == features.size_px[1]))).without_leds()
        distance_mm = float(np.linalg.norm(rig.typical_cornea_centre_mm - rig.camera_mm)) - IRIS_AHEAD_MM
        focal_px = features.iris_px * distance_mm / (2 * float(Anatomy().limbus_radius_mm))
        return Provisional(provisional_model(rig, features, vectors_px[:, : GLINTS.start], focal_px), False)
    if (
        learnt
        and not learnt.mirrored
        and same_ring(learnt, design)
        and abs(_roll_rad(features, learnt)) < SAME_ROLL_RAD
    ):
        return Provisional(provisional_model(learnt, features), True)
    roll_rad = _roll_rad(features, design)
    half_turns_rad = math.pi * round(roll_rad / math.pi)
    rig = design.rolled(half_turns_rad if abs(roll_rad - half_turns_rad) < SAME_ROLL_RAD else roll_rad)
    return Provisional(provisional_model(rig, features), False)


def _roll_rad(features: EyeFeatures, rig: Rig) -> float:
    glints = features.upright_points(features.glints_px)
    _, scale = fit_similarity(design_pattern(rig).glints, np.nan_to_num(glints), np.isfinite(glints).astype(float))
    return cmath.phase(complex(scale))
