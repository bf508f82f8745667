"""Glint centres, on discs whose centres are known."""

import cmath

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eyetrack_vr.features.spots import find_spot, has_tail, unmerge

PLACES = np.arange(80) + 1j * np.arange(80)[:, None]
ZOOM, IRIS_PX, RADIUS_PX = 3.0, 168.0, 3.0
centres = st.builds(complex, st.floats(39, 41), st.floats(39, 41))
directions = st.floats(0, 2 * np.pi).map(lambda angle_rad: cmath.exp(1j * angle_rad))


def frame(*centres_px, background=50, peak=255):
    cover = np.max([np.clip(RADIUS_PX + 0.5 - np.abs(PLACES - centre), 0, 1) for centre in centres_px], axis=0)
    return np.rint(background + (peak - background) * cover).astype(np.uint8)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(centres, directions, st.floats(2.0, 3.0))
def test_a_glint_is_told_from_a_ghost_that_touches_it(centre_px, direction, radii_apart):
    pixels = frame(centre_px, centre_px + direction * radii_apart * RADIUS_PX)
    spot = find_spot(pixels, centre_px + direction, 5.0, ZOOM)
    assert abs(spot.centre_px - centre_px) < 0.5


@settings(max_examples=60, derandomize=True, deadline=None)
@given(centres, directions, st.floats(0, 0.6))
def test_a_long_glint_keeps_its_middle(centre_px, direction, radii_each_way):
    pixels = frame(*(centre_px + direction * RADIUS_PX * radii_each_way * np.linspace(-1, 1, 7)))
    spot = find_spot(pixels, centre_px + 2 * direction, 5.0, ZOOM)
    assert abs(spot.centre_px - centre_px) < 0.15


@pytest.mark.parametrize("direction", [1, 1j, cmath.exp(2.4j)])
def test_a_streak_is_a_tail_and_a_bright_sclera_is_none(direction):
    centre_px = 40 + 40j
    sclera = np.where(((PLACES - centre_px) / direction).real > 7, 130, 50)
    faint = frame(centre_px, background=sclera, peak=140)
    streak = frame(centre_px, *(centre_px + direction * np.arange(9, 22, 2)), background=sclera)
    for pixels, expected in ((faint, False), (streak, True)):
        spot = find_spot(pixels, centre_px, 3.0, ZOOM)
        assert has_tail(pixels, spot, direction, IRIS_PX, widest_px=2.0) is expected


@settings(max_examples=40, derandomize=True, deadline=None)
@given(centres, directions, st.floats(1.5, 4.0))
def test_a_guess_beside_a_wide_glint_is_moved_onto_it(centre_px, direction, radii_away):
    pixels = frame(centre_px)
    spot, guess = find_spot(pixels, centre_px, 3.0, ZOOM), centre_px + direction * radii_away * RADIUS_PX
    assert abs(unmerge(pixels, spot, guess, ZOOM, widest_px=1.0) - centre_px) < 0.3
