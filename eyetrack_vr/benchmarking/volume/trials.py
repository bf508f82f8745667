"""Fits on some targets, predicts others, and measures the errors."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from eyetrack_vr.arrays import Array, degrees_between
from eyetrack_vr.benchmarking.volume.dataset import SAMPLE_RATE_HZ, DatasetTarget, User, fixations_of
from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.volume.depth_filter import DepthFilter
from eyetrack_vr.gaze.volume.model import Method, VolumeModel
from eyetrack_vr.gaze.volume.types import Estimate, TargetFixations

# From training fixations and (targets, samples, 2, 5) readings to (targets, samples, 3) points in mm.
# That is all an estimator gets: no plane, number or position of a test target.
Estimator = Callable[[TargetFixations, Array], Array]


def _ours(method: Method, fixations: TargetFixations, streams: Array) -> Array:
    model, depth_filter = VolumeModel(method, fixations), DepthFilter()
    assert model.binocular, "every sample of the data set has both eyes"
    targets, samples = streams.shape[:2]
    estimate = model.binocular.estimate(streams.swapaxes(0, 1).reshape(-1, 2, 5))
    points_mm = []
    for sample in range(samples):
        now = Estimate(*(field[sample * targets : (sample + 1) * targets] for field in estimate))
        points_mm.append(model.points_mm(depth_filter.update(now, sample / SAMPLE_RATE_HZ)))
    return np.stack(points_mm, axis=1)


OURS: dict[str, Estimator] = {method.value: partial(_ours, method) for method in Method}


class Prediction(NamedTuple):
    target: DatasetTarget
    points_mm: Array


def predict(
    estimator: Estimator, training: Sequence[DatasetTarget], testing: Sequence[DatasetTarget]
) -> list[Prediction]:
    longest = max(len(target.readings) for target in testing)
    streams = np.array([np.resize(target.readings, (longest, 2, 5)) for target in testing])
    points_mm = estimator(fixations_of(training), streams)
    return [Prediction(target, points[: len(target.readings)]) for target, points in zip(testing, points_mm)]


def mean_errors(predictions: Sequence[Prediction]) -> Array:
    """Depth error in m, angle at the scene camera in degrees, and distance in m, without dropouts."""
    found_mm = np.concatenate([points_mm[target.measured] for target, points_mm in predictions])
    true_mm = np.concatenate([target.positions_mm[target.measured] for target, _ in predictions])
    if not len(true_mm):
        raise InputError(f"No target of the plane at {predictions[0].target.plane_m:g} m lies near that depth.")
    offsets_m = (found_mm - true_mm) / 1000
    errors = np.abs(offsets_m[:, 2]), degrees_between(found_mm, true_mm), np.linalg.norm(offsets_m, axis=1)
    return np.array(errors).mean(axis=1)  # type: ignore[no-any-return]


def planes_of(targets: Sequence[DatasetTarget]) -> list[float]:
    return sorted({target.plane_m for target in targets})


def on_planes(targets: Sequence[DatasetTarget], planes_m: Sequence[float]) -> list[DatasetTarget]:
    return [target for target in targets if target.plane_m in planes_m]


def spread_planes(planes_m: Sequence[float], count: int) -> list[float]:
    """The middle plane alone, or planes spread evenly from the nearest to the farthest."""
    places = np.linspace(0, len(planes_m) - 1, count).round().astype(int) if count > 1 else [len(planes_m) // 2]
    return [planes_m[place] for place in places]


def _cross_validate(estimator: Estimator, user: User, folds: Array, held_out: Sequence[float]) -> list[Prediction]:
    predictions = []
    for fold in held_out:
        training = [target for target, own in zip(user.training, folds) if own != fold]
        predictions += predict(
            estimator, training, [target for target, own in zip(user.training, folds) if own == fold]
        )
    return predictions


def leave_positions_out(estimator: Estimator, user: User) -> list[Prediction]:
    """Five folds of the 5×4 grid, a knight's move apart, each left out of every plane at once."""
    folds = np.array([(target.number + 2 * (target.number // 5)) % 5 for target in user.training])
    return _cross_validate(estimator, user, folds, sorted(set(folds)))


def leave_planes_out(estimator: Estimator, user: User) -> list[Prediction]:
    """Each inner plane in turn."""
    inner_m = planes_of(user.training)[1:-1]
    if not inner_m:
        raise InputError(f"User {user.number} needs three training planes for one to be left out.")
    return _cross_validate(estimator, user, np.array([target.plane_m for target in user.training]), inner_m)
