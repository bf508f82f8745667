"""Turns the network's LED maps into glints: the network proposes, and the ring's geometry confirms or corrects."""

import cmath
from typing import Dict, NamedTuple, Optional, Tuple

from eyetrack_vr.features.constellation import NOMINAL_TOLERANCE, Constellation, Glints, Placement
from eyetrack_vr.features.sighting import Sighting
from eyetrack_vr.features.spots import Spot, find_spot, has_tail, unmerge

BEYOND_DOUBT, WORTH_LEARNING = 0.95, 0.7
SURE, ALONE_SURE, POSSIBLE = 0.4, 0.8, 0.2  # chances: with others, with too few to check, and where the others point
PLAIN_RISE, PLAIN_CHANCE = 40, 0.9  # either makes a glint plain to see
RING_PER_IRIS = (0.09, 0.42)
MAX_TURN_RAD = 0.6
MERGED_SPREAD, FAINT_RISE = 1.2, 0.2  # against the frame's other glints
SEARCH_PX = 1.7  # around the network's guess, in its pixels
PERIPHERY_PER_IRIS = 0.27  # from the pupil's centre; only beyond this can a reflection have left the cornea
MOST_VOTES, UNMOVED_PX, HELD_CHANCE = 3, 0.4, 0.6


class Held(NamedTuple):
    """A glint of the frame before."""

    at_px: complex
    votes: int  # frames for which it may overrule the network


