"""Gaussian processes for direction and for depth, each learning what the geometry of the rays leaves over."""

from typing import Dict, NamedTuple, Tuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.gaze.volume.process import GaussianProcess
from eyetrack_vr.gaze.volume.robust import fit_polynomial
from eyetrack_vr.gaze.volume.types import CENTRE, NORMAL, WIDEST_SLOPE, Estimate, TargetFixations, slopes_of
from eyetrack_vr.gaze.volume.vergence import CUE_COUNT, Vergence

_KEPT_WITHIN_TIMES_THE_BEST = 4.0
_ERROR_CAP_MEDIANS = 5.0


class _Inputs(NamedTuple):
    values: Array
    prior_mean: Array  # (n, 3): the outputs, which are two slopes and the log depth


def _leave_one_out_error(process: GaussianProcess) -> float:
    errors = np.abs(process.leave_one_out_errors)
    return float(np.minimum(errors, _ERROR_CAP_MEDIANS * np.median(errors)).mean())


def _choose(inputs: Dict[str, _Inputs], truth: Array, output: int) -> Dict[str, GaussianProcess]:
    fitted = {
        name: GaussianProcess(values, truth[:, output] - prior_mean[:, output], trend_inputs=CUE_COUNT)
        for name, (values, prior_mean) in inputs.items()
    }
    errors = {name: _leave_one_out_error(process) for name, process in fitted.items()}
    limit = _KEPT_WITHIN_TIMES_THE_BEST * min(errors.values())
    return {name: process for name, process in fitted.items() if errors[name] <= limit}


def _from_rays(vergence: Vergence, readings: Array) -> _Inputs:
    cues = vergence.cues(readings)
    geometric = vergence.estimate_from(cues)
    return _Inputs(cues, np.column_stack([geometric.slopes, geometric.log_depth]))


class Regression:
    """Keeps, for each output, the sets of inputs that cross-validate well.

    They are blended by their variances, so a set drops out wherever its inputs are unlike the calibration's.
    """

    def __init__(
        self, by_centres: Vergence, by_normals: Vergence, fixations: TargetFixations, middle_mm: Array
    ) -> None:
        self._by_centres, self._by_normals = by_centres, by_normals
        self._centre_from_normal = [
            fit_polynomial(readings[:, NORMAL][:, :2], readings[:, CENTRE], quadratic=True)
            for readings in fixations.readings.swapaxes(0, 1)
        ]
        offsets_mm = fixations.targets_mm - middle_mm
        truth = np.column_stack([slopes_of(offsets_mm), np.log(offsets_mm[:, 2])])
        inputs = self._inputs(fixations.readings)
        self.processes = [_choose(inputs, truth, output) for output in range(3 if by_centres.spans_depths else 2)]

    def _inputs(self, readings: Array) -> Dict[str, _Inputs]:
        centres = _from_rays(self._by_centres, readings)
        # Where the pupil is, less where its normal would put it: how far the eyeball has shifted in the image.
        shifts = [
            readings[:, eye_id, CENTRE] - expected(readings[:, eye_id, NORMAL][:, :2])
            for eye_id, expected in enumerate(self._centre_from_normal)
        ]
        inputs = {"centres": centres, "normals": _from_rays(self._by_normals, readings)}
        # Each eye also goes alone, as its model can be refitted or lost without the other's.
        for name, columns in (("right shift", shifts[:1]), ("left shift", shifts[1:]), ("both shifts", shifts)):
            # Shifts matter when the headset slips, and then vergence is too poor a prior for depth.
            inputs[name] = _Inputs(np.column_stack([centres.values, *columns]), centres.prior_mean * [1, 1, 0])
        return inputs

    def estimate(self, readings: Array) -> Estimate:
        inputs = self._inputs(readings)
        means, variances = zip(*(self._blend(inputs, output) for output in range(len(self.processes))))
        slopes = np.clip(np.column_stack(means[:2]), -WIDEST_SLOPE, WIDEST_SLOPE)
        slope_sd = np.sqrt(variances[0] + variances[1] + self._by_centres.discord(inputs["centres"].values) ** 2)
        if not self._by_centres.spans_depths:
            return self._by_centres.estimate_from(inputs["centres"].values)._replace(slopes=slopes, slope_sd=slope_sd)
        log_depth = np.clip(means[2], *self._by_centres.log_depth_limits)
        return Estimate(slopes, log_depth, slope_sd, np.sqrt(variances[2]))

    def _blend(self, inputs: Dict[str, _Inputs], output: int) -> Tuple[Array, Array]:
        processes = self.processes[output]
        predictions = np.array([process.predict(inputs[name].values) for name, process in processes.items()])
        means = predictions[:, 0] + [inputs[name].prior_mean[:, output] for name in processes]
        variances = predictions[:, 1]
        # The sets share most of their error, so plain inverse variances would give the poorer ones too much say.
        shares = variances**-2
        shares /= shares.sum(axis=0)
        mean = (shares * means).sum(axis=0)
        return mean, (shares * (variances + (means - mean) ** 2)).sum(axis=0)
