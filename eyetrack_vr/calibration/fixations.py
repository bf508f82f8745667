"""Boils each target's frames down to one steady measurement."""

from typing import List, NamedTuple, Sequence

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.calibration.failure import CalibrationError, Failure
from eyetrack_vr.calibration.targets import Target
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures
from eyetrack_vr.optics.forward import CENTRE, GLINTS

MIN_FRAMES, MAX_FRAMES = 3, 240
SD_PER_MEDIAN_STEP = 1.05  # of Gaussian noise, from the median size of its steps


class Fixations(NamedTuple):
    target_indices: Array
    vectors_px: Array  # one `EyeImage.vector_px` for each, NaN where a glint was mostly missing
    jitter_px: Array  # frame-to-frame noise of each entry
    example: EyeFeatures


def frames_by_target(targets: Sequence[Target], features: Sequence[EyeFeatures]) -> List[List[EyeFeatures]]:
    """The confident frames of each target, for one eye."""
    if not features:
        raise CalibrationError(Failure.NO_PUPILS)
    ordered = sorted((frame for frame in features if np.isfinite(frame.timestamp_s)), key=lambda f: f.timestamp_s)
    times_s = np.array([frame.timestamp_s for frame in ordered])
    during = [ordered[slice(*np.searchsorted(times_s, target[:2]))] for target in targets]
    if not any(during):
        apart_s = targets[0].start_s - features[0].timestamp_s
        raise CalibrationError(Failure.CLOCKS_APART, f"they start {abs(apart_s):.1f} s apart")
    return [[frame for frame in frames if frame.pupil and frame.confidence >= USABLE_CONFIDENCE] for frames in during]


def find_fixations(targets: Sequence[Target], features: Sequence[EyeFeatures], needed: int) -> Fixations:
    by_target = frames_by_target(targets, features)
    confident = [frame for frames in by_target for frame in frames]
    if sum(frame.swapped for frame in confident) > len(confident) / 2:
        raise CalibrationError(Failure.SWAPPED)
    by_target = [[frame for frame in frames if frame.size_px == confident[-1].size_px] for frames in by_target]
    seen = [index for index, frames in enumerate(by_target) if len(frames) >= MIN_FRAMES]
    if len(seen) < needed:
        raise CalibrationError(Failure.LOW_CONFIDENCE, f"it showed on {len(seen)} of {len(targets)} targets")
    series_px = [
        np.array([frame.upright_vector_px() for frame in by_target[index][:: len(by_target[index]) // MAX_FRAMES + 1]])
        for index in seen
    ]
    vectors_px = np.array([_steady_vector_px(series) for series in series_px])
    with_glints = np.isfinite(vectors_px[:, GLINTS]).sum(axis=1) >= 4
    if with_glints.sum() < needed:
        raise CalibrationError(
            Failure.NO_GLINTS, f"two or more showed on {with_glints.sum()} of {len(targets)} targets"
        )
    steps_px = np.abs(np.vstack([np.diff(series, axis=0) for series in series_px]))
    steps_by_entry_px = [steps[np.isfinite(steps)] for steps in steps_px.T]
    jitter_px = SD_PER_MEDIAN_STEP * np.array(
        [np.median(steps) if len(steps) else np.nan for steps in steps_by_entry_px]
    )
    return Fixations(np.array(seen)[with_glints], vectors_px[with_glints], jitter_px, confident[-1])


def _steady_vector_px(series_px: Array) -> Array:
    """Leaves out saccades and late starts. Glints count from the pupil, so that all entries describe one moment."""
    strays_px = np.linalg.norm(series_px[:, CENTRE] - np.median(series_px[:, CENTRE], axis=0), axis=1)
    series_px = series_px[strays_px <= 2.5 * np.median(strays_px)]
    leds = series_px[:, GLINTS].shape[1] // 2
    series_px[:, GLINTS] -= np.tile(series_px[:, CENTRE], leds)
    vector_px = np.array([_middle_mean(column) for column in series_px.T])
    vector_px[GLINTS] += np.tile(vector_px[CENTRE], leds)
    return vector_px


def _middle_mean(values: Array) -> float:
    found = np.sort(values[np.isfinite(values)])
    if len(found) < 0.5 * len(values):
        return np.nan
    return float(found[len(found) // 4 : len(found) - len(found) // 4].mean())
