"""The pattern that a ring of LEDs makes on a cornea, as a check on which glint is whose."""

import itertools
from typing import Callable, Dict, List, NamedTuple, Optional

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.optics.camera import Camera
from eyetrack_vr.optics.eye import Anatomy, Pose
from eyetrack_vr.optics.forward import image_eye
from eyetrack_vr.optics.rig import Rig

Glints = Dict[int, complex]  # by LED, in upright pixels; as complex numbers, one product turns and scales them

# Shares of the ring's radius by which a true glint may miss the pattern: of the rig file, and once it is learnt.
NOMINAL_TOLERANCE, LEARNT_TOLERANCE = 0.3, 0.085
LEARNING_FRAMES, LEAST_STEP = 8, 0.0005


class Placement(NamedTuple):
    middle: complex
    scale: complex


class Constellation:
    """Starts from the rig file, and drifts towards the pattern of the unit in use."""

    def __init__(self, rig: Rig) -> None:
        pose = Pose(rig.typical_cornea_centre_mm - np.array([0.0, 0.0, 5.4]), np.array([0.0, 0.0, 1.0]))
        pattern = image_eye(rig, Camera((1, 1), 1.0), Anatomy(), pose).glints_px @ np.array([1, 1j])
        pattern -= pattern.mean()
        self._nominal: List[complex] = (pattern / np.sqrt(np.mean(np.abs(pattern) ** 2))).tolist()
        self.leds = range(len(self._nominal))
        self.forget()

    def forget(self) -> None:
        self._pattern, self._frames = list(self._nominal), [0] * len(self._nominal)
        self.last: Optional[Placement] = None

    def place(self, glints: Glints) -> Placement:
        """The least-squares fit through two or more glints."""
        mean_led = sum([self._pattern[led] for led in glints]) / len(glints)
        product, squares = 0j, 0.0
        for led, glint in glints.items():
            spoke = self._pattern[led] - mean_led
            product += glint * spoke.conjugate()
            squares += abs(spoke) ** 2
        return Placement(sum(glints.values()) / len(glints) - product / squares * mean_led, product / squares)

    def expected(self, placement: Placement, led: int) -> complex:
        return placement.middle + placement.scale * self._pattern[led]

    def learnt(self, led: int) -> bool:
        return self._frames[led] >= LEARNING_FRAMES

    def tolerance_px(self, placement: Placement, led: int) -> float:
        return abs(placement.scale) * (LEARNT_TOLERANCE if self.learnt(led) else NOMINAL_TOLERANCE)

    def agreeing(self, placement: Placement, glints: Glints) -> Glints:
        return {
            led: glint
            for led, glint in glints.items()
            if abs(glint - self.expected(placement, led)) < self.tolerance_px(placement, led)
        }

    def consensus(self, glints: Glints, merit: Callable[[Placement, Glints], float]) -> Optional[Placement]:
        """The placement of most merit, if any has some: the last frame's, or one that a pair of glints proposes."""
        pairs = [self.place({led: glints[led] for led in pair}) for pair in itertools.combinations(glints, 2)]
        placements = [self.place(self.agreeing(pair, glints)) for pair in pairs] + ([self.last] if self.last else [])
        merits = [merit(placement, self.agreeing(placement, glints)) for placement in placements]
        return placements[merits.index(max(merits))] if max(merits) > 0 else None

    def learn(self, placement: Placement, glints: Glints) -> None:
        """Short steps find the median, which a false glint hardly moves even if it stands for a whole fixation."""
        for led, glint in glints.items():
            self._frames[led] += 1
            miss = (glint - placement.middle) / placement.scale - self._pattern[led]
            step = max(0.25 / self._frames[led], LEAST_STEP)
            moved = self._pattern[led] + miss * min(0.5, step / (abs(miss) + 1e-9))
            if abs(moved - self._nominal[led]) < NOMINAL_TOLERANCE:
                self._pattern[led] = moved

    def misfit(self, glints_px: Array) -> float:
        """The mean distance from the unturned pattern, as a share of the ring's radius."""
        glints = {led: complex(x, y) for led, (x, y) in enumerate(glints_px) if np.isfinite(x)}
        placement = self.place(glints)
        distances = [abs(self.expected(placement, led) - glint) for led, glint in glints.items()]
        return float(np.mean(distances) / abs(placement.scale) + 0.3 * abs(np.angle(placement.scale)))
