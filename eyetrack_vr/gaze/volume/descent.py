"""BFGS for a dozen unknowns. SciPy's L-BFGS-B calls LAPACK in a way that wakes its thread pool at every step."""

from typing import Callable, Tuple

import numpy as np

from eyetrack_vr.arrays import Array

MOST_STEPS, MOST_HALVINGS = 15, 12
LEAST_GAIN = 1e-3  # as a share of the value; a step that gains less is the last
SUFFICIENT_DECREASE = 1e-4  # Armijo's condition


def descend(cost: Callable[[Array], Tuple[float, Array]], start: Array, limits: Tuple[float, float]) -> Array:
    """Goes towards a minimum of `cost`, which returns a value and its gradient. Each unknown stays within `limits`."""
    point, (value, gradient), identity = start, cost(start), np.eye(len(start))
    inverse_hessian = identity / max(float(np.linalg.norm(gradient)), 1e-12)
    for number in range(MOST_STEPS):
        direction = -inverse_hessian @ gradient
        for halvings in range(MOST_HALVINGS):
            step = np.clip(point + direction / 2**halvings, *limits) - point
            new_value, new_gradient = cost(point + step)
            if new_value < value + SUFFICIENT_DECREASE * min(step @ gradient, 0):
                break
        else:
            break
        gain, change = (value - new_value) / max(abs(value), abs(new_value), 1), new_gradient - gradient
        point, value, gradient, curvature = point + step, new_value, new_gradient, step @ change
        if gain < LEAST_GAIN:
            break
        if curvature > 0:  # the BFGS update, after the first guess is scaled to the curvature that was met
            inverse_hessian = inverse_hessian if number else identity * curvature / (change @ change)
            shear = identity - np.outer(step, change) / curvature
            inverse_hessian = shear @ inverse_hessian @ shear.T + np.outer(step, step) / curvature
    return point
