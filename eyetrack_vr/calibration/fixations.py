"""Boils each target's frames down to one steady measurement."""

from typing import List, NamedTuple, Sequence, Tuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.calibration.failure import CalibrationError, Failure
from eyetrack_vr.calibration.model import Noise
from eyetrack_vr.calibration.targets import Target
from eyetrack_vr.features.pattern import View, as_complex
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures
from eyetrack_vr.optics.forward import CENTRE, GLINTS, SHAPE

MIN_FRAMES, MAX_FRAMES = 3, 240
SEED_FRAMES = 12
SAME_LIGHT_MM = 0.17
SD_PER_MEDIAN_STEP = 1.05  # of Gaussian noise, from the median size of its steps
PUPIL_MM_PER_RAD = 9.0  # how far the pupil moves in the image, foreshortened, when the eye turns


class Fixations(NamedTuple):
    target_indices: Array
    pupils_px: Array  # for each, the SHAPE and CENTRE of `EyeImage.vector_px`
    views: List[View]  # for each, the lights that were there for most of the time
    px_per_mm: float  # roughly
    jitter: Noise  # from frame to frame
    swapped_share: float  # of the frames, whose ring looked like the other eye's
    up: complex  # their mean, in upright pixels
    example: EyeFeatures


def frames_by_target(targets: Sequence[Target], features: Sequence[EyeFeatures]) -> List[List[EyeFeatures]]:
    """Returns the confident frames of each target, for one eye."""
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
    by_target = [[frame for frame in frames if frame.size_px == confident[-1].size_px] for frames in by_target]
    seen = [index for index, frames in enumerate(by_target) if len(frames) >= MIN_FRAMES]
    if len(seen) < needed:
        raise CalibrationError(Failure.LOW_CONFIDENCE, f"it showed on {len(seen)} of {len(targets)} targets")
    steady = [_steady_frames(by_target[index]) for index in seen]
    pupils_px = np.array([[_middle_mean(column) for column in series_px.T] for _, series_px in steady])
    positions_mm = np.array([targets[index].position_headset_mm for index in seen])
    turns_rad = _spread(positions_mm[:, :2] / positions_mm[:, 2:])
    px_per_mm = max(_spread(pupils_px[:, CENTRE]) / (PUPIL_MM_PER_RAD * turns_rad + 1e-9), 1.0)

    views, glint_steps_px = [], []
    for (frames, series_px), pupil in zip(steady, as_complex(pupils_px[:, CENTRE])):
        offsets, chances = _follow_lights(frames, as_complex(series_px[:, CENTRE]), SAME_LIGHT_MM * px_per_mm)
        middles = np.array([complex(_middle_mean(own.real), _middle_mean(own.imag)) for own in offsets], complex)
        views.append(View(pupil, pupil + middles, chances))
        glint_steps_px.append(np.diff((offsets + as_complex(series_px[:, CENTRE])).real).ravel())
    steps_px = np.vstack([np.diff(series_px, axis=0) for _, series_px in steady])
    jitter = Noise(*map(_sd_from_steps, (steps_px[:, SHAPE], steps_px[:, CENTRE], np.concatenate(glint_steps_px))))
    swapped_share = sum(frame.swapped for frame in confident) / len(confident)
    up = sum(frame.upright_up() for frame in confident) / len(confident)
    return Fixations(np.array(seen), pupils_px, views, px_per_mm, jitter, swapped_share, up, confident[-1])


def _steady_frames(frames: List[EyeFeatures]) -> Tuple[List[EyeFeatures], Array]:
    """Leaves out saccades and late starts. Returns the frames, and their pupils."""
    frames = frames[:: len(frames) // MAX_FRAMES + 1]
    series_px = np.array([frame.upright_vector_px()[: GLINTS.start] for frame in frames])
    strays_px = np.linalg.norm(series_px[:, CENTRE] - np.median(series_px[:, CENTRE], axis=0), axis=1)
    kept = np.flatnonzero(strays_px <= 2.5 * np.median(strays_px))
    return [frames[index] for index in kept], series_px[kept]


def _follow_lights(frames: List[EyeFeatures], pupils: Array, within_px: float) -> Tuple[Array, Array]:
    """Returns (lights, frames) offsets, NaN where missed, and chances, of the lights that stay for half the frames.

    Offsets count from the pupil, so that all parts of a fixation describe one moment.
    """
    rows = [frame.all_lights() for frame in frames]
    table = np.full((len(rows), max(map(len, rows)) + 1, 3), 1e9)
    for padded, lights in zip(table, rows):
        padded[: len(lights)] = lights
    offsets, every = frames[0].upright_points(table) - pupils[:, None], np.arange(len(rows))
    some = offsets[:: len(rows) // SEED_FRAMES + 1]
    seeds = some[abs(some) < 1e6]
    close = abs(seeds[:, None] - seeds) < within_px
    tracks, chances = [], []
    while close.any():
        members = close[close.sum(axis=1).argmax()].copy()
        close[members], close[:, members] = False, False
        gaps_px = abs(offsets - seeds[members].mean())
        nearest, found = gaps_px.argmin(axis=1), gaps_px.min(axis=1) < within_px
        if found.mean() >= 0.5:
            tracks.append(np.where(found, offsets[every, nearest], complex(np.nan, np.nan)))
            chances.append(table[every, nearest, 2][found].mean())
            offsets[every[found], nearest[found]] = 1e9
    return np.reshape(tracks, (len(tracks), len(rows))), np.array(chances)


def _middle_mean(values: Array) -> float:
    found = np.sort(values[np.isfinite(values)])
    return float(found[len(found) // 4 : len(found) - len(found) // 4].mean())


def _spread(points: Array) -> float:
    return float(np.linalg.norm(points - np.median(points, axis=0), axis=1).mean())


def _sd_from_steps(steps: Array) -> float:
    known = steps[np.isfinite(steps)]
    return SD_PER_MEDIAN_STEP * float(np.median(np.abs(known))) if known.size else 0.0
