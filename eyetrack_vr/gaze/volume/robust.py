"""Least squares that shrugs off targets at which the wearer did not look."""

from typing import NamedTuple

import numpy as np

from eyetrack_vr.algebra import solve
from eyetrack_vr.arrays import Array

REWEIGHTINGS = 8
_QUADRATIC_RIDGE = 1.0
SD_PER_MEDIAN_DEVIATION = 1.48
RMS_PER_MEDIAN_LENGTH = 1.2  # of a round normal error in two dimensions
_HALF_WEIGHT_MEDIANS = 2.5


def cauchy_weights(errors: Array) -> Array:
    weights: Array = 1 / (1 + (errors / (_HALF_WEIGHT_MEDIANS * np.median(errors) + 1e-12)) ** 2)
    return weights


def _terms(standard: Array, quadratic: bool) -> Array:
    terms = [np.ones((len(standard), 1)), standard]
    if quadratic:
        terms += [standard[:, i:] * standard[:, i : i + 1] for i in range(standard.shape[1])]
    return np.concatenate(terms, axis=1)


class Polynomial(NamedTuple):
    """A map from (n, inputs) to (n, outputs)."""

    mean: Array
    scale: Array
    quadratic: bool
    coefficients: Array
    errors: Array  # lengths of the leave-one-out residuals

    @property
    def typical_error(self) -> float:
        return float(np.median(self.errors))

    def __call__(self, inputs: Array) -> Array:
        outputs: Array = _terms((inputs - self.mean) / self.scale, self.quadratic) @ self.coefficients
        return outputs


def fit_polynomial(inputs: Array, outputs: Array, *, quadratic: bool = False) -> Polynomial:
    mean, scale = inputs.mean(axis=0), inputs.std(axis=0) + 1e-6
    terms = _terms((inputs - mean) / scale, quadratic)
    # Targets on one circle leave a quadratic term open, so those terms are held back more.
    ridge = np.diag(np.where(np.arange(terms.shape[1]) > len(mean), _QUADRATIC_RIDGE, 1e-6))
    weights = np.ones(len(inputs))
    for _ in range(REWEIGHTINGS):
        weighted = terms.T * weights
        solver = solve(weighted @ terms + ridge, weighted)
        coefficients = solver @ outputs
        leverage = np.einsum("ij,ji->i", terms, solver)
        errors = np.linalg.norm(outputs - terms @ coefficients, axis=1) / np.maximum(1 - leverage, 1e-3)
        weights = cauchy_weights(errors)
    return Polynomial(mean, scale, quadratic, coefficients, errors)
