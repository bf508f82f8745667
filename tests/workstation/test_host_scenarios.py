"""One suite for the host double and for the real Pupil, with rendered frames and the unmodified hmd-eyes messages.

To run it against the real one, start a Capture or Service that has the plugin, no cameras and a settings folder you
can spare, and name its Pupil Remote port in EYETRACK_VR_CAPTURE_PORT. The tests follow one wearer, in order.
"""

import csv
import os
import time
import uuid
from contextlib import nullcontext
from pathlib import Path

import cv2
import numpy as np
import pytest
from host_double.server import serving

from eyetrack_vr.arrays import degrees_between
from eyetrack_vr.simulation.camera_stream import WearerFrames, cycled_images, streaming
from eyetrack_vr.simulation.protocols import ask, validate
from eyetrack_vr.simulation.target_sets import grid_targets_mm, hmd_eyes_targets_mm
from eyetrack_vr.simulation.unity_client import UnityClient
from eyetrack_vr.simulation.unity_messages import UnitySettings
from eyetrack_vr.simulation.wearer import random_wearer

PORT = os.environ.get("EYETRACK_VR_CAPTURE_PORT")
VIVE = Path(__file__).parents[3] / "shared/data/vive"
WEARER = random_wearer(0)
AHEAD_MM, ASIDE_MM = grid_targets_mm(10)[[4, 2]]
PROFILE = f"test {uuid.uuid4().hex[:8]}"
OUR_METHODS = {"eyetrack_vr 2d", "eyetrack_vr 3d"}


class Scene:
    def __init__(self, client):
        self.client, self.wearer_frames = client, WearerFrames(WEARER, client, takes=2)
        self.frames = self.wearer_frames

    def set(self, **changes):
        return ask(self.client, {"subject": "eyetrack_vr.set", **changes}, "eyetrack_vr.status")

    def until(self, condition):
        """The pupil datums of the first half second that meets it, without late ones of frames from before the call."""
        end_s, since_s = time.monotonic() + self.client.timeout_s, self.client.now_s()
        while not condition(pupils := [pupil for pupil in self.client.pupils(0.5) if pupil.timestamp_s >= since_s]):
            assert time.monotonic() < end_s, {pupil.method for pupil in pupils}
        return pupils

    def until_ours(self):
        return self.until(
            lambda pupils: {(p.eye_id, p.method) for p in pupils} == {(n, m) for n in (0, 1) for m in OUR_METHODS}
        )

    def error_deg(self, target_mm=ASIDE_MM, eye_ids=(0, 1)):
        """On a starved machine one eye can fall behind for a while, and the gaze is then the other's."""
        end_s = time.monotonic() + self.client.timeout_s
        while True:
            gazes = self.client.look_at(target_mm, 0.8)
            points_mm = [gaze.point_headset_mm for gaze in gazes if tuple(gaze.normals_headset) == eye_ids]
            if len(points_mm) > len(gazes) / 2:
                return np.median(degrees_between(np.array(points_mm), target_mm))
            assert time.monotonic() < end_s, f"{len(points_mm)} of {len(gazes)} gazes are of eyes {eye_ids}"


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    ipd_mm = 2 * WEARER[0].display.unity_eye_headset_mm[0]
    settings = UnitySettings(seconds_per_target=0.5, ignore_initial_s=0.2, samples_per_target=8, ipd_mm=ipd_mm)
    with nullcontext(int(PORT)) if PORT else serving("capture", tmp_path_factory.mktemp("capture")) as port:
        with UnityClient(port, settings=settings) as client:
            scene = Scene(client)
            scene.wearer_frames.prepare(np.vstack([hmd_eyes_targets_mm(), grid_targets_mm(10)]))
            with streaming(client, lambda eye_id: scene.frames(eye_id), focal_px=WEARER[0].stated_focal_px):
                client.notify({"subject": "start_plugin", "name": "HeadsetChoreography"})  # the menu's choice
                scene.set(gazer="CornealGazer", profile=PROFILE, eyes="both", provider="cpu", validate_next=False)
                scene.until_ours()
                yield scene


@pytest.fixture(scope="module")
def answer(scene):
    return scene.client.calibrate(hmd_eyes_targets_mm())


@pytest.fixture
def tracked(scene, answer):
    assert answer["subject"] == "calibration.successful", answer
    scene.until_ours()
    return scene


@pytest.mark.skipif(not VIVE.exists(), reason="needs the add-on's real frames")
def test_real_frames_of_the_add_on_yield_our_datums(scene):
    labels = {0: "eye0_P1_2000.png", 1: "eye1_P1_10.png"}
    scene.frames = cycled_images(
        {n: [cv2.imread(str(VIVE / name), cv2.IMREAD_GRAYSCALE)] for n, name in labels.items()}
    )
    try:
        time.sleep(0.5)
        pupils = scene.until_ours()
    finally:
        scene.frames = scene.wearer_frames
    rows = {row["file"]: row for row in csv.DictReader((VIVE / "labels.csv").read_text().splitlines())}
    for eye_id, name in labels.items():
        x, y = [pupil for pupil in pupils if pupil.eye_id == eye_id and pupil.confidence > 0.6][-1].norm_pos
        assert (640 * x, 480 * (1 - y)) == pytest.approx([float(rows[name][f"pupil_{axis}"]) for axis in "xy"], abs=5)


