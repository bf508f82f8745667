"""Recognises a known ring of LEDs among a frame's lights, at any roll or mirroring, and numbers its glints."""

import cmath
import math
from collections import deque
from typing import Deque, NamedTuple, Optional

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.features.pattern import (
    GLINT_PER_PUPIL_MOTION,
    MISSING,
    LogPrior,
    Match,
    as_complex,
    best_match,
    fit_similarity,
    near,
    nearest_lights,
)
from eyetrack_vr.features.types import LIKELY_CHANCE
from eyetrack_vr.optics.camera import Camera
from eyetrack_vr.optics.eye import Anatomy, resting_pose
from eyetrack_vr.optics.forward import image_eye, unit_circle
from eyetrack_vr.optics.rig import Rig

# Shares of the ring's radius by which a glint strays from the design's pattern, and from the unit's once it is learnt.
DESIGN_SD, LEARNT_SD = 0.085, 0.055
LEARNING_FRAMES, LEAST_LEARNING_RATE = 8, 0.02
RADIUS_PER_IRIS, LOG_RADIUS_SD = 0.23, 0.25
FROM_PUPIL_SD_PER_IRIS = 0.2
# The add-ons sit upright or upside down. Other rolls, and mirroring, have to earn their place.
ROLL_SD_RAD, OTHER_ROLL_LOG_ODDS, MIRRORED_LOG_ODDS = 0.17, -3.5, -1.5
MOST_UP_LOG_ODDS = 1.0  # the network learns it from renders, so one glint more outweighs it
LEAST_LOG_ODDS, LEAST_TOTAL_CHANCE = 8.5, 1.4  # of a match, and the sum of its lights' chances
ON_RING, BESIDE_GLINT = 0.17, 0.3  # shares of the radius
ASTRAY_GLINT = 0.5  # so near an LED that has no glint, a light may be that LED's
RING_POINTS = 48
LEAST_RADIUS_RAD = 0.02  # for the pattern of one or two LEDs
DOUBTFUL_CHANCE = 0.2  # a light under it gets a number only if it is very near its place
VOTES, FIRST_VOTES, SAME_ROLL_RAD = 9, 3, 0.4
FRAMES_PER_SEARCH, FRAMES_PER_SEARCH_IN_DOUBT = 20, 4  # of frames in which the lights changed


class EyeLandmarks(NamedTuple):
    """In upright pixels."""

    pupil: complex
    iris_px: float
    up: complex  # towards the brow, and the longer the surer


class Orientation(NamedTuple):
    mirrored: bool
    roll: complex  # of unit length; 0 where the lights are not this ring's
    whole: bool = False  # as many lights were seen as the ring has LEDs


class DesignPattern(NamedTuple):
    """The glints of a typical eye that looks ahead, from their middle, in units of their radius."""

    glints: Array
    ring: Array  # where the glints of further LEDs on the same ring would be
    radius_rad: float  # so in pixels at a focal length of 1

    def mirrored(self) -> "DesignPattern":
        return self._replace(glints=self.glints.conj(), ring=self.ring.conj())

    def ring_radii(self, places: Array) -> Array:
        """Returns how far out each place is: 1 on the ring, and 0 in its middle."""
        spokes, ring_spokes = places - self.ring.mean(), self.ring - self.ring.mean()
        radii: Array = abs(spokes / ring_spokes[abs(np.angle(spokes[:, None] / ring_spokes)).argmin(axis=1)])
        return radii

    def other_leds(self, places: Array, light_of_led: Array) -> Array:
        """Picks those of some unexplained lights that lie on the ring. Ghosts and streaks lie outside it."""
        on_ring = abs(places[:, None] - self.ring).min(axis=1) < ON_RING
        reach = np.where(light_of_led == MISSING, ASTRAY_GLINT, BESIDE_GLINT)
        others: Array = places[on_ring & (abs(places[:, None] - self.glints) > reach).all(axis=1)]
        return others


def design_pattern(rig: Rig) -> DesignPattern:
    leds = max(len(rig.leds_mm), 1)
    ring_mm = unit_circle(RING_POINTS) * np.linalg.norm(rig.leds_mm[:, :2], axis=1).sum() / leds
    all_leds = rig._replace(leds_mm=np.vstack([ring_mm, rig.leds_mm]))
    points = as_complex(
        image_eye(all_leds, Camera((1, 1), 1.0), Anatomy(), resting_pose(rig.typical_cornea_centre_mm)).glints_px
    )
    points -= points[RING_POINTS:].sum() / leds
    radius_rad = max(float(np.sqrt((abs(points[RING_POINTS:]) ** 2).sum() / leds)), LEAST_RADIUS_RAD)
    return DesignPattern(points[RING_POINTS:] / radius_rad, points[:RING_POINTS] / radius_rad, radius_rad)


