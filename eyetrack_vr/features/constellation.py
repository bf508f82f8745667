"""The pattern that a ring of LEDs makes on a cornea, as a check on which glint is whose."""

from typing import Dict, List, Tuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.optics.camera import Camera
from eyetrack_vr.optics.eye import Anatomy, Pose
from eyetrack_vr.optics.forward import image_eye
from eyetrack_vr.optics.rig import Rig


class Constellation:
    """Points are complex numbers in upright pixels, so that one product turns and scales the pattern."""

    def __init__(self, rig: Rig) -> None:
        pose = Pose(rig.typical_cornea_centre_mm - np.array([0.0, 0.0, 5.4]), np.array([0.0, 0.0, 1.0]))
        pattern = image_eye(rig, Camera((1, 1), 1.0), Anatomy(), pose).glints_px @ np.array([1, 1j])
        pattern -= pattern.mean()
        self.pattern: List[complex] = (pattern / np.sqrt(np.mean(np.abs(pattern) ** 2))).tolist()

    def fit(self, glints: Dict[int, complex]) -> Tuple[complex, complex]:
        """Centre and scale, in the least-squares sense, of the pattern through two or more glints."""
        mean_glint = sum(glints.values()) / len(glints)
        mean_led = sum(self.pattern[led] for led in glints) / len(glints)
        spokes = {led: self.pattern[led] - mean_led for led in glints}
        scale = sum(glints[led] * spoke.conjugate() for led, spoke in spokes.items())
        scale /= sum(abs(spoke) ** 2 for spoke in spokes.values())
        return mean_glint - scale * mean_led, scale

    def misfit(self, glints_px: Array) -> float:
        """The mean distance from the unturned pattern, as a share of the ring's radius."""
        glints = {led: complex(x, y) for led, (x, y) in enumerate(glints_px) if np.isfinite(x)}
        centre, scale = self.fit(glints)
        distances = [abs(centre + scale * self.pattern[led] - glint) for led, glint in glints.items()]
        return float(np.mean(distances) / abs(scale) + 0.3 * abs(np.angle(scale)))