@pytest.mark.skipif(not VIVE.exists(), reason="needs the add-on's real frames")
def test_the_real_200_hz_frame_yields_its_pupil_and_all_five_leds_before_any_calibration(scene):
    folder = VIVE.with_name("vive200")
    gray = cv2.imread(str(folder / "eye0_200hz.png"), cv2.IMREAD_GRAYSCALE)
    scene.frames = cycled_images({0: [gray], 1: [gray[::-1]]})
    try:
        time.sleep(1.0)
        scene.until_ours()
        own = scene.client.listen("pupil.0.3d", 1.0)[-1][1]["eyetrack_vr"]
    finally:
        scene.frames = scene.wearer_frames
    labels_px = np.loadtxt(folder / "labels.csv", delimiter=",", skiprows=1, usecols=range(1, 13)).reshape(6, 2)
    assert np.linalg.norm([own["pupil_px"][:2], *own["glints_px"]] - labels_px, axis=1).max() < 2
    assert (own["pupil_confidence"] > 0.8, own["mounting"]["unit"]) == (True, "Vive add-on, 200 Hz")


def test_unity_calibrates_and_gets_binocular_gaze(tracked, answer):
    assert answer["gazer_class_name"] == "CornealGazer" and not answer["poor"]
    assert max(tracked.error_deg(target_mm) for target_mm in grid_targets_mm(10)[::4]) < 0.35


def test_gaze_holds_when_the_headset_slips(tracked):
    resting = tracked.wearer_frames.moment
    tracked.wearer_frames.moment = resting._replace(slip_mm=(2.0, -3.0, 1.0))
    tracked.wearer_frames.prepare(ASIDE_MM[None])
    error_deg = tracked.error_deg()
    tracked.wearer_frames.moment = resting
    assert error_deg < 1.1


def test_an_aborted_run_fails_and_gaze_goes_on(tracked):
    assert "after 6 of 18" in tracked.client.calibrate(hmd_eyes_targets_mm()[:6])["reason"]
    assert tracked.error_deg() < 1.1


def test_malformed_notifications_stop_nothing(tracked):
    tracked.client.notify({"subject": "calibration.should_start", "translation_eye0": None})
    for ref_data in (None, [{}], [{"mm_pos": [float("nan")] * 3, "timestamp": 0.0}]):
        tracked.client.notify({"subject": "calibration.add_ref_data", "ref_data": ref_data})
    assert (
        "cannot be used" in ask(tracked.client, {"subject": "calibration.should_stop"}, "calibration.failed")["reason"]
    )
    assert (
        "eyes must be" in ask(tracked.client, {"subject": "eyetrack_vr.set", "eyes": 3}, "eyetrack_vr.error")["reason"]
    )
    assert tracked.error_deg() < 1.1


def test_profiles_and_eyes_are_chosen_by_notification(tracked):
    assert tracked.set(profile=f"{PROFILE} b")["calibration"] is None
    assert not tracked.client.look_at(ASIDE_MM, 0.6)
    assert PROFILE in tracked.set(profile=PROFILE, eyes="left")["profiles"]
    assert tracked.error_deg(eye_ids=(1,)) < 1.5
    tracked.set(eyes="both")


def test_recentring_and_undoing_it(tracked):
    tracked.client.look_at(AHEAD_MM, 0.2)
    request = {"subject": "eyetrack_vr.recentre", "mm_pos": [34.9, 0.0, 1000.0]}  # 2° right of where the wearer looks
    assert ask(tracked.client, request, "eyetrack_vr.look.result")["successful"]
    assert tracked.error_deg(AHEAD_MM) == pytest.approx(2.0, abs=0.5)
    assert not ask(tracked.client, {"subject": "eyetrack_vr.undo_recentre"}, "eyetrack_vr.status")["recentred"]
    assert tracked.error_deg(AHEAD_MM) < 1.1


def test_a_validation_is_scored_and_not_fitted(tracked):
    before = tracked.set()["calibration"]
    result = validate(tracked.client, grid_targets_mm(10)[::2])
    assert result["overall"]["combined"]["accuracy_deg"] < 1.1 and len(result["targets"]) == 5
    assert tracked.set()["calibration"] == before


def test_the_stock_gazer_turns_the_stock_detectors_on_and_ours_turns_them_off(tracked):
    tracked.set(gazer="GazerHMD3D")
    tracked.until(
        lambda pupils: "2d c++" in {p.method for p in pupils} and not OUR_METHODS & {p.method for p in pupils}
    )
    tracked.set(gazer="CornealGazer")
    tracked.until_ours()
    assert tracked.error_deg() < 1.1
