"""Turns the network's LED maps into glints, confirming each identity by the geometry of the ring."""

import cmath
from typing import Dict, Tuple

from eyetrack_vr.features.constellation import Constellation
from eyetrack_vr.features.sighting import Sighting
from eyetrack_vr.features.spots import Spot, find_spot

SURE, ALONE_SURE, POSSIBLE = 0.5, 0.8, 0.2  # chances: with others, with too few to check, and where the others point
MAX_MISFIT, MAX_MISFIT_IF_UNSURE = 0.33, 0.25  # shares of the ring's radius
RING_PER_IRIS = (0.09, 0.42)
MAX_TURN_RAD = 0.6
MERGED_SPREAD, FAINT_RISE = 1.35, 0.25  # against the frame's other glints
CORE_SHARES = (0.45, 0.85)


def find_glints(sighting: Sighting, constellation: Constellation, signs: Tuple[int, int]) -> Dict[int, complex]:
    """LED to position in the window, as x + iy. `signs` turn the window upright."""

    def turned(point: complex) -> complex:
        return complex(point.real * signs[0], point.imag * signs[1])

    guesses = dict(enumerate(sighting.glints))
    spots: Dict[int, Spot] = {}

    def look(led: int, needed_chance: float) -> None:
        chance, x_px, y_px = guesses[led]
        spot = find_spot(sighting.pixels, x_px, y_px, sighting.zoom) if chance > needed_chance else None
        if spot and all(abs(spot.centre_px - other.centre_px) > sighting.zoom for other in spots.values()):
            spots[led] = spot

    for led in sorted(guesses, key=lambda led: -guesses[led][0]):
        look(led, SURE)
    while len(spots) >= 2:
        upright = {led: turned(spot.centre_px) for led, spot in spots.items()}
        middle, scale = constellation.fit(upright)
        misfits = {led: abs(middle + scale * constellation.pattern[led] - at) for led, at in upright.items()}
        plausible = RING_PER_IRIS[0] < abs(scale) / sighting.iris_px < RING_PER_IRIS[1]
        if plausible and abs(cmath.phase(scale)) < MAX_TURN_RAD and max(misfits.values()) < MAX_MISFIT * abs(scale):
            break
        del spots[max(spots, key=lambda led: (misfits[led] + 0.1) * (1.05 - guesses[led][0]))]
    if len(spots) < 3:
        return {led: spot.centre_px for led, spot in spots.items() if guesses[led][0] > ALONE_SURE}

    for led in guesses.keys() - spots.keys():
        expected = turned(middle + scale * constellation.pattern[led])
        guesses[led] = sighting.glint_near(led, expected.real, expected.imag)
        look(led, POSSIBLE)
        if led in spots and abs(spots[led].centre_px - expected) > MAX_MISFIT_IF_UNSURE * abs(scale):
            del spots[led]
    usual_spread_px = sorted(spot.spread_px for spot in spots.values())[(len(spots) - 1) // 2 - (len(spots) > 4)]
    usual_rise = sorted(spot.rise for spot in spots.values())[len(spots) // 2]
    return {
        led: _unmerged(sighting, spot, guesses[led], MERGED_SPREAD * usual_spread_px + 0.15)
        for led, spot in spots.items()
        if spot.rise > FAINT_RISE * usual_rise
    }


def _unmerged(sighting: Sighting, spot: Spot, guess: Tuple[float, float, float], widest_px: float) -> complex:
    """A spot much wider than its fellows has run into something. Its bright core may still stand alone."""
    if spot.spread_px < widest_px:
        return spot.centre_px
    _, x_px, y_px = guess
    for share in CORE_SHARES:
        core = find_spot(sighting.pixels, x_px, y_px, sighting.zoom, share)
        if core and (core.spread_px < widest_px or abs(core.centre_px - complex(x_px, y_px)) < 0.3 * sighting.zoom):
            return core.centre_px
    return complex(x_px, y_px)
