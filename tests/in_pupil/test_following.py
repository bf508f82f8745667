"""At 200 Hz most frames are measured without the network. They must be as right as those that it sees."""

from functools import lru_cache

import cv2
import numpy as np
import pytest

from eyetrack_vr.benchmarking.film import RATE_HZ, Film, free_viewing
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.features.network import Network
from eyetrack_vr.gaze.eye_tracker import EyeTracker
from eyetrack_vr.simulation.eye_camera import EyeCamera
from eyetrack_vr.simulation.wearer import random_wearer

NETWORK, SEED = Network(), 5
# The end of the pursuit, three saccades and a blink.
MOMENTS = free_viewing(SEED)[340:700]
TIMES_S = (np.arange(len(MOMENTS)) / RATE_HZ).tolist()
OPEN = np.array([moment.lid_closure == 0 for moment in MOMENTS])


@lru_cache(maxsize=None)
def filmed():
    camera = EyeCamera(random_wearer(SEED)[0], SEED)
    return tuple(zip(*map(camera.labelled_frame, MOMENTS)))


def extracted(frames, **options):
    return list(map(Extractor(0, NETWORK, **options).extract, frames, TIMES_S))


def errors_px(found, truths):
    """Of the pupil's centre, and of each glint, in the frames with an open eye."""
    pupils = [np.hypot(*np.subtract(one.pupil[:2], true.pupil[:2])) for one, true in zip(found, truths) if one.pupil]
    glints = np.linalg.norm([one.glints_px - true.glints_px for one, true in zip(found, truths)], axis=2)
    return np.array(pupils), glints


def test_pursuit_and_saccades_are_measured_as_well_as_with_the_network_on_every_frame(monkeypatch):
    (frames, truths), calls = filmed(), []
    always = extracted(frames, network_every=1)
    monkeypatch.setattr(NETWORK, "maps", lambda image: calls.append(1) or Network.maps(NETWORK, image))
    followed = extracted(frames)
    assert len(calls) < len(frames) / 3
    (pupils_px, glints_px), (best_pupils_px, best_glints_px) = (
        errors_px(*([row[index] for index in np.flatnonzero(OPEN)] for row in (found, truths)))
        for found in (followed, always)
    )
    assert len(pupils_px) == OPEN.sum()
    assert pupils_px.mean() < best_pupils_px.mean() + 0.01 and pupils_px.max() < 0.2
    assert np.nanmean(glints_px) < np.nanmean(best_glints_px) + 0.01 and np.nanmax(glints_px) < 0.5
    assert np.isfinite(glints_px).sum() > 0.98 * np.isfinite(best_glints_px).sum()


def test_a_blink_is_seen_at_once_and_no_covered_pupil_is_usable():
    frames, truths = filmed()
    found = extracted(frames)
    usable = np.array([features.confidence >= 0.6 for features in found])
    assert (usable[0], np.count_nonzero(np.diff(usable))) == (True, 2)
    assert not usable[[truth.confidence < 0.45 for truth in truths]].any()
    assert usable[[truth.confidence > 0.99 for truth in truths]].all()
    first, true_first = (next(n for n, one in enumerate(row) if one.openness < 0.5) for row in (found, truths))
    assert abs(first - true_first) <= 2


def test_the_work_between_frames_changes_no_result_and_needs_no_frame_to_be_kept():
    frames, extractor, buffer, prepared = filmed()[0], Extractor(0, NETWORK), np.empty((192, 192), np.uint8), 0
    for gray, time_s, expected in zip(frames, TIMES_S, extracted(frames)):
        buffer[:] = gray
        np.testing.assert_equal(tuple(extractor.extract(buffer, time_s)), tuple(expected))
        buffer[:], prepared = 0, prepared + (not extractor.is_prepared)
        extractor.prepare()
    assert prepared > 10


@pytest.mark.parametrize("shift_px", [3, 8, 20, 45])
def test_a_jump_of_the_image_is_never_followed_to_a_wrong_place(shift_px):
    frames, truths = (row[:30] for row in filmed())
    found = extracted([*frames[:10], *(np.roll(gray, shift_px, axis=1) for gray in frames[10:])])
    for one, true in zip(found[10:], truths[10:]):
        assert one.confidence < 0.6 or abs(one.pupil.x_px - true.pupil.x_px - shift_px) < 0.3
        assert not (abs(one.glints_px - true.glints_px - [shift_px, 0]) > 1).any()
    assert found[17].confidence > 0.8


@pytest.mark.parametrize("led", range(5))
def test_a_glint_that_goes_out_is_dropped_in_that_frame_and_the_others_keep_their_leds(led):
    frames, truths = (row[:22] for row in filmed())
    mask = cv2.circle(
        np.zeros_like(frames[0]), tuple(np.rint(truths[-1].glints_px[led]).astype(int).tolist()), 4, 1, -1
    )
    found = extracted([*frames[:-1], cv2.inpaint(frames[-1], mask, 3, cv2.INPAINT_TELEA)])
    expected_px = np.where(np.arange(5)[:, None] == led, np.nan, truths[-1].glints_px)
    np.testing.assert_allclose(found[-1].glints_px, expected_px, atol=0.5)


def test_a_reused_fit_gives_the_gaze_of_a_new_one():
    model = Film(SEED, eye_ids=()).profile(NETWORK).eyes[0]
    reusing, solving, apart_deg = EyeTracker(model), EyeTracker(model), []
    for index, features in enumerate(extracted(filmed()[0])):
        # Other chances say that the lights were found anew, so nothing is reused.
        anew = features._replace(lights=features.lights * [1, 1, 1 - 1e-9 * index])
        states = reusing.update(features), solving.update(anew)
        if OPEN[index]:
            apart_deg.append(
                np.degrees(np.linalg.norm(np.subtract(*(state.ray_headset.direction for state in states))))
            )
    assert 0 < np.mean(apart_deg) < 0.005 and max(apart_deg) < 0.05
