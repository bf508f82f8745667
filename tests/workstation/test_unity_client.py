"""The stand-in client on real sockets, against a scripted Pupil Remote on this computer."""

import threading
import time

import msgpack
import numpy as np
import pytest
import zmq

from eyetrack_vr.errors import InputError
from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.simulation.camera_stream import WearerFrames, cycled_images, streaming
from eyetrack_vr.simulation.target_sets import grid_targets_mm
from eyetrack_vr.simulation.unity_client import UnityClient
from eyetrack_vr.simulation.unity_messages import UnitySettings
from eyetrack_vr.simulation.wearer import random_wearer

QUICK = UnitySettings(seconds_per_target=0.15, ignore_initial_s=0.05, samples_per_target=3)


class ScriptedRemote:
    """Notes what it is sent, answers frames with pupil datums, and fails every calibration."""

    def __init__(self):
        self.context, self.stopped = zmq.Context(), threading.Event()
        self.remote, self.inbox, self.outbox = (self.context.socket(kind) for kind in (zmq.REP, zmq.SUB, zmq.PUB))
        self.port, pub, sub = (s.bind_to_random_port("tcp://127.0.0.1") for s in (self.remote, self.inbox, self.outbox))
        self.answers = {b"PUB_PORT": pub, b"SUB_PORT": sub, b"v": "3.5.1"}
        self.inbox.subscribe("")
        self.requested, self.published = [], []

    def now_s(self):
        return time.monotonic() - 12345

    def serve(self):
        while not self.stopped.is_set():
            ready = zmq.select([self.remote, self.inbox], [], [], 0.02)[0]
            if self.remote in ready:
                self.requested.append(self.remote.recv_multipart()[0].decode())
                self.remote.send_string(str(self.answers.get(self.requested[-1].encode(), self.now_s())))
            if self.inbox in ready:
                topic, payload, *pixels = self.inbox.recv_multipart()
                self.published.append((topic.decode(), msgpack.unpackb(payload), pixels, self.now_s()))
                if pixels:
                    self.outbox.send_multipart([b"pupil.", msgpack.packb({"id": int(topic[-1:])})])
                if topic.endswith(b"should_stop"):
                    self.outbox.send_multipart([b"notify.calibration.failed", msgpack.packb({"reason": "scripted"})])


@pytest.fixture
def remote():
    scripted = ScriptedRemote()
    thread = threading.Thread(target=scripted.serve)
    thread.start()
    yield scripted
    scripted.stopped.set()
    thread.join()
    scripted.context.destroy(linger=0)


def test_each_message_takes_the_socket_and_the_clock_that_unity_uses(remote):
    with UnityClient(remote.port, settings=QUICK) as client:
        assert client.calibrate(grid_targets_mm(5)[:3]) == {"reason": "scripted"}
    assert [request.removeprefix("notify.") for request in remote.requested] == [
        *("SUB_PORT", "PUB_PORT", "v", "eye_process.should_start.1", "eye_process.should_start.0"),
        *("set_detection_mapping_mode", "t", "start_plugin", "calibration.should_start"),
    ]
    assert [topic.split(".")[-1] for topic, *_ in remote.published] == ["add_ref_data"] * 3 + ["should_stop"]
    _, message, _, arrival_s = remote.published[0]
    assert message["ref_data"][-1]["timestamp"] == pytest.approx(arrival_s, abs=5)


def test_frames_arrive_whole(remote):
    images = np.random.default_rng(0).integers(0, 256, (2, 6, 8), np.uint8)
    with UnityClient(remote.port) as client:
        with streaming(client, cycled_images({1: images[:, ::-1]}), focal_px=140, eye_ids=[1]):
            pass
    assert len(remote.published) > 1
    for topic, header, (pixels,), _ in remote.published:
        assert (topic, header["projection_matrix"][0]) == ("hmd_streaming.eye1", 140)
        frame = np.frombuffer(pixels, np.uint8).reshape(header["height"], header["width"])
        np.testing.assert_array_equal(frame, images[header["index"] % 2, ::-1])


def test_a_fault_in_the_frame_source_reaches_the_caller(remote):
    with UnityClient(remote.port) as client, pytest.raises(KeyError):
        with streaming(client, cycled_images({}), focal_px=140):
            pass


def test_the_wearer_follows_the_target(remote):
    with UnityClient(remote.port) as client:
        frames = WearerFrames(random_wearer(0, camera=PUPIL_CAMERAS["cam2_192"]), client, takes=1)
        seen = []
        for target_mm in grid_targets_mm(15)[[3, 5, 3]]:
            client.target_headset_mm = target_mm
            seen.append(frames(0).astype(int))
    assert np.abs(seen[0] - seen[1]).max() > 40
    np.testing.assert_array_equal(seen[0], seen[2])


def test_a_silent_remote_is_named():
    with zmq.Context() as context, context.socket(zmq.REP) as silent:
        port = silent.bind_to_random_port("tcp://127.0.0.1")
        with pytest.raises(InputError, match=f"no answer .*{port}"):
            UnityClient(port, timeout_s=0.1)