class KnownRing:
    """For one camera's stream. It keeps checking, so that it notices another unit."""

    def __init__(self, rig: Rig) -> None:
        self._design, self.leds = design_pattern(rig), len(rig.leds_mm)
        self._design_up = complex(*rig.up_in_image(rig.typical_cornea_centre_mm))
        self._last: Optional[Match] = None
        self.forget()

    def forget(self) -> None:
        self._votes: Deque[Orientation] = deque(maxlen=VOTES)
        self._since_search, self._in_doubt, self._other_leds = 0, False, np.zeros(0, complex)
        self._agreeing_votes = 1  # in a row, after the first ones: each makes the next search wait longer
        self._adopt(Orientation(False, 0j))

    @property
    def looks_swapped(self) -> bool:
        """The other eye's camera shows the ring's mirror image, upright or upside down."""
        return self._orientation.mirrored and _is_usual_roll(self._orientation.roll)

    @property
    def is_settled(self) -> bool:
        """Whether more searches would be unlikely to change the numbers."""
        return not self._in_doubt and not 0 < len(self._votes) < FIRST_VOTES

    def name(self, points: Array, chances: Array, eye: EyeLandmarks) -> Array:
        """Returns the index of each LED's light, or MISSING."""
        chances = chances * np.minimum(chances / DOUBTFUL_CHANCE, 1) ** 4
        self._since_search += 1
        wait = FRAMES_PER_SEARCH_IN_DOUBT if self._in_doubt else FRAMES_PER_SEARCH * self._agreeing_votes
        if len(points) >= 3 and (len(self._votes) < FIRST_VOTES or self._since_search >= wait):
            self._vote(points, chances, eye)
        match = self._follow(points, chances, eye) if self._orientation.roll and len(points) >= 2 else None
        if match is None or match.found < 2 or (match.found == 2 and self._last is None):
            self._in_doubt = bool(self._orientation.roll)
            return np.full(self.leds, MISSING)
        explained = np.count_nonzero(chances[match.light_of_led[match.light_of_led != MISSING]] > LIKELY_CHANCE)
        self._in_doubt = match.found < self.leds and bool(np.count_nonzero(chances > LIKELY_CHANCE) > explained)
        if match.found >= 3:
            self._last, self._last_pupil = match, eye.pupil
            self._learn(match, points)
        return match.light_of_led

    def _adopt(self, orientation: Orientation) -> None:
        self._orientation, self._frames, self._last_pupil = orientation, 0, 0j
        self._unlearnt = (self._design.mirrored() if orientation.mirrored else self._design).glints
        self._pattern = self._unlearnt.copy()
        self._last = None

    def _vote(self, points: Array, chances: Array, eye: EyeLandmarks) -> None:
        self._since_search = 0
        found = self._search(points, chances, eye)
        agrees = (
            found is not None and found.whole and _alike(found, self._orientation) and len(self._votes) >= FIRST_VOTES
        )
        self._agreeing_votes = min(self._agreeing_votes + 1, VOTES) if agrees else 1
        # Part of the ring fits it in several ways, and so cannot outvote a sight of all of it.
        if found is not None and (found.whole or not any(vote.whole for vote in self._votes)):
            self._votes.append(found)
            support = [self._support(one) for one in self._votes]
            if max(support) > self._support(self._orientation):
                self._adopt(self._votes[support.index(max(support))])

    def _support(self, orientation: Orientation) -> int:
        return sum(1 + vote.whole for vote in self._votes if _alike(orientation, vote))

    def _search(self, points: Array, chances: Array, eye: EyeLandmarks) -> Optional[Orientation]:
        """None where the frame says too little."""
        plain, mirrored = (self._match_design(points, chances, eye, mirror) for mirror in (False, True))
        match = mirrored if mirrored and (not plain or mirrored.log_odds > plain.log_odds) else plain
        likely = chances > LIKELY_CHANCE
        matched = match.light_of_led[match.light_of_led != MISSING] if match else np.zeros(0, int)
        if (
            match is None
            or len(matched) < 3
            or match.log_odds < LEAST_LOG_ODDS
            or chances[matched].sum() < LEAST_TOTAL_CHANCE
        ):
            return Orientation(False, 0j, True) if np.count_nonzero(likely) >= self.leds else None
        likely[matched], whole = False, len(matched) == self.leds
        design = self._design.mirrored() if match is mirrored else self._design
        others = design.other_leds((points[likely] - match.middle) / match.scale, match.light_of_led)
        before, self._other_leds = self._other_leds, others
        # A false light may fall on the ring once, but an LED that the design lacks is there every time.
        if len(others) > match.found - 3 or (abs(others[:, None] - before) < ON_RING).any():
            return Orientation(False, 0j, whole)
        # A few lights fit almost any ring at some roll or mirroring, so the less usual it is, the more it takes.
        if len(matched) < (self.leds if not _is_usual_roll(match.scale) else 4 if match is mirrored else 3):
            return None
        found = Orientation(match is mirrored, match.scale / abs(match.scale), whole)
        if self._frames and _alike(found, self._orientation) and self._contradicts(match, points):
            self._frames, self._pattern = 0, self._unlearnt.copy()
        return found

    def _contradicts(self, match: Match, points: Array) -> bool:
        """Tells whether the learnt pattern has no place for a glint that the design finds: it is another unit's."""
        seen = match.light_of_led != MISSING
        glints = points[match.light_of_led]
        middle, scale = fit_similarity(self._pattern, glints, seen.astype(float))
        return bool(abs((glints - middle) / scale - self._pattern)[seen].max() > 2 * LEARNT_SD)

    def _match_design(self, points: Array, chances: Array, eye: EyeLandmarks, mirrored: bool) -> Optional[Match]:
        pattern, up = self._design.glints, self._design_up
        pattern, up = (pattern.conj(), up.conjugate()) if mirrored else (pattern, up)
        sureness = min(abs(eye.up) / 2, MOST_UP_LOG_ODDS)

        def log_prior(middles: Array, scales: Array) -> Array:
            roll_rad = np.angle(scales)
            off_axis_rad = np.minimum(abs(roll_rad), np.pi - abs(roll_rad))
            odds: Array = _anywhere(eye, 1, np.inf)(middles, scales) + MIRRORED_LOG_ODDS * mirrored
            odds += np.maximum(-0.5 * (off_axis_rad / ROLL_SD_RAD) ** 2, OTHER_ROLL_LOG_ODDS)
            odds += sureness * (np.cos(roll_rad + cmath.phase(up) - cmath.phase(eye.up)) - 1)
            return odds

        return best_match(pattern, points, chances, DESIGN_SD, log_prior)

    def _follow(self, points: Array, chances: Array, eye: EyeLandmarks) -> Optional[Match]:
        last, sd = self._last, DESIGN_SD if self._frames < LEARNING_FRAMES else LEARNT_SD
        if last is None:
            return best_match(self._pattern, points, chances, sd, _anywhere(eye, self._orientation.roll, 0.15))
        middle = last.middle + GLINT_PER_PUPIL_MOTION * (eye.pupil - self._last_pupil)
        lights, odds = nearest_lights(
            middle + last.scale * self._pattern, points, chances, np.array(sd * abs(last.scale))
        )
        if np.count_nonzero(odds) >= max(last.found, self.leds - 1):
            middles, scales = fit_similarity(self._pattern, points[lights], odds)
            return Match(complex(middles), complex(scales), lights, 0.0)
        sd = sd if not self._in_doubt else DESIGN_SD  # the next wearer may have another unit
        return best_match(self._pattern, points, chances, sd, near(middle, 0.15 * eye.iris_px, last.scale, 0.15, 0.1))

    def _learn(self, match: Match, points: Array) -> None:
        self._frames += 1
        seen = match.light_of_led != MISSING
        misses = (points[match.light_of_led] - match.middle) / match.scale - self._pattern
        # An LED that is not found drifts back to the design, in case a false light had led it astray.
        self._pattern += np.where(seen, misses, self._unlearnt - self._pattern) * max(
            0.5 / self._frames, LEAST_LEARNING_RATE
        )


def _anywhere(eye: EyeLandmarks, roll: complex, roll_sd_rad: float) -> LogPrior:
    radius = RADIUS_PER_IRIS * eye.iris_px * roll
    return near(eye.pupil, FROM_PUPIL_SD_PER_IRIS * eye.iris_px, radius, LOG_RADIUS_SD, roll_sd_rad)


def _is_usual_roll(roll: complex) -> bool:
    return abs(roll.real) > abs(roll) * math.cos(2 * ROLL_SD_RAD)


def _alike(one: Orientation, other: Orientation) -> bool:
    return one.mirrored == other.mirrored and abs(one.roll - other.roll) < SAME_ROLL_RAD
