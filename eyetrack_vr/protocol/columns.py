"""Our own fields of the datums as table rows. None is an empty cell."""

import math
from typing import Any, List, Tuple

from eyetrack_vr.protocol import OURS, Received
from eyetrack_vr.protocol.gaze_datums import VOLUME_FIELDS

_EYE_FIELDS = ("status", "confidence", "sd_deg", "pupil_diameter_mm", "openness", "glints_used")
GAZE_COLUMNS = (
    "gaze_timestamp",
    "profile",
    "distance_low_mm",
    "distance_high_mm",
    "far",
    *(f"eye{eye_id}_{field}" for eye_id in (0, 1) for field in _EYE_FIELDS),
    "headset_shift_mm",
)
_PUPIL_FIELDS = ("pupil_confidence", "openness", "status", "mm_from")


def gaze_row(datum: Received) -> List[Any]:
    """Returns the cells of a datum from any of our gazers."""
    own = datum[OURS] if OURS in datum else _volume_fields(datum)
    eyes = right, left = own["eyes"].get("0", {}), own["eyes"].get("1", {})
    shifts_mm = [eye["shift_mm"] for eye in eyes if eye.get("shift_mm", None) is not None]
    return [
        datum["timestamp"],
        # A spreadsheet would run a name that begins with an operator. Our own names never do.
        own["profile"].lstrip("=+-@\t\r "),
        *own["distance_interval_mm"],
        None if own["far"] is None else int(own["far"]),
        *map(right.get, _EYE_FIELDS),
        *map(left.get, _EYE_FIELDS),
        sum(shifts_mm) / len(shifts_mm) if shifts_mm else None,
    ]


def _volume_fields(datum: Received) -> Received:
    """Returns a scene-volume datum's fields in the corneal gazer's form, as far as it has them."""
    own = datum[VOLUME_FIELDS]
    eyes = {
        str(pupil["id"]): {
            "confidence": min(pupil["confidence"], datum["confidence"]),
            "sd_deg": own["sd_deg"],
            "pupil_diameter_mm": pupil["diameter_3d"] or None,
            "openness": pupil.get(OURS, {}).get("openness", None),
        }
        for pupil in datum["base_data"]
    }
    return {"profile": "", **own, "far": None, "eyes": eyes}


def pupil_columns(leds: int) -> Tuple[str, ...]:
    return (
        "pupil_timestamp",
        "eye_id",
        *_PUPIL_FIELDS,
        *(f"glint{led}_{axis}" for led in range(leds) for axis in "xy"),
    )


def pupil_row(datum: Received, leds: int) -> List[Any]:
    """Returns the cells of our 3d datum, in a table with columns for so many LEDs."""
    own = datum[OURS]
    glints_px = [None if math.isnan(value_px) else value_px for glint in own["glints_px"] for value_px in glint]
    glints_px += [None] * (2 * leds - len(glints_px))
    return [datum["timestamp"], datum["id"], *(own[field] for field in _PUPIL_FIELDS), *glints_px]
