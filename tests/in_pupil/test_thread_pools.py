"""Inside Pupil, our work may wake no library's thread pool: a woken one spins on the renderer's cores."""

import time

import cv2
import numpy as np
import pytest
from feature_wearer import AHEAD, FeatureWearer

from eyetrack_vr.benchmarking.film import Film, free_viewing
from eyetrack_vr.features.network import Network
from eyetrack_vr.gaze.recentre import recentre
from eyetrack_vr.gaze.surrogate import Surrogate
from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.optics.rig import MAX_LEDS
from eyetrack_vr.pipeline.eye_pipeline import EyePipeline
from eyetrack_vr.pipeline.methods import METHODS_BY_WORD
from eyetrack_vr.pipeline.scoring import median_misses_deg, run_targets
from eyetrack_vr.pipeline.tracks import TrackBuilder
from eyetrack_vr.protocol.runs import Run
from eyetrack_vr.quality.validation import validate
from eyetrack_vr.simulation.eye_camera import EyeCamera
from eyetrack_vr.simulation.target_sets import hmd_eyes_targets_mm, volume_training_targets_mm
from eyetrack_vr.simulation.wearer import random_ring

pytestmark = pytest.mark.skipif(not hasattr(time, "CLOCK_THREAD_CPUTIME_ID"), reason="needs a thread's CPU time")
IDLE_S = 0.005  # one waking costs about 0.1 s


def other_threads_s():
    return time.process_time() - time.clock_gettime(time.CLOCK_THREAD_CPUTIME_ID)


def settled_s():
    """Waits until the pools have gone back to sleep, and returns the CPU time that other threads have used."""
    for _ in range(100):
        before_s = other_threads_s()
        time.sleep(0.05)
        if other_threads_s() - before_s < IDLE_S / 5:
            break
    return other_threads_s()


@pytest.mark.parametrize("targets", [hmd_eyes_targets_mm, volume_training_targets_mm])
@pytest.mark.parametrize("word", list(METHODS_BY_WORD))
def test_no_other_thread_works_during_a_calibration_and_its_scoring(word, targets):
    wearer, network = FeatureWearer(), Network()
    references, features = wearer.session(targets(), aspect=0.9)
    pipelines = [EyePipeline(eye_id, network) for eye_id in (0, 1)]
    datums = [pipelines[frame.eye_id].follow(frame).datums[1] for frame in features]
    run, look = Run(references, datums, wearer.unity_eyes_mm), wearer.hold(AHEAD, frames=20)
    METHODS_BY_WORD[word].fit(run._replace(references=references[: 9 * 18]), "loads the libraries")
    before_s = settled_s()

    calibration, tracks = METHODS_BY_WORD[word].fit(run, "quiet"), TrackBuilder()
    mapper = calibration.mapper()
    for gaze in (gaze for datum in datums for gaze in mapper.map(datum)):
        tracks.add(gaze)
    scores = validate(tracks.tracks(), run_targets(run, calibration), 10.0)
    median_misses_deg(calibration, run)
    if calibration.profile:
        recentre(calibration.profile, look)
    assert settled_s() - before_s < IDLE_S
    assert np.isfinite(scores.overall["combined"].accuracy_deg)


@pytest.mark.parametrize("camera", [None, PUPIL_CAMERAS["cam2_400"], PUPIL_CAMERAS["cam1_640"]])
def test_no_other_thread_works_while_frames_are_tracked_and_no_pool_is_limited(camera):
    film, network, threads = Film(3, camera, eye_ids=()), Network(), cv2.getNumThreads()
    profile, frames = film.profile(network), list(map(EyeCamera(film.eyes[0], 3).frame, free_viewing(3)[600:680:4]))
    most_leds = profile.eyes[0]._replace(rig=random_ring(np.random.default_rng(0), MAX_LEDS))
    before_s = settled_s()

    for pipeline in (EyePipeline(0, network), EyePipeline(0, network, profile)):
        for index, gray in enumerate(frames * 20):
            tracked = pipeline.track(gray, index / 200, None)
        assert tracked.state.glints_used >= 3
    Surrogate(most_leds)(np.zeros(6))
    assert settled_s() - before_s < IDLE_S
    assert cv2.getNumThreads() == threads
