"""Our detector under Pupil's own screen marker and gazers, in a real Capture, with a simulated Pupil Core wearer.

Start a Capture that has the plugin, no cameras and its windows on this X display, and name its Pupil Remote port in
EYETRACK_VR_CAPTURE_PORT. The world camera films the screen, and the wearer looks at the marker that shows there.
"""

import os
import time

import cv2
import msgpack
import numpy as np
import pytest
from PIL import ImageGrab

from eyetrack_vr.simulation.camera_stream import WearerFrames, frame_message, streaming
from eyetrack_vr.simulation.target_sets import grid_targets_mm
from eyetrack_vr.simulation.unity_client import UnityClient
from eyetrack_vr.simulation.wearer import leds_beside_camera, random_wearer

PORT = os.environ.get("EYETRACK_VR_CAPTURE_PORT")
pytestmark = pytest.mark.skipif(not PORT, reason="EYETRACK_VR_CAPTURE_PORT names no running Capture")

WORLD = 9  # the stand-in cameras' topics are numbered
SIZE_PX, FOCAL_PX, SCREEN_MM = np.array([640, 400]), 900.0, 600.0
WEARER = random_wearer(0, rig=leds_beside_camera(2).rolled(0.7))


def film_screen():
    """Returns a world frame, and the place in it of the marker if the screen is white but for that."""
    gray = cv2.resize(np.array(ImageGrab.grab().convert("L")), SIZE_PX.tolist(), interpolation=cv2.INTER_AREA)
    rows, columns = np.nonzero(gray < 100)
    if not len(rows) or np.ptp(columns) > SIZE_PX[0] / 4:
        return gray, None
    return gray, np.array([columns.min() + columns.max(), rows.min() + rows.max()]) / 2


def send_world_frame(client, publisher, gray):
    now_s = client.now_s()
    publisher.send_multipart(
        frame_message(WORLD, gray, index=round(1000 * now_s), timestamp_s=now_s, focal_px=FOCAL_PX)
    )


def follow(client, publisher, answers):
    end_s = time.monotonic() + 90
    while not answers.poll(40):
        assert time.monotonic() < end_s
        gray, marker_px = film_screen()
        if marker_px is not None:
            target_mm = np.append(marker_px + 0.5 - SIZE_PX / 2, FOCAL_PX) * SCREEN_MM / FOCAL_PX
            if np.abs(target_mm - client.target_headset_mm).max() > 2:
                client.target_headset_mm = target_mm
        send_world_frame(client, publisher, gray)
    return msgpack.unpackb(answers.recv_multipart()[1])


def gazes_after(client, start_s):
    """The world process maps them, and it falls behind while it works out its own accuracy."""
    gazes = []
    with client.subscription("gaze.") as subscriber:
        while len(gazes) < 15:
            assert subscriber.poll(30_000)
            gaze = msgpack.unpackb(subscriber.recv_multipart()[1])
            gazes += [gaze] * (gaze["timestamp"] > start_s)
    return gazes


@pytest.mark.parametrize(("gazer", "method"), [("Gazer2D", "eyetrack_vr 2d"), ("Gazer3D", "pye3d")])
def test_the_screen_marker_calibrates_a_stock_gazer_on_our_pupils(gazer, method):
    with UnityClient(int(PORT)) as client, client.new_publisher() as publisher:
        source = {"name": "HMD_Streaming_Source", "args": {"topics": [f"hmd_streaming.eye{WORLD}"]}}
        choice = {"selected_gazer_class_name": gazer, "sample_duration": 15}
        client.notify({"subject": "start_plugin", **source})
        client.notify({"subject": "start_plugin", "name": "ScreenMarkerChoreographyPlugin", "args": choice})
        with streaming(client, WearerFrames(WEARER, client), focal_px=float(WEARER[0].camera.focal_px)):
            client.notify({"subject": "eyetrack_vr.detect_for_stock_gazers", "on": True})
            for target_mm in np.vstack([grid_targets_mm(20)] * 3):  # pye3d learns its model from a look around
                client.target_headset_mm = target_mm
                send_world_frame(client, publisher, np.full(SIZE_PX[::-1], 128, np.uint8))
                time.sleep(0.4)
            assert {pupil.method.split()[0] for pupil in client.pupils(0.5)} == {"eyetrack_vr", "pye3d"}
            with client.subscription("notify.calibration.successful", "notify.calibration.failed") as answers:
                client.notify({"subject": "calibration.should_start"})
                assert follow(client, publisher, answers)["subject"] == "calibration.successful"

            errors_deg = []
            for target_mm in grid_targets_mm(6, SCREEN_MM)[::2]:
                client.target_headset_mm = target_mm
                gazes = gazes_after(client, client.now_s() + 0.5)
                assert all(pupil["method"].startswith(method) for gaze in gazes for pupil in gaze["base_data"])
                gaze_px = (np.median([gaze["norm_pos"] for gaze in gazes], axis=0) - 0.5) * [1, -1] * SIZE_PX
                errors_deg.append(np.degrees(np.linalg.norm(gaze_px / FOCAL_PX - target_mm[:2] / target_mm[2])))
            client.notify({"subject": "eyetrack_vr.detect_for_stock_gazers", "on": False})
    print(f"{gazer}: {np.mean(errors_deg):.2f} degrees")
    assert np.mean(errors_deg) < 2