class GlintFinder:
    """For one frame. Glints are x + iy in raw pixels of the frame; `signs` turn such points upright."""

    def __init__(self, sighting: Sighting, constellation: Constellation, signs: Tuple[int, int]) -> None:
        self._sighting, self._constellation, self._signs = sighting, constellation, signs
        self._chances = [chance for chance, _, _ in sighting.glints]
        self._guesses = [complex(x_px, y_px) for _, x_px, y_px in sighting.glints]
        self._spots: Dict[int, Spot] = {}
        self._corner_px = complex(*sighting.window[:2])

    def find(self, before: Dict[int, Held]) -> Dict[int, Held]:
        """Give it what it returned for the frame before."""
        votes = {led: self._vote(led, held) for led, held in before.items()}
        return {led: Held(at_px, votes.get(led, 0)) for led, at_px in self._identify().items()}

    def _vote(self, led: int, held: Held) -> int:
        """A glint that has not moved outranks a new light nearby, until the network insists."""
        at_px, zoom = held.at_px - self._corner_px, self._sighting.zoom
        if self._chances[led] > SURE and abs(self._guesses[led] - at_px) < SEARCH_PX * zoom:
            return min(held.votes + 1, MOST_VOTES)
        spot = self._spot_near(at_px, UNMOVED_PX * zoom) if held.votes else None
        if not spot or abs(spot.centre_px - at_px) > UNMOVED_PX * zoom:
            return 0
        self._guesses[led], self._chances[led] = at_px, HELD_CHANCE
        return held.votes - 1

    def _identify(self) -> Glints:
        for led in sorted(self._constellation.leds, key=lambda led: -self._chances[led]):
            if self._chances[led] > SURE:
                self._take(led, self._spot_near(self._guesses[led], SEARCH_PX * self._sighting.zoom))
        # Where the LEDs do not show at all, the network still half expects them, and the iris's pattern obliges.
        if sum(spot.rise > PLAIN_RISE or self._chances[led] > PLAIN_CHANCE for led, spot in self._spots.items()) < 2:
            self._spots = {led: spot for led, spot in self._spots.items() if spot.rise > PLAIN_RISE}
        proposed = {led: self._upright(spot.centre_px) for led, spot in self._spots.items()}
        placement = self._place(proposed) if len(proposed) >= 2 else None
        agreeing = self._constellation.agreeing(placement, proposed) if placement else {}
        if placement:
            for led in self._constellation.leds:
                if led not in agreeing:
                    self._correct(led, placement)
        self._teach(proposed, placement if len(agreeing) >= 3 else None)
        if not placement or len(self._spots) < 3:
            sure = {led: spot for led, spot in self._spots.items() if self._chances[led] > ALONE_SURE}
            self._spots = sure if placement or len(proposed) == 1 else {}
        glints = {led: self._corner_px + at for led, at in self._centres(placement).items()} if self._spots else {}
        if len(glints) >= 3:
            self._constellation.last = self._constellation.place({led: self._turned(at) for led, at in glints.items()})
        return glints

    def _place(self, proposed: Glints) -> Optional[Placement]:
        placement = self._constellation.place(proposed)
        if len(self._constellation.agreeing(placement, proposed)) == len(proposed) and self._plausible(placement):
            return placement
        return self._constellation.consensus(proposed, self._merit)

    def _teach(self, proposed: Glints, placement: Optional[Placement]) -> None:
        """From the proposals, and also where they fit no placement, so that a wrong pattern cannot confirm itself."""
        likely = {led: at for led, at in proposed.items() if self._chances[led] > WORTH_LEARNING}
        if len(likely) < 3:
            return
        if placement is None:
            placement = self._constellation.place(likely)
            worst_px = max(abs(at - self._constellation.expected(placement, led)) for led, at in likely.items())
            if worst_px > NOMINAL_TOLERANCE * abs(placement.scale) or not self._plausible(placement):
                return
        self._constellation.learn(placement, likely)

    def _plausible(self, placement: Placement) -> bool:
        sized = RING_PER_IRIS[0] < abs(placement.scale) / self._sighting.iris_px < RING_PER_IRIS[1]
        return sized and abs(cmath.phase(placement.scale)) < MAX_TURN_RAD

    def _merit(self, placement: Placement, agreeing: Glints) -> float:
        """Glints that agree closely count the most, and then any light where another is due."""
        if not self._plausible(placement):
            return 0.0
        merit, pixels = 0.0, self._sighting.pixels
        lit = sorted(spot.peak - 0.6 * spot.rise for spot in self._spots.values())[len(self._spots) // 2]
        for led in self._constellation.leds:
            due = self._constellation.expected(placement, led)
            if led in agreeing:
                miss = abs(agreeing[led] - due) / self._constellation.tolerance_px(placement, led)
                merit += 0.7 + 0.3 * self._chances[led] - 0.5 * miss**2
            else:
                due = self._in_window(due)
                row, column = round(due.imag), round(due.real)
                merit += 0.8 * bool(
                    pixels[max(row - 1, 0) : max(row + 2, 0), max(column - 1, 0) : max(column + 2, 0)].max(initial=0)
                    > lit
                )
        return merit

    def _correct(self, led: int, placement: Placement) -> None:
        """Look where the other glints say that this one is."""
        due = self._in_window(self._constellation.expected(placement, led))
        tolerance_px, proposal = self._constellation.tolerance_px(placement, led), self._spots.pop(led, None)
        if proposal or self._sighting.glint_near(led, due.real, due.imag)[0] > POSSIBLE:
            spot = self._spot_near(due, 0.7 * tolerance_px)
            if spot and abs(spot.centre_px - due) < tolerance_px + 2 * spot.spread_px:
                self._take(led, spot)
                self._guesses[led] = due
        # At the cornea's edge the pattern stretches, so a near miss with no rival stands.
        if (
            led not in self._spots
            and proposal
            and abs(proposal.centre_px - due) < NOMINAL_TOLERANCE * abs(placement.scale)
        ):
            self._take(led, proposal)

    def _centres(self, placement: Optional[Placement]) -> Glints:
        sighting, count = self._sighting, len(self._spots)
        widest_px = MERGED_SPREAD * sorted(spot.spread_px for spot in self._spots.values())[(count - 1) // 2] + 0.15
        faintest = FAINT_RISE * sorted(spot.rise for spot in self._spots.values())[count // 2]
        whole = {led: self._upright(spot.centre_px) for led, spot in self._spots.items() if spot.spread_px < widest_px}
        glints = {}
        for led, spot in self._spots.items():
            if self._chances[led] < BEYOND_DOUBT and (spot.rise < faintest or self._off_cornea(spot, widest_px)):
                continue
            if led in whole:
                glints[led] = spot.centre_px
                continue
            guess = self._guesses[led]
            if placement and len(whole) >= 2 and self._constellation.learnt(led):
                guess = self._in_window(self._constellation.expected(self._constellation.place(whole), led))
            glints[led] = unmerge(sighting.pixels, spot, guess, sighting.zoom, widest_px)
        return glints

    def _off_cornea(self, spot: Spot, widest_px: float) -> bool:
        sighting = self._sighting
        outwards, (xx, xy, yy) = spot.centre_px - complex(sighting.x_px, sighting.y_px), sighting.shape_px
        # The pupil's shape says how the eye is foreshortened.
        stretch = complex(xx - yy, 2 * xy) / (xx + yy)
        frontal_px = abs(outwards - stretch * outwards.conjugate()) / (1 - abs(stretch))
        peripheral = frontal_px > PERIPHERY_PER_IRIS * sighting.iris_px
        return peripheral and has_tail(sighting.pixels, spot, outwards, sighting.iris_px, widest_px)

    def _spot_near(self, guess: complex, within_px: float) -> Optional[Spot]:
        return find_spot(self._sighting.pixels, guess, within_px, self._sighting.zoom)

    def _take(self, led: int, spot: Optional[Spot]) -> None:
        if spot and all(abs(spot.centre_px - other.centre_px) > 0.5 for other in self._spots.values()):
            self._spots[led] = spot

    def _upright(self, point_in_window: complex) -> complex:
        return self._turned(self._corner_px + point_in_window)

    def _in_window(self, upright_point: complex) -> complex:
        return self._turned(upright_point) - self._corner_px

    def _turned(self, point: complex) -> complex:
        return complex(point.real * self._signs[0], point.imag * self._signs[1])
