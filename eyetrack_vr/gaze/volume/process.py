"""Gaussian-process regression with one length scale per input, a linear trend and heavy-tailed noise."""

from typing import Tuple

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from eyetrack_vr.algebra import product
from eyetrack_vr.arrays import Array, dot
from eyetrack_vr.gaze.volume.descent import descend
from eyetrack_vr.gaze.volume.robust import fit_polynomial

# Log-normal priors as (median, sd of the log), for standardised inputs and outputs.
_LENGTH_PRIOR = (5.0, 0.5)
_WIGGLE_PRIOR = (0.5, 1.5)
_NOISE_PRIOR = (0.07, 1.5)
_TREND_PRIOR = (1.0, 1.5)
_LARGEST_FACTOR = 16  # that numpy 1.19 finds on one thread: see test_thread_pools.py
_LOG_RANGE = (-6.0, 5.0)
_NOISE_DEGREES_OF_FREEDOM = 3.0
_GROSS_ERROR_MEDIANS = 4.5


def _kernel(squared_distances: Array) -> Tuple[Array, Array]:
    """Returns the rational quadratic kernel, equation 8 mixed over length scales, and -2 times its derivative."""
    squared = 1 / (1 + 3 * squared_distances)
    kernel = np.sqrt(squared)
    return kernel, 3 * squared * kernel


def invert(covariance: Array) -> Tuple[Array, float]:
    """Returns the inverse and the log determinant of a positive definite matrix."""
    root = _inverse_factor(covariance)
    return product(root.T, root), -2 * float(np.log(root.diagonal()).sum())


def _inverse_factor(covariance: Array) -> Array:
    """Inverts the Cholesky factor by halves, because LAPACK's inverse wakes its thread pool at any size."""
    if len(covariance) <= _LARGEST_FACTOR:
        inverse: Array = cv2.invert(np.linalg.cholesky(covariance).T.copy())[1].T
        return inverse
    half = len(covariance) // 2
    upper = _inverse_factor(covariance[:half, :half])
    across = product(covariance[half:, :half], upper.T)
    lower = _inverse_factor(covariance[half:, half:] - product(across, across.T))
    return np.block([[upper, np.zeros(across.T.shape)], [-product(lower, product(across, upper)), lower]])


class _Evidence:
    """Minus the log posterior of the log hyperparameters: the length scales, then wiggle, noise and trend."""

    def __init__(self, inputs: Array, outputs: Array, trend_inputs: int) -> None:
        self.outputs = outputs
        self.differences = ((inputs[:, None] - inputs) ** 2).reshape(-1, inputs.shape[1])
        self.products = product(inputs[:, :trend_inputs], inputs[:, :trend_inputs].T)
        priors = np.array([_LENGTH_PRIOR] * inputs.shape[1] + [_WIGGLE_PRIOR, _NOISE_PRIOR, _TREND_PRIOR])
        self.prior_mean, self.prior_sd = np.log(priors[:, 0]), priors[:, 1]
        # Start by doubting targets far from a plane, or the kernel would bend to pass through them.
        plane = fit_polynomial(inputs, outputs[:, None])
        gross = np.abs(outputs - plane(inputs)[:, 0]) / (_GROSS_ERROR_MEDIANS * plane.typical_error + 1e-9)
        self.noise_factors = np.clip(gross, 1, 100) ** 4

    def __call__(self, logs: Array) -> Tuple[float, Array]:
        rates, (wiggle, noise, trend) = np.exp(-2 * logs[:-3]), np.exp(2 * logs[-3:])
        kernel, slope = _kernel(product(self.differences, rates).reshape(self.products.shape))
        covariance = wiggle * kernel + trend * self.products + 1 + np.diag(noise * self.noise_factors)
        self.precision, log_determinant = invert(covariance)
        self.weights = product(self.precision, self.outputs)
        pull = self.precision - np.outer(self.weights, self.weights)
        strain = (logs - self.prior_mean) / self.prior_sd
        by_length = 0.5 * wiggle * rates * product(self.differences.T, (pull * slope).ravel())
        by_size = [
            wiggle * (pull * kernel).sum(),
            noise * pull.diagonal() @ self.noise_factors,
            trend * (pull * self.products).sum(),
        ]
        value = 0.5 * (self.outputs @ self.weights + log_determinant + strain @ strain)
        return float(value), np.append(by_length, by_size) + strain / self.prior_sd

    def reweigh(self, logs: Array) -> None:
        """Takes one step of expectation-maximisation for Student-t noise."""
        self(logs)
        noise = np.exp(2 * logs[-2])
        own = noise * self.noise_factors
        squared_errors = (own * self.weights) ** 2 + np.maximum(own - own**2 * self.precision.diagonal(), 0)
        self.noise_factors = (_NOISE_DEGREES_OF_FREEDOM + squared_errors / noise) / (_NOISE_DEGREES_OF_FREEDOM + 1)

    def maximise(self) -> Array:
        logs: Array = self.prior_mean
        for _ in range(2):
            logs = descend(self, logs, _LOG_RANGE)
            for _ in range(3):
                self.reweigh(logs)
        self(logs)
        return logs


class GaussianProcess:
    """Regression with one length scale for each input and a linear trend.

    Only the first `trend_inputs` columns have a trend: along the others, strange values raise the variance alone.
    """

    def __init__(self, inputs: Array, outputs: Array, trend_inputs: int) -> None:
        self._mean, self._scale = inputs.mean(axis=0), inputs.std(axis=0) + 1e-6
        self._output_mean, self._output_scale = outputs.mean(), outputs.std() + 1e-9
        standard = (inputs - self._mean) / self._scale
        evidence = _Evidence(standard, (outputs - self._output_mean) / self._output_scale, trend_inputs)
        logs = evidence.maximise()
        self._lengths, self._variances = np.exp(logs[:-3]), np.exp(2 * logs[-3:])
        self._known, self._known_trend = standard / self._lengths, standard[:, :trend_inputs]
        self._precision, self._weights = evidence.precision, evidence.weights
        self.leave_one_out_errors: Array = self._weights / self._precision.diagonal() * self._output_scale

    def predict(self, inputs: Array) -> Tuple[Array, Array]:
        """Means and variances."""
        wiggle, noise, trend = self._variances
        standard = (inputs - self._mean) / self._scale
        along = standard[:, : self._known_trend.shape[1]]
        kernel, _ = _kernel(cdist(standard / self._lengths, self._known, "sqeuclidean"))
        shared = wiggle * kernel + trend * np.einsum("ik,jk", along, self._known_trend) + 1
        unexplained = wiggle + trend * dot(along, along) + 1 - dot(product(shared, self._precision), shared)
        mean = product(shared, self._weights) * self._output_scale + self._output_mean
        return mean, (np.maximum(unexplained, 0) + noise) * self._output_scale**2
