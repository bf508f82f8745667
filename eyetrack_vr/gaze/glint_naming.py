"""Gives each of a calibrated rig's LEDs its light, by where the eye model puts their glints."""

import math
from typing import Optional

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.calibration.model import EyeModel
from eyetrack_vr.features.pattern import (
    GLINT_PER_PUPIL_MOTION,
    MISSING,
    View,
    best_match,
    near,
    nearest_lights,
)
from eyetrack_vr.gaze.pose_solver import Solution
from eyetrack_vr.gaze.surrogate import GLINT_RADII_SQUARED
from eyetrack_vr.optics.forward import CENTRE, GLINTS

FOLLOW_SD_MM, LONGEST_FOLLOW_MM = 0.06, 0.7  # of a glint from its place, and of the pupil since the frame before
FOLLOW_SD_PER_MOTION = 0.1  # glints near the limbus lag behind the others
SEARCH_SD_SHARE = 0.035  # of the pattern's radius
MIDDLE_SD_MM, LOG_SIZE_SD, TURN_SD_RAD = 0.7, 0.17, 0.07  # after a slip of some millimetres
LONE_CHANCE = 0.3
# From the optical axis: where a reflection may first have left the cornea, and where it is likely to have. One or two
# LEDs have no glint to spare, and the network is less sure of theirs.
LIMBUS_MM, FEW_LEDS_LIMBUS_MM = (4.4, 5.5), (5.2, 5.8)


class GlintNamer:
    """Its methods return the index of each LED's light, or MISSING."""

    def __init__(self, model: EyeModel) -> None:
        self._leds, self._px_per_mm = len(model.rig.leds_mm), model.px_per_mm()
        self._limbus_mm2 = np.square(LIMBUS_MM if self._leds > 2 else FEW_LEDS_LIMBUS_MM)
        self._sd_px = max(FOLLOW_SD_MM * self._px_per_mm, 2 * model.noise.glint_px)

    def follow(self, view: View, last: Solution) -> Optional[Array]:
        """Looks where the glints were a frame ago. Returns None if the eye has moved far, or glints have gone."""
        moved = view.pupil - complex(*last.outputs[CENTRE])
        if abs(moved) > LONGEST_FOLLOW_MM * self._px_per_mm or not len(view.points):
            return None
        due = self._glints(last) + GLINT_PER_PUPIL_MOTION * moved
        sd_px = math.hypot(self._sd_px, FOLLOW_SD_PER_MOTION * abs(moved))
        lights, odds = nearest_lights(due, view.points, view.chances, np.array(sd_px))
        # A lid may have taken some, but three vouch for each other only if next to no light is left over.
        needed = min(last.glints_used, max(min(last.glints_used, len(view.points)) - 1, 3))
        return self._vouched_for(lights, view, last) if np.count_nonzero(odds) >= needed else None

    def search(self, view: View, by_pupil: Solution) -> Array:
        """Looks for the pattern of a pose that was solved from the pupil alone, shifted and scaled as slip would."""
        due = self._glints(by_pupil)
        middle = complex(due.mean())
        prior = near(middle, MIDDLE_SD_MM * self._px_per_mm, 1, LOG_SIZE_SD, TURN_SD_RAD)
        sd_px = max(SEARCH_SD_SHARE * float(np.std(due)), self._sd_px)
        match = best_match(due - middle, view.points, view.chances, sd_px, prior)
        return self._vouched_for(match.light_of_led, view, by_pupil) if match else np.full(self._leds, MISSING)

    def _glints(self, solution: Solution) -> Array:
        return solution.outputs[GLINTS.start : GLINTS.start + 2 * self._leds].view(complex)

    def _vouched_for(self, light_of_led: Array, view: View, solution: Solution) -> Array:
        """Towards the limbus, or where few lights agree, each has to look more like a glint by itself."""
        radii_mm2 = solution.outputs[GLINT_RADII_SQUARED][: self._leds]
        agreed = np.count_nonzero(light_of_led != MISSING) >= min(self._leds, 3)
        needed = np.interp(radii_mm2, self._limbus_mm2, (0, LONE_CHANCE)) if agreed else LONE_CHANCE
        return np.where(view.chances[light_of_led] > needed, light_of_led, MISSING)
