"""Glint centres, on discs whose centres are known."""

import cmath

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from eyetrack_vr.features.lights import MAX_LIGHTS, Spots
from eyetrack_vr.features.pattern import as_complex

PLACES = np.arange(84) + 1j * np.arange(84)[:, None]
ZOOM, RADIUS_PX = 3.0, 3.0
EVERYWHERE = np.full((14, 14), 0.9, np.float32)
centres = st.builds(complex, st.floats(39, 41), st.floats(39, 41))
directions = st.floats(0, 2 * np.pi).map(lambda angle_rad: cmath.exp(1j * angle_rad))


def frame(*centres_px, background=50, peak=255):
    cover = np.max([np.clip(RADIUS_PX + 0.5 - np.abs(PLACES - centre), 0, 1) for centre in centres_px], axis=0)
    return np.rint(background + (peak - background) * cover).astype(np.uint8)


def found(pixels, chances=EVERYWHERE):
    return as_complex(Spots(pixels, chances, ZOOM).lights)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(centres, directions, st.floats(2.0, 3.0))
def test_a_glint_is_told_from_a_ghost_that_touches_it(centre_px, direction, radii_apart):
    lights = found(frame(centre_px, centre_px + direction * radii_apart * RADIUS_PX))
    assert len(lights) == 2
    assert abs(lights - centre_px).min() < 0.5


@settings(max_examples=60, derandomize=True, deadline=None)
@given(centres, directions, st.floats(0, 0.6))
@example(40 + 40j, 1 + 0j, 0.6)
def test_a_long_glint_keeps_its_middle(centre_px, direction, radii_each_way):
    (light,) = found(frame(*(centre_px + direction * RADIUS_PX * radii_each_way * np.linspace(-1, 1, 7))))
    assert abs(light - centre_px) < 0.15


@settings(max_examples=60, derandomize=True, deadline=None)
@given(centres, directions, st.floats(-3, 3))
def test_the_pupils_edge_does_not_pull_a_glint_that_lies_on_it(centre_px, direction, edge_px):
    iris = np.clip(((PLACES - centre_px) / direction).real - edge_px, 0, 1)
    (light,) = found(frame(centre_px, background=20 + 60 * iris))
    assert abs(light - centre_px) < 0.3


def test_only_lights_that_the_network_believes_in_are_given_and_the_likeliest_first():
    chances = np.zeros((14, 14), np.float32)
    chances[2:5, 2:5], chances[9:12, 9:12] = 0.4, 0.8
    lights = Spots(frame(20 + 20j, 62 + 62j, 20 + 62j), chances, ZOOM).lights
    np.testing.assert_allclose(lights, [[62, 62, 0.8], [20, 20, 0.4]], atol=0.01)
    assert len(found(frame(20 + 20j), 0 * chances)) == len(found(np.full((84, 84), 50, np.uint8))) == 0


@settings(max_examples=40, derandomize=True, deadline=None)
@given(centres, directions, st.floats(0, 12))
def test_a_spot_is_followed_exactly_or_given_up(centre_px, direction, moved_px):
    spots, moved = Spots(frame(centre_px), EVERYWHERE, ZOOM), centre_px + moved_px * direction
    lost = spots.follow(frame(moved))
    assert moved_px > 3 if lost else abs(as_complex(spots.lights)[0] - moved) < 0.05
    assert spots.follow(frame(centre_px, peak=60)) == [0]


def test_a_shower_of_lights_is_cut_short():
    assert len(found(frame(*PLACES[10:80:10, 10:80:10].ravel()))) == MAX_LIGHTS
