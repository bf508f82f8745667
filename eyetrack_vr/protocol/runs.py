"""A run of targets as hmd-eyes sends it (y up), and as we use it (y down)."""

import math
from typing import TYPE_CHECKING, Any, Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence

from eyetrack_vr.calibration.targets import ASPECT_RANGE, Reference, group_targets
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.optics.rig import rig_from_dict, rig_to_dict
from eyetrack_vr.protocol import Message, Received
from eyetrack_vr.protocol.pupil_datums import features_from_datum

if TYPE_CHECKING:
    from eyetrack_vr.calibration.unknowns import RigPrior

Rigs = Mapping[int, "RigPrior"]
NOWHERE = (math.nan, math.nan, math.nan)


class Run(NamedTuple):
    references: List[Reference]
    pupil_datums: Iterable[Received]  # of any detector
    unity_eyes_headset_mm: Dict[int, Sequence[float]]  # those that the client sent
    aspect: Optional[float] = None  # what the client divided y by, if it said so
    rigs: Optional[Rigs] = None  # what a fit starts from: measured, or learnt on this headset
    detected_features: Optional[List[EyeFeatures]] = None  # in place of the datums'

    def start_s(self) -> float:
        """Returns the time of the first well-formed sample, or NaN."""
        return min(self._times_s(), default=math.nan)

    def end_s(self) -> float:
        return max(self._times_s(), default=math.nan)

    def _times_s(self) -> Iterable[float]:
        return (time_s for time_s, position_mm in self.references if math.isfinite(time_s + sum(position_mm)))

    def features(self) -> List[EyeFeatures]:
        if self.detected_features is not None:
            return self.detected_features
        return [features for features in map(features_from_datum, self.pupil_datums) if features]


def swap_unity_and_headset(position_mm: Any) -> Sequence[float]:
    """Flips y, either way. Anything but three numbers gives NaN."""
    try:
        x_mm, y_mm, z_mm = position_mm
        return float(x_mm + 0.0), 0.0 - y_mm, float(z_mm + 0.0)
    except (TypeError, ValueError):
        return NOWHERE


def read_references(ref_data: Any) -> List[Reference]:
    """Reads a client's samples.

    A malformed sample becomes NaN, which calibration leaves out or names as the cause of its failure.
    """
    samples = ref_data if isinstance(ref_data, (list, tuple)) else [None]
    return [_reference(sample) for sample in samples]


def _reference(sample: Any) -> Reference:
    try:
        return Reference(sample["timestamp"] + 0.0, swap_unity_and_headset(sample["mm_pos"]))
    except (TypeError, KeyError, IndexError):
        return Reference(math.nan, NOWHERE)


def write_references(references: Sequence[Reference]) -> List[Message]:
    """Writes samples as a client sends them, without the malformed ones, which Pupil's own readers cannot take."""
    return [
        {"mm_pos": swap_unity_and_headset(position_mm), "timestamp": timestamp_s}
        for timestamp_s, position_mm in references
        if math.isfinite(timestamp_s + sum(position_mm))
    ]


def read_run(fields: Received) -> Run:
    """Reads `calibration.should_start`, which gives an empty run, or a gazer's `calib_data`."""
    eyes_mm = {eye_id: swap_unity_and_headset(fields.get(f"translation_eye{eye_id}", None)) for eye_id in (0, 1)}
    aspect = fields.get("aspect", None)
    return Run(
        references=read_references(fields.get("ref_list", ())),
        pupil_datums=fields.get("pupil_list", ()),
        unity_eyes_headset_mm={eye_id: mm for eye_id, mm in eyes_mm.items() if math.isfinite(sum(mm))},
        aspect=float(aspect)
        if isinstance(aspect, (int, float)) and ASPECT_RANGE[0] < aspect < ASPECT_RANGE[1]
        else None,
        rigs=_read_rigs(fields["rigs"]) if "pupil_list" in fields and fields.get("rigs", None) else None,
    )


def stated_purpose(should_start: Received) -> Optional[bool]:
    """Returns whether the client says that its run is a validation. hmd-eyes itself does not say."""
    validation = should_start.get("validation", None)
    return validation if isinstance(validation, bool) else None


def lacks_targets(should_start: Received, run: Run) -> Optional[bool]:
    """Returns whether fewer targets came than the client announced, or None if it announced no number."""
    count = should_start.get("target_count", None)
    if not isinstance(count, int):
        return None
    try:
        return len(group_targets(run.references)) < count
    except InputError:
        return True


def _read_rigs(fields: Received) -> Rigs:
    from eyetrack_vr.calibration.unknowns import RigPrior  # late: SciPy loads slower than a short recording maps

    return {int(eye_id): RigPrior(**{**prior, "rig": rig_from_dict(prior["rig"])}) for eye_id, prior in fields.items()}


def write_run(run: Run) -> Message:
    """Writes Pupil's `calib_data`, with what its own gazer leaves out."""
    eyes = {f"translation_eye{eye_id}": swap_unity_and_headset(mm) for eye_id, mm in run.unity_eyes_headset_mm.items()}
    return {
        "ref_list": write_references(run.references),
        "pupil_list": list(run.pupil_datums),
        "aspect": run.aspect,
        "rigs": {
            str(one): {**prior._asdict(), "rig": rig_to_dict(prior.rig)} for one, prior in (run.rigs or {}).items()
        },
        **eyes,
    }
