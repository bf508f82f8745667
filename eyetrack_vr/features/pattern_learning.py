"""Learns an unknown unit's pattern of glints from a few views. Glints move together, and false lights do not."""

from typing import List, NamedTuple, Sequence, Tuple

import numpy as np

from eyetrack_vr.arrays import Array, stack
from eyetrack_vr.features.pattern import GLINT_PER_PUPIL_MOTION, MISSING, View, best_match, near
from eyetrack_vr.features.types import LIKELY_CHANCE

# How far a glint strays from its place as the eye turns: a share of the pattern's radius, and at least so much.
STRAY_SHARE, LEAST_STRAY_MM = 0.055, 0.07
SLIP_SD_MM, LOG_SIZE_SD, TURN_SD_RAD = 1.0, 0.1, 0.07
MIN_VIEWS, MIN_SHARE_OF_VIEWS = 3, 0.2
SPLIT_SDS = 6.0  # two places this close that are never lit together are one glint's
LED_SHARE_OF_VIEWS, LED_CHANCE, LED_SHARE_OF_BEST = 0.3, 0.18, 0.5
MIN_LONE_VIEWS, MOST_PACE_ERROR, MOST_STRAY_MM = 5, 0.4, 0.3  # for a light that no others vouch for


class LearntPattern(NamedTuple):
    places: Array  # (lights,) complex, in upright pixels from their middle
    chances: Array  # (lights,) that each is an LED's glint and no ghost
    points: Array  # (views, lights) complex, NaN where it was not seen
    middles: Array  # (views,) complex, NaN where the pattern was not found

    def likely(self) -> Array:
        """Tells which lights are LEDs. Ghosts and streaks come and go, or look less like glints than their fellows."""
        seen = np.isfinite(self.points).mean(axis=0) >= LED_SHARE_OF_VIEWS
        likely: Array = seen & (self.chances > max(LED_CHANCE, LED_SHARE_OF_BEST * self.chances.max(initial=0)))
        return likely


def learn_pattern(views: Sequence[View], px_per_mm: float) -> LearntPattern:
    """Starts from the view with the most glints, and adds what the views around it show."""
    seed = max(views, key=lambda view: float((view.chances**2).sum()))
    anchor = seed.points.sum() / max(len(seed.points), 1)
    places, order = seed.points - anchor, np.argsort([abs(view.pupil - seed.pupil) for view in views])
    sd_px = stray_sd_px(places, px_per_mm)
    due = [anchor + GLINT_PER_PUPIL_MOTION * (view.pupil - seed.pupil) for view in views]
    for index in order:
        lights, middle, scale = _place(places, views[index], due[index], sd_px, px_per_mm)
        if np.isfinite(middle):
            places = np.append(places, (np.delete(views[index].points, lights[lights != MISSING]) - middle) / scale)
    for _ in range(3):
        lights, middles, scales = map(
            np.array, zip(*(_place(places, view, at, sd_px, px_per_mm) for view, at in zip(views, due)))
        )
        points = np.array([np.append(view.points, np.nan)[own] for view, own in zip(views, lights)], complex)
        kept = _well_supported(places, lights != MISSING, sd_px)
        points, lights = points[:, kept], lights[:, kept]
        places = np.array(
            [own[np.isfinite(own)].mean() for own in ((points - middles[:, None]) / scales[:, None]).T], complex
        )
    chances = np.array([np.append(view.chances, np.nan)[own] for view, own in zip(views, lights)])
    pupils, chances = np.array([view.pupil for view in views]), np.nanmean(chances, axis=0)
    # Three sure glints vouch for each other, even through a slip. With fewer, specks could pass for a pattern.
    kept = list(range(len(places)))
    if np.count_nonzero(chances > LIKELY_CHANCE) < 3:
        kept = [index for index in kept if _moves_as_a_glint(points[:, index], pupils, px_per_mm)]
    points, places = points[:, kept], places[kept]
    middle = places.sum() / max(len(places), 1)
    middles = np.where(np.isfinite(points).any(axis=1), middles + middle * scales, np.nan)
    return LearntPattern(places - middle, chances[kept], points, middles)


def stray_sd_px(places: Array, px_per_mm: float) -> float:
    return max(STRAY_SHARE * float(np.std(places)) if len(places) else 0.0, LEAST_STRAY_MM * px_per_mm)


def _place(places: Array, view: View, due: complex, sd_px: float, px_per_mm: float) -> Tuple[Array, complex, complex]:
    prior = near(due, SLIP_SD_MM * px_per_mm, 1, LOG_SIZE_SD, TURN_SD_RAD)
    match = best_match(places, view.points, view.chances, sd_px, prior)
    # One light alone could be any of several LEDs, unless the others are ghosts that come and go.
    if match is None or match.found < (2 if len(places) > 2 else 1) or match.log_odds < 0:
        return np.full(len(places), MISSING), complex(np.nan), 1
    return match.light_of_led, match.middle, match.scale


def _well_supported(places: Array, seen: Array, sd_px: float) -> List[int]:
    support = seen.sum(axis=0)
    kept: List[int] = []
    for index in np.argsort(-support, kind="stable").tolist():
        split = any(
            abs(places[index] - places[other]) < SPLIT_SDS * sd_px and (seen[:, index] & seen[:, other]).sum() < 2
            for other in kept
        )
        if support[index] >= max(MIN_VIEWS, MIN_SHARE_OF_VIEWS * len(seen)) and not split:
            kept.append(index)
    return kept


def _moves_as_a_glint(points: Array, pupils: Array, px_per_mm: float) -> bool:
    """Tells whether a light follows the pupil smoothly, at about half its pace. Glare and specks stand still."""
    seen = np.isfinite(points)
    terms = stack(pupils, pupils.conj(), 1.0)[seen]
    weights = np.linalg.lstsq(terms, points[seen], rcond=None)[0]
    stray_px = np.median(abs(terms.dot(weights) - points[seen]))
    follows = abs(weights[0] - GLINT_PER_PUPIL_MOTION) + abs(weights[1]) < MOST_PACE_ERROR
    return bool(seen.sum() >= MIN_LONE_VIEWS and follows and stray_px < MOST_STRAY_MM * px_per_mm)
