"""Scores a run of targets that was not fitted."""

import math
from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence

from eyetrack_vr.calibration.targets import Reference, Target, aspect_from_circles, aspect_if_square, group_targets
from eyetrack_vr.quality.measures import Measures, mean_over_targets, measure
from eyetrack_vr.quality.tracks import COMBINED, Track, camera_rate_hz

FORMAT, VERSION = "eyetrack_vr.validation", 1


class Validation(NamedTuple):
    targets: List[Target]
    rate_hz: float
    by_target: Dict[str, List[Measures]]  # by the track's name
    overall: Dict[str, Measures]


def validation_targets(
    references: Sequence[Reference], profile_aspect: Optional[float], known_aspect: Optional[float] = None
) -> List[Target]:
    """Undoes Unity's division: by the stated ratio, by circles, as in the calibration, or so as to make a square."""
    targets = group_targets(references)
    aspect = known_aspect or aspect_from_circles(targets) or profile_aspect or aspect_if_square(targets) or 1.0
    return [target.with_aspect(aspect) for target in targets]


def validate(tracks: Mapping[str, Track], targets: Sequence[Target], rate_hz: Optional[float] = None) -> Validation:
    """Measures each track on each target.

    `rate_hz` is the cameras'. Without it, the fastest eye's track tells the rate that loss is counted against.
    """
    if rate_hz is None:
        eyes = [track for name, track in tracks.items() if name != COMBINED] or list(tracks.values())
        rates_hz = [camera_rate_hz(track.timestamps_s) for track in eyes]
        rate_hz = max(filter(math.isfinite, rates_hz), default=math.nan)
    by_target = {name: [measure(track, target, rate_hz) for target in targets] for name, track in tracks.items()}
    overall = {name: mean_over_targets(measures) for name, measures in by_target.items()}
    return Validation(list(targets), rate_hz, by_target, overall)


def measures_to_dict(measures: Measures) -> Dict[str, Optional[float]]:
    return {name: value if math.isfinite(value) else None for name, value in measures._asdict().items()}


def validation_to_dict(validation: Validation) -> Dict[str, Any]:
    """Converts for JSON and msgpack: string keys, Python numbers, and None for what could not be measured."""
    return {
        "format": FORMAT,
        "version": VERSION,
        "rate_hz": validation.rate_hz if math.isfinite(validation.rate_hz) else None,
        "overall": {name: measures_to_dict(measures) for name, measures in validation.overall.items()},
        "targets": [
            {
                "start_s": float(target.start_s),
                "end_s": float(target.end_s),
                "position_headset_mm": target.position_headset_mm.tolist(),
                "measures": {name: measures_to_dict(rows[index]) for name, rows in validation.by_target.items()},
            }
            for index, target in enumerate(validation.targets)
        ],
    }
