"""How a camera and its LEDs sit, in the terms that users are told: roll, mirroring, and which unit that makes it."""

import cmath
import math
from functools import lru_cache
from typing import Any, Dict, NamedTuple

import numpy as np

from eyetrack_vr.optics.rig import Rig, nominal_rig

SAME_RING_MM = 9.0  # between an LED and its nominal place; neighbours on the ring are 24 mm apart
USUAL_ROLL_DEG = 20.0
OTHER_UNIT = "other"
SLIP_TRACKING_BY_LEDS = ("outline", "sideways", "coarse", "full")


class Mounting(NamedTuple):
    leds: int
    roll_deg: float  # of the upright image against the 120 Hz add-on's, clockwise, after any mirroring
    mirrored: bool
    vive_ring: bool

    @property
    def is_usual(self) -> bool:
        """The camera sits as on one of the Vive add-ons: upright or upside down, and not mirrored."""
        return not self.mirrored and not USUAL_ROLL_DEG <= abs(self.roll_deg) <= 180 - USUAL_ROLL_DEG

    @property
    def unit(self) -> str:
        if not (self.vive_ring and self.is_usual):
            return OTHER_UNIT
        return "Vive add-on, 120 Hz" if abs(self.roll_deg) < 90 else "Vive add-on, 200 Hz"

    @property
    def slip_tracking(self) -> str:
        return SLIP_TRACKING_BY_LEDS[min(self.leds, 3)]

    def to_dict(self) -> Dict[str, Any]:
        fields = {"leds": self.leds, "roll_deg": self.roll_deg, "mirrored": self.mirrored}
        return {"unit": self.unit, **fields, "slip_tracking": self.slip_tracking}


def mounting_of(rig: Rig) -> Mounting:
    nominal = _nominal_rig()
    up, usual_up = (complex(*one.up_in_image(one.typical_cornea_centre_mm)) for one in (rig, nominal))
    roll_rad = cmath.phase(up / (usual_up.conjugate() if rig.mirrored else usual_up))
    return Mounting(len(rig.leds_mm), round(math.degrees(roll_rad), 1), rig.mirrored, same_ring(rig, nominal))


def same_ring(rig: Rig, other: Rig) -> bool:
    """Tells whether two rigs have the same LEDs in the same order."""
    if rig.leds_mm.shape != other.leds_mm.shape:
        return False
    return bool((np.linalg.norm(rig.leds_mm - other.leds_mm, axis=1) < SAME_RING_MM).all())


_nominal_rig = lru_cache(maxsize=None)(nominal_rig)
