"""The marker choreography in a real Capture, on rendered world frames and a simulated wearer's pupil datums.

Start a Capture that has the plugin and no cameras, and name its Pupil Remote port in EYETRACK_VR_CAPTURE_PORT.
"""

import os

import cv2
import msgpack
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from eyetrack_vr.arrays import degrees_between
from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.optics.forward import image_eye
from eyetrack_vr.simulation.camera_stream import frame_message
from eyetrack_vr.simulation.target_sets import grid_targets_mm
from eyetrack_vr.simulation.unity_client import UnityClient
from eyetrack_vr.simulation.wearer import Moment, random_wearer

PORT = os.environ.get("EYETRACK_VR_CAPTURE_PORT")
pytestmark = pytest.mark.skipif(not PORT, reason="EYETRACK_VR_CAPTURE_PORT names no running Capture")

SIZE_PX, FOCAL_PX, SIDE_MM = (640, 480), 600.0, 150.0
CAMERA_HEADSET_MM = np.array([10.0, -25.0, 20.0])
WORLD = 9  # the stand-in cameras' topics are numbered
TARGETS_MM = np.concatenate(
    [grid_targets_mm(12, 700)[::2], grid_targets_mm(12, 1100)[1::2], grid_targets_mm(12, 1800)[::2]]
)


def world_frame(*markers_camera_mm):
    """Tilted tags on a grey wall, drawn four times too large and shrunk."""
    frame = np.full((4 * SIZE_PX[1], 4 * SIZE_PX[0]), 200, np.uint8)
    tags = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    for number, centre_mm in enumerate(markers_camera_mm):
        flat_mm = np.column_stack([(square - 0.5) * SIDE_MM, np.zeros(4)])
        corners_mm = centre_mm + Rotation.from_euler("zxy", [10, 15, -20], degrees=True).apply(flat_mm)
        corners_px = FOCAL_PX * corners_mm[:, :2] / corners_mm[:, 2:] + np.array(SIZE_PX) / 2
        warp = cv2.getPerspectiveTransform(np.float32(square * 400 - 0.5), np.float32(4 * corners_px + 1.5))
        tag = cv2.aruco.generateImageMarker(tags, number, 400)
        frame = np.minimum(frame, cv2.warpPerspective(tag, warp, frame.shape[::-1], borderValue=255))
    return cv2.resize(np.maximum(frame, 30), SIZE_PX, interpolation=cv2.INTER_AREA)


def pupil_datum(eye, target_camera_mm):
    pose = eye.pose(Moment(target_camera_mm + CAMERA_HEADSET_MM))
    centre_px = image_eye(eye.rig, eye.camera, eye.anatomy, pose).pupil_ellipse_px()[:2]
    return {
        "id": eye.display.eye_id,
        "topic": f"pupil.{eye.display.eye_id}.3d",
        "method": "simulated 3d",
        "confidence": 1.0,
        "norm_pos": (centre_px / eye.camera.size_px).tolist(),
        "circle_3d": {"normal": (pose.optical_axis @ eye.rig.lens_from_upright_camera).tolist()},
    }


