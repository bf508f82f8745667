"""The measures of data quality on one target, and their mean over several."""

import math
from typing import NamedTuple, Sequence

import numpy as np

from eyetrack_vr.arrays import Array, degrees_between, stack, unit
from eyetrack_vr.calibration.targets import Target
from eyetrack_vr.features.types import USABLE_CONFIDENCE
from eyetrack_vr.quality.tracks import Track

BCEA_PROBABILITY = 0.68
SUCCESSIVE_PERIODS = 1.5  # a longer step spans a lost sample


class Measures(NamedTuple):
    """The quality of gaze on a target. A measure is NaN where there were too few samples."""

    samples: int  # at a confidence of 0.6 or more, however wrong
    expected_samples: float
    duration_s: float
    loss_pct: float
    effective_rate_hz: float
    accuracy_deg: float = math.nan  # the mean of the samples' angles to the target (GazeMetrics)
    offset_deg: float = math.nan  # the angle of the mean vector to the target (ETDQualitizer)
    offset_right_deg: float = math.nan
    offset_down_deg: float = math.nan
    rms_s2s_deg: float = math.nan
    sd_deg: float = math.nan
    bcea_deg2: float = math.nan
    depth_error_m: float = math.nan
    depth_error_dioptres: float = math.nan


def fick_angles_deg(directions: Array) -> Array:
    """Returns azimuth rightwards, then elevation downwards."""
    x, y, z = np.moveaxis(directions, -1, 0)
    angles_deg: Array = np.degrees(stack(np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))))
    return angles_deg


def measure(track: Track, target: Target, rate_hz: float) -> Measures:
    track, duration_s = track.during(target.start_s, target.end_s), target.end_s - target.start_s
    valid = (track.confidences >= USABLE_CONFIDENCE) & (np.linalg.norm(track.directions_headset, axis=1) > 0)
    counts = _counts(int(valid.sum()), duration_s * rate_hz, duration_s)
    if not valid.any():
        return counts
    directions, wanted_mm = unit(track.directions_headset[valid]), target.position_headset_mm - track.origin_headset_mm
    mean_direction, angles_deg = directions.mean(axis=0), fick_angles_deg(directions)
    across = unit(np.cross([0.0, 1.0, 0.0], wanted_mm))
    target_from_headset = np.array([across, np.cross(unit(wanted_mm), across), unit(wanted_mm)])
    right_deg, down_deg = fick_angles_deg(target_from_headset @ mean_direction).tolist()
    steps_deg = np.diff(angles_deg, axis=0)[np.diff(track.timestamps_s[valid]) < SUCCESSIVE_PERIODS / rate_hz]
    distances_m = np.zeros(0) if track.distances_mm is None else track.distances_mm[valid] / 1000
    wanted_m = np.linalg.norm(wanted_mm) / 1000
    return counts._replace(
        accuracy_deg=float(degrees_between(directions, wanted_mm).mean()),
        offset_deg=float(degrees_between(mean_direction, wanted_mm)),
        offset_right_deg=right_deg,
        offset_down_deg=down_deg,
        rms_s2s_deg=math.sqrt(_finite_mean((steps_deg**2).sum(axis=1))),
        sd_deg=math.sqrt(angles_deg.var(axis=0).sum()) if len(angles_deg) > 1 else math.nan,
        bcea_deg2=_bcea_deg2(angles_deg),
        depth_error_m=_finite_mean(np.abs(distances_m - wanted_m)),
        depth_error_dioptres=_finite_mean(np.abs(1 / distances_m - 1 / wanted_m)),
    )


def mean_over_targets(targets: Sequence[Measures]) -> Measures:
    """Averages the targets with equal weights. One with no samples counts in the loss and the rate alone."""
    columns = np.array(targets, float).T
    samples, expected, duration_s = columns[:3].sum(axis=1).tolist()
    averaged = {name: _finite_mean(columns[Measures._fields.index(name)]) for name in Measures._field_defaults}
    return _counts(int(samples), expected, duration_s)._replace(**averaged)  # type: ignore[arg-type]


def _counts(samples: int, expected: float, duration_s: float) -> Measures:
    loss_pct = max(100 * (1 - samples / expected), 0.0) if samples else 100.0
    return Measures(samples, float(expected), float(duration_s), float(loss_pct), float(samples / duration_s))


def _finite_mean(values: Array) -> float:
    values = values[np.isfinite(values)]
    return float(values.mean()) if len(values) else math.nan


def _bcea_deg2(angles_deg: Array) -> float:
    if len(angles_deg) < 3:
        return math.nan
    return -2 * math.pi * math.log(1 - BCEA_PROBABILITY) * math.sqrt(max(np.linalg.det(np.cov(angles_deg.T)), 0))
