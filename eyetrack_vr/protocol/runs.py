"""A run of targets as hmd-eyes sends it (y up), and as we use it (y down)."""

import math
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from eyetrack_vr.calibration.targets import ASPECT_RANGE, Reference
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.protocol import Message, Received
from eyetrack_vr.protocol.pupil_datums import features_from_datum

NOWHERE = (math.nan, math.nan, math.nan)


class Run(NamedTuple):
    references: List[Reference]
    pupil_datums: Sequence[Received]  # of any detector
    unity_eyes_headset_mm: Dict[int, Sequence[float]]  # those that the client sent
    aspect: Optional[float] = None  # what the client divided y by, if it said so

    def features(self) -> List[EyeFeatures]:
        return [features for features in map(features_from_datum, self.pupil_datums) if features]


def swap_unity_and_headset(position_mm: Any) -> Sequence[float]:
    """NaN for anything but three numbers."""
    try:
        x_mm, y_mm, z_mm = position_mm
        return float(x_mm + 0.0), 0.0 - y_mm, float(z_mm + 0.0)
    except (TypeError, ValueError):
        return NOWHERE


def read_references(ref_data: Any) -> List[Reference]:
    """A malformed sample becomes NaN, which calibration leaves out or names as the cause of its failure."""
    samples = ref_data if isinstance(ref_data, (list, tuple)) else [None]
    return [_reference(sample) for sample in samples]


def _reference(sample: Any) -> Reference:
    try:
        return Reference(sample["timestamp"] + 0.0, swap_unity_and_headset(sample["mm_pos"]))
    except (TypeError, KeyError, IndexError):
        return Reference(math.nan, NOWHERE)


def write_references(references: Sequence[Reference]) -> List[Message]:
    """Without the malformed ones, which Pupil's own readers cannot take."""
    return [
        {"mm_pos": swap_unity_and_headset(position_mm), "timestamp": timestamp_s}
        for timestamp_s, position_mm in references
        if math.isfinite(timestamp_s + sum(position_mm))
    ]


def read_run(fields: Received) -> Run:
    """From `calibration.should_start`, which gives an empty run, or from a gazer's `calib_data`."""
    eyes_mm = {eye_id: swap_unity_and_headset(fields.get(f"translation_eye{eye_id}", None)) for eye_id in (0, 1)}
    aspect = fields.get("aspect", None)
    return Run(
        references=read_references(fields.get("ref_list", ())),
        pupil_datums=fields.get("pupil_list", ()),
        unity_eyes_headset_mm={eye_id: mm for eye_id, mm in eyes_mm.items() if math.isfinite(sum(mm))},
        aspect=float(aspect)
        if isinstance(aspect, (int, float)) and ASPECT_RANGE[0] < aspect < ASPECT_RANGE[1]
        else None,
    )


def write_run(run: Run) -> Message:
    """Pupil's `calib_data`, with what its own gazer leaves out."""
    eyes = {f"translation_eye{eye_id}": swap_unity_and_headset(mm) for eye_id, mm in run.unity_eyes_headset_mm.items()}
    return {
        "ref_list": write_references(run.references),
        "pupil_list": list(run.pupil_datums),
        "aspect": run.aspect,
        **eyes,
    }