class Room:
    def __init__(self, client, publisher, subscriber):
        self.client, self.publisher, self.subscriber = client, publisher, subscriber
        self.wearer, self.index, self.heard, self.progress = (
            random_wearer(3, camera=PUPIL_CAMERAS["cam1_640"]),
            0,
            [],
            {},
        )

    def show(self, *markers_mm, gaze_mm=None):
        self.frame = world_frame(*markers_mm)
        self.pupils = [pupil_datum(eye, markers_mm[0] if gaze_mm is None else gaze_mm) for eye in self.wearer]

    def until(self, done):
        self.heard, end_s = [], self.client.now_s() + 30
        while not done():
            now_s, self.index = self.client.now_s(), self.index + 1
            assert now_s < end_s, self.progress
            message = frame_message(WORLD, self.frame, index=self.index, timestamp_s=now_s, focal_px=FOCAL_PX)
            self.publisher.send_multipart(message)
            for datum in self.pupils:
                self.publisher.send_multipart([datum["topic"].encode(), msgpack.packb({**datum, "timestamp": now_s})])
            while self.subscriber.poll(20):
                self.heard.append(msgpack.unpackb(self.subscriber.recv_multipart()[1]))
                if self.heard[-1].get("subject") == "eyetrack_vr.marker.progress":
                    self.progress = self.heard[-1]

    def wait(self, seconds):
        end_s = self.client.now_s() + seconds
        self.until(lambda: self.client.now_s() > end_s)

    def say(self, subject, **fields):
        self.client.notify({"subject": subject, **fields})

    def take(self, marker_mm, gaze_mm=None):
        self.show(marker_mm, gaze_mm=gaze_mm)
        self.wait(0.5)
        self.until(lambda: self.progress.get("ready"))
        count = self.progress["targets"]
        self.say("eyetrack_vr.marker.sample")
        self.until(lambda: self.progress["targets"] == count + 1)

    def stop(self):
        self.say("calibration.should_stop")
        self.until(lambda: self.notes("calibration.successful", "calibration.failed"))
        return self.notes("calibration.successful", "calibration.failed")[0]

    def notes(self, *subjects):
        return [note for note in self.heard if note.get("subject") in subjects]

    def gaze_mm(self, target_mm):
        self.show(target_mm)
        self.wait(0.5)
        self.until(lambda: sum("gaze_point_3d" in datum for datum in self.heard) >= 15)
        return np.median([datum["gaze_point_3d"] for datum in self.heard if "gaze_point_3d" in datum], axis=0)


@pytest.fixture
def room():
    topics = "notify.calibration.", "notify.eyetrack_vr.marker.progress", "gaze."
    with UnityClient(int(PORT)) as client, client.new_publisher() as publisher, client.subscription(*topics) as heard:
        client.notify(
            {
                "subject": "start_plugin",
                "name": "HMD_Streaming_Source",
                "args": {"topics": [f"hmd_streaming.eye{WORLD}"]},
            }
        )
        yield Room(client, publisher, heard)


@pytest.mark.parametrize("gazer", ["RegressionVolumeGazer", "GeometricVolumeGazer"])
def test_a_wearer_calibrates_on_a_marker(room, gazer):
    room.say("start_plugin", name="MarkerChoreography", args={"side_mm": SIDE_MM, "selected_gazer_class_name": gazer})
    room.show(TARGETS_MM[0], TARGETS_MM[4])
    room.wait(1)
    room.say("calibration.should_start")
    room.until(lambda: room.progress.get("marker") == "Show one marker only")
    room.take(TARGETS_MM[5], gaze_mm=TARGETS_MM[0])
    room.say("eyetrack_vr.marker.redo")
    for target_mm in TARGETS_MM:
        room.take(target_mm)
    outcome = room.stop()
    assert (outcome["subject"], outcome["gazer_class_name"]) == ("calibration.successful", gazer)
    (setup,) = room.notes("calibration.setup.v2")
    placed_mm = np.array([sample["mm_pos"] for sample in setup["calib_data"]["ref_list"]]) * [1, -1, 1]
    true_mm = np.repeat(TARGETS_MM, 30, axis=0)
    assert degrees_between(placed_mm, true_mm).max() < 0.05
    assert placed_mm[:, 2] == pytest.approx(true_mm[:, 2], rel=0.015)

    # A failed calibration leaves the gazer in place.
    room.say("calibration.should_start")
    assert "at least 6 targets" in room.stop()["reason"]
    for target_mm in np.array([[80.0, 60.0, 900.0], [-200.0, -100.0, 1500.0]]):
        point_mm = room.gaze_mm(target_mm)
        assert degrees_between(point_mm, target_mm) < 0.3
        assert point_mm[2] == pytest.approx(target_mm[2], rel=0.1)
