"""Matches unnamed lights to a pattern of LEDs. Points are complex, so that one product turns and scales them."""

from functools import lru_cache
from typing import Callable, NamedTuple, Optional, Tuple

import numpy as np

from eyetrack_vr.arrays import Array

MATCH_LOG_ODDS = 4.5  # of a sure light exactly where an LED is due; it counts out to three standard deviations
LEAST_LOG_PRIOR = -9.0
MAX_PLACEMENTS = 150
MISSING = -1
GLINT_PER_PUPIL_MOTION = 0.5  # the cornea's centre is half as far from the centre of rotation
_NO_LIGHT = np.full((1, 3), np.nan)

LogPrior = Callable[[Array, Array], Array]  # of placements, from their middles and scales


class View(NamedTuple):
    """One sight of an eye, in upright pixels."""

    pupil: complex
    points: Array  # of its lights
    chances: Array  # that each is a glint


class Match(NamedTuple):
    """An LED is due at `middle + scale * pattern[led]`."""

    middle: complex
    scale: complex
    light_of_led: Array  # an index, or MISSING
    log_odds: float

    @property
    def found(self) -> int:
        return int(np.count_nonzero(self.light_of_led != MISSING))


def as_complex(points: Array) -> Array:
    numbers: Array = points[..., 0] + 1j * points[..., 1]
    return numbers


def named(lights: Array, light_of_led: Array) -> Array:
    """The (leds, 2) positions of the matched rows of `lights`, NaN where an LED has none."""
    glints: Array = np.concatenate([lights, _NO_LIGHT]).take(light_of_led, 0)[:, :2]
    return glints


def nearest_lights(due: Array, points: Array, chances: Array, sd: Array) -> Tuple[Array, Array]:
    """For each of (..., leds) places, its light's index and log odds. No light serves two LEDs."""
    gaps = due[..., None] - points
    odds = MATCH_LOG_ODDS + np.log(chances) - (gaps.real**2 + gaps.imag**2) / (2 * sd[..., None, None] ** 2)
    odds *= odds == odds.max(axis=-2, keepdims=True)
    best = odds.max(axis=-1)
    return np.where(best > 0, odds.argmax(axis=-1), MISSING), np.maximum(best, 0)


def fit_similarity(pattern: Array, points: Array, weights: Array) -> Tuple[Array, Array]:
    """Least-squares middles and scales along the last axis. One point alone gives a scale of 1."""
    shares = weights / (weights.sum(axis=-1, keepdims=True) + 1e-12)
    mean = (shares * pattern).sum(axis=-1)
    spokes = pattern - mean[..., None]
    weighted = shares * spokes.conj()
    mean_point = (shares * points).sum(axis=-1)
    scales = ((weighted * (points - mean_point[..., None])).sum(axis=-1) + 1e-9) / (
        (weighted * spokes).sum(axis=-1) + 1e-9
    )
    return mean_point - scales * mean, scales


def best_match(pattern: Array, points: Array, chances: Array, sd: float, log_prior: LogPrior) -> Optional[Match]:
    """Tries each pair of lights as each pair of LEDs, and each light as each LED at a scale of 1.

    `sd` is how far a true glint strays from the pattern, in the pattern's units.
    """
    if not (len(pattern) and len(points)):
        return None
    (first_led, second_led), (first, second) = _pairs(len(pattern)), _pairs(len(points))
    first, second = np.concatenate([first, second]), np.concatenate([second, first])
    scales = (points[second] - points[first]) / (pattern[second_led] - pattern[first_led] + 1e-9)[:, None]
    singles = (points - pattern[:, None]).ravel()
    middles = np.concatenate([(points[first] - scales * pattern[first_led, None]).ravel(), singles])
    scales = np.concatenate([scales.ravel() + 1e-9, np.ones(len(singles))])
    priors = log_prior(middles, scales)
    likely = np.argsort(-priors)[: min(np.count_nonzero(priors > LEAST_LOG_PRIOR), MAX_PLACEMENTS)]
    if not len(likely):
        return None
    middles, scales = middles[likely], scales[likely]
    lights, odds = nearest_lights(middles[:, None] + scales[:, None] * pattern, points, chances, 1.3 * sd * abs(scales))
    middles, scales = fit_similarity(pattern, points[lights], odds)
    lights, odds = nearest_lights(middles[:, None] + scales[:, None] * pattern, points, chances, sd * abs(scales))
    totals = odds.sum(axis=1) + log_prior(middles, scales)
    best = int(totals.argmax())
    return Match(complex(middles[best]), complex(scales[best]), lights[best], float(totals[best]))


def near(middle: complex, middle_sd: float, scale: complex, size_sd: float, turn_sd_rad: float) -> LogPrior:
    """A Gaussian prior around one placement. `size_sd` is that of a logarithm."""

    def log_prior(middles: Array, scales: Array) -> Array:
        change = np.log(scales / scale)
        squares = (abs(middles - middle) / middle_sd) ** 2 + (change.real / size_sd) ** 2
        odds: Array = -0.5 * (squares + (change.imag / turn_sd_rad) ** 2)
        return odds

    return log_prior


@lru_cache(maxsize=None)
def _pairs(count: int) -> Tuple[Array, Array]:
    first, second = np.triu_indices(count, 1)
    return first, second
