"""Gaze error over a population of awkward simulated wearers, from their features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eyetrack_vr.arrays import Array, degrees_between, stack, unit
from eyetrack_vr.benchmarking.thesis_gaze import ThesisGazer
from eyetrack_vr.calibration.calibrate import calibrate
from eyetrack_vr.calibration.failure import CalibrationError
from eyetrack_vr.calibration.targets import Reference
from eyetrack_vr.features.types import USABLE_CONFIDENCE
from eyetrack_vr.gaze.binocular import GazeMapper
from eyetrack_vr.gaze.rays import Ray, vergence_point_mm
from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.optics.rig import nominal_rig
from eyetrack_vr.simulation.awkward import awkward_wearer
from eyetrack_vr.simulation.target_sets import grid_targets_mm
from eyetrack_vr.simulation.wearer import Moment

RATE_HZ, FRAMES_PER_TARGET, FRAMES_PER_TEST = 30.0, 16, 5
NOISE_PX, FIXATION_SD_DEG = 0.1, 0.3
ASPECTS = (0.8, 1.8)
CAMERAS = ("cam1_640", "cam2_192", "cam3_400", "cam3_192")


class Outcome(NamedTuple):
    errors_deg: dict[str, float]  # by segment; empty if the calibration failed
    thesis_errors_deg: dict[str, float]
    left_out_error_deg: float
    says_poor: bool
    loss: float


def segments() -> dict[str, list[Moment]]:
    def held(targets_mm: Array, moment: Moment) -> list[Moment]:
        return [moment._replace(target_headset_mm=target) for target in targets_mm for _ in range(FRAMES_PER_TEST)]

    ahead, swing_mm = Moment(np.array([0.0, 0.0, 1000.0])), 5 * np.sin(2 * np.pi * np.arange(RATE_HZ) / RATE_HZ)
    return {
        "still 10°": held(grid_targets_mm(10), ahead),
        "still 15°": held(grid_targets_mm(15, 2000), ahead),
        "pupil size": [ahead._replace(pupil_diameter_mm=size) for size in np.linspace(2.5, 6.5, 40)],
        "slip": [
            ahead._replace(slip_mm=slip) for slip in [(0, s, 0) for s in swing_mm] + [(s, 0, 0) for s in swing_mm]
        ],
        "re-donned": held(grid_targets_mm(10), ahead._replace(slip_mm=(2, 3, -3), roll_deg=2)),
    }


def calibration_looks(rng: np.random.Generator, targets_mm: Array) -> list[Moment]:
    """Returns a person's look at each target: a little beside it, with a pupil that is never quite the same size."""
    strays = np.radians(rng.normal(0, FIXATION_SD_DEG, (len(targets_mm), 2)))
    looked_mm = targets_mm + stack(strays[:, 0], strays[:, 1], 0.0) * targets_mm[:, 2:]
    return [Moment(at, size) for at, size in zip(looked_mm, rng.normal(4, 0.3, len(strays)))]


def run_wearer(seed: int, targets_mm: Array) -> Outcome:
    rng, camera = np.random.default_rng([seed, 2]), PUPIL_CAMERAS[CAMERAS[seed % len(CAMERAS)]]
    eyes, aspect = awkward_wearer(seed, camera), rng.uniform(*ASPECTS)
    moments = [look for look in calibration_looks(rng, targets_mm) for _ in range(FRAMES_PER_TARGET)]
    shown_mm, times_s = np.repeat(targets_mm, FRAMES_PER_TARGET, axis=0), _times_s(moments)
    frames = [eye.features(rng, moments, times_s, NOISE_PX) for eye in eyes]
    thesis = [ThesisGazer(nominal_rig(), camera, eye.eye.display, own, shown_mm) for eye, own in zip(eyes, frames)]
    unity_eyes_mm = [eye.eye.display.unity_eye_headset_mm for eye in eyes]
    references = [Reference(*sample) for sample in zip(times_s, (shown_mm / [1, aspect, 1]).tolist())]
    try:
        profile = calibrate(
            references, frames[0] + frames[1], unity_eyes_headset_mm=dict(enumerate(np.array(unity_eyes_mm).tolist()))
        )
    except CalibrationError:
        return Outcome({}, {}, np.nan, True, 1.0)

    mapper, errors_deg, thesis_errors_deg, usable = GazeMapper(profile), {}, {}, []
    for number, (name, moments) in enumerate(segments().items()):
        times_s, wanted_mm = (
            _times_s(moments, 100.0 * number),
            np.array([moment.target_headset_mm for moment in moments]),
        )
        frames = [eye.features(rng, moments, times_s, NOISE_PX) for eye in eyes]
        gaze = [sample for pair in zip(*frames) for frame in pair for sample in mapper.update(frame)] + mapper.flush()
        gaze = [sample for sample in gaze if sample.confidence >= USABLE_CONFIDENCE]
        rows = np.searchsorted(times_s, [sample.timestamp_s for sample in gaze])
        usable.append(len(set(rows)) / len(moments))
        points_mm = np.reshape([sample.point_headset_mm for sample in gaze], (-1, 3))
        errors_deg[name] = float(degrees_between(points_mm, wanted_mm[rows]).mean()) if gaze else np.inf
        right, left = (
            Ray(at, unit(gazer.directions_headset(own))) for at, gazer, own in zip(unity_eyes_mm, thesis, frames)
        )
        thesis_errors_deg[name] = float(np.nanmean(degrees_between(vergence_point_mm(right, left), wanted_mm)))
    return Outcome(
        errors_deg, thesis_errors_deg, profile.report.error_deg, profile.report.poor, 1 - float(np.mean(usable))
    )


def _times_s(moments: Sequence[Moment], start_s: float = 0.0) -> list[float]:
    return [start_s + index / RATE_HZ for index in range(len(moments))]


def summarise(outcomes: Sequence[Outcome]) -> dict[str, dict[str, float]]:
    """A failed calibration counts as an infinite error."""

    def column(errors_deg: list[dict[str, float]]) -> dict[str, float]:
        table_deg = np.array([[own.get(name, np.inf) for name in segments()] for own in errors_deg])
        means_deg = np.sort(table_deg.mean(axis=1))
        figures = {f"{name}, median °": float(np.median(own)) for name, own in zip(segments(), table_deg.T)}
        for name, share in {
            "best": 0,
            "median": 0.5,
            "90th percentile": 0.9,
            "95th percentile": 0.95,
            "worst": 1,
        }.items():
            figures[f"all segments, {name} °"] = float(np.quantile(means_deg, share, method="higher"))
        return figures | {"wearers within 1°, %": 100 * float(np.mean(means_deg <= 1))}

    ours = column([outcome.errors_deg for outcome in outcomes])
    ours["wearers told that it is poor"] = sum(outcome.says_poor for outcome in outcomes)
    ours["wearers over 1° and not told"] = sum(
        not outcome.says_poor and float(np.mean(list(outcome.errors_deg.values()))) > 1 for outcome in outcomes
    )
    ours["loss, mean %"] = 100 * float(np.mean([outcome.loss for outcome in outcomes]))
    return {"eyetrack_vr": ours, "thesis solver": column([outcome.thesis_errors_deg for outcome in outcomes])}
