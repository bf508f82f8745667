"""How well a wearer fits their own profile. Later wearers are compared with this."""

import math
from typing import Any, Dict, NamedTuple, Optional

from eyetrack_vr.errors import InputError


class WearerBaseline(NamedTuple):
    misfits: Dict[int, float]  # by eye, the median of `EyeState.misfit`
    disparity_deg: float  # the two rays' difference in height: the median of its size


def baseline_to_dict(baseline: Optional[WearerBaseline]) -> Optional[Dict[str, Any]]:
    if baseline is None:
        return None
    misfits = {str(eye_id): misfit for eye_id, misfit in baseline.misfits.items()}
    return {"misfits": misfits, "disparity_deg": baseline.disparity_deg}


def baseline_from_dict(fields: Any) -> Optional[WearerBaseline]:
    if fields is None:
        return None
    misfits = {int(eye_id): float(misfit) for eye_id, misfit in fields["misfits"].items()}
    baseline = WearerBaseline(misfits, float(fields["disparity_deg"]))
    if not all(0 <= value < math.inf for value in (*misfits.values(), baseline.disparity_deg)):
        raise InputError("it is damaged: its baseline holds a number that is negative or not finite")
    return baseline
