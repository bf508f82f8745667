"""The runs of live.py."""

import multiprocessing
import sys
import time
from pathlib import Path
from typing import Any, List, Sequence

import host_double  # noqa: F401
import msgpack
import numpy as np
from host_double.pupil import Eye, Pupil, World, intrinsics

from eyetrack_vr.arrays import Array
from eyetrack_vr.calibration.calibrate import calibrate
from eyetrack_vr.calibration.store import ProfileStore
from eyetrack_vr.calibration.targets import Reference
from eyetrack_vr.capture.detection import Choice, Detection
from eyetrack_vr.capture.settings import own_folder
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.pipeline.mappers import CornealMapper
from eyetrack_vr.protocol import OURS, Message
from eyetrack_vr.simulation.camera_stream import streaming
from eyetrack_vr.simulation.eye_camera import EyeCamera
from eyetrack_vr.simulation.target_sets import hmd_eyes_targets_mm
from eyetrack_vr.simulation.unity_client import UnityClient
from eyetrack_vr.simulation.wearer import Moment, random_wearer

TAKES, FIXATION_S, BLINK_S = 4, 0.3, 0.15
WORLD_RATE_HZ, WARM_UP_S = 60.0, 2.0
CHOOSE_US = {"subject": "start_plugin", "name": "HeadsetChoreography"}


class Stream:
    """A wearer who looks at 18 targets in turn, blinks, and starts again."""

    def __init__(self, camera: str, rate_hz: float, seconds: float) -> None:
        self.camera, self.rate_hz, self.seconds = PUPIL_CAMERAS[camera], rate_hz, seconds
        self.targets_mm = hmd_eyes_targets_mm()
        moments = [*map(Moment, self.targets_mm), Moment(self.targets_mm[0], lid_closure=1.0)]
        cameras = [EyeCamera(eye, 0) for eye in random_wearer(0, camera=self.camera)]
        self.frames = [[[eye.frame(moment) for _ in range(TAKES)] for moment in moments] for eye in cameras]

    def frame(self, eye_id: int, time_s: float) -> Array:
        moment = int(time_s % (len(self.targets_mm) * FIXATION_S + BLINK_S) / FIXATION_S)
        return self.frames[eye_id][moment][int(time_s * self.rate_hz) % TAKES]

    def save_profile(self, user_dir: str) -> None:
        times_s = np.arange(0, len(self.targets_mm) * FIXATION_S, 0.02).tolist()
        references = [Reference(time_s, self.targets_mm[int(time_s / FIXATION_S)]) for time_s in times_s]
        features = [
            extractor.extract(self.frame(extractor.eye_id, time_s), time_s)
            for extractor in (Extractor(0), Extractor(1))
            for time_s in times_s
        ]
        ProfileStore(own_folder(user_dir)).save(calibrate(references, features, aspect=1.0))


def summary(delays_s: Sequence[float], frames: float) -> str:
    if not delays_s:
        return f"none of {frames:.0f} frames came back in time; try a lower rate"
    median_ms, late_ms = 1000 * np.percentile(delays_s, [50, 99])
    return f"{len(delays_s) / frames:.2%} of {frames:.0f} frames, delay median {median_ms:.2f} ms, 99% {late_ms:.2f} ms"


def pace(stream: Stream, user_dir: str) -> None:
    """Delay runs from the moment at which a frame is due until its 3d datum has been handed to Pupil."""
    stream.save_profile(user_dir)
    pipes = [multiprocessing.Pipe() for _ in range(2)]
    start_s = time.monotonic() + 3.0
    eyes = [
        multiprocessing.Process(target=_paced_eye, args=(stream, user_dir, eye_id, far_end, start_s))
        for eye_id, (_, far_end) in enumerate(pipes)
    ]
    for eye in eyes:
        eye.start()
    gaze_count = 0

    def send(message: Message) -> None:
        nonlocal gaze_count
        packed = msgpack.packb(message)
        gaze_count += (
            message["topic"].startswith("gaze") and 0 <= message["timestamp"] - start_s - WARM_UP_S < stream.seconds
        )
        if message["topic"] == "notify.eyetrack_vr.eye.configure":
            for near_end, _ in pipes:
                near_end.send_bytes(packed)

    world = World("capture", user_dir, send, time.monotonic)
    world.inbox.append(CHOOSE_US)
    while any(eye.is_alive() for eye in eyes):
        time.sleep(1 / WORLD_RATE_HZ)
        for near_end, _ in pipes:
            while near_end.poll():
                message = msgpack.unpackb(near_end.recv_bytes())
                (world.inbox if "subject" in message else world.pupil_inbox).append(message)
        world.turn()
    world.close()
    print(f"gaze: {gaze_count / stream.seconds:.1f} Hz")


def _paced_eye(stream: Stream, user_dir: str, eye_id: int, pipe: Any, start_s: float) -> None:
    delays_s: List[float] = []

    def send(message: Message) -> None:
        pipe.send_bytes(msgpack.packb(message))
        if message["topic"].endswith("3d") and 0 <= message["timestamp"] - start_s - WARM_UP_S < stream.seconds:
            delays_s.append(time.monotonic() - message["timestamp"])
            if message[OURS]["model"] is None:
                raise SystemExit(f"eye {eye_id} is running without the profile")

    eye = Eye(eye_id, "capture", user_dir, send, time.monotonic)
    eye.capture.intrinsics = intrinsics(*stream.camera)
    while time.monotonic() < start_s:  # the profile comes in a later message than the choice of detector
        if pipe.poll(0.01):
            eye.inbox.append(msgpack.unpackb(pipe.recv_bytes()))
        eye.turn()
    for index in range(round((WARM_UP_S + stream.seconds + 0.1) * stream.rate_hz)):
        time_s = (index + 0.5) / stream.rate_hz
        time.sleep(max(start_s + time_s - time.monotonic(), 0))
        eye.turn(stream.frame(eye_id, time_s), start_s + time_s)
    print(f"eye {eye_id}: {summary(delays_s, stream.seconds * stream.rate_hz)}")


def hour(stream: Stream, user_dir: str) -> None:
    """Each frame follows as soon as the one before has been handed over. Delay is that of the loop's turn."""
    stream.save_profile(user_dir)
    # The loop waits for every result here, because no camera sets its pace.
    vars(sys.modules[Detection.__module__]).update(PATIENCE_PERIODS=1e4, LONGEST_PATIENCE_S=10.0)
    handed: List[bool] = []
    pupil = Pupil("capture", user_dir, lambda topic, _: topic.endswith("3d") and handed.append(True))
    pupil.world.notify(CHOOSE_US)
    for _ in range(200):
        time.sleep(0.01)
        for process in (pupil.world, *pupil.eyes):
            process.turn()
    for indices in np.array_split(np.arange(round(stream.seconds * stream.rate_hz)), 6):
        delays_s, cpu_s = [], time.process_time()
        for time_s in (indices / stream.rate_hz).tolist():
            for eye in pupil.eyes:
                start_s = time.perf_counter()
                eye.turn(stream.frame(eye.eye_id, time_s), time_s)
                delays_s.append(time.perf_counter() - start_s)
            pupil.world.turn()
        memory = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmRSS" in line)
        print(
            f"minute {time_s / 60:.0f}: {int(memory.split()[1]) / 1024:.1f} MB, "
            f"{len(handed) / len(delays_s):.2%} tracked, median turn {1000 * np.median(delays_s):.2f} ms, "
            f"CPU {1000 * (time.process_time() - cpu_s) / len(delays_s):.2f} ms a frame",
            flush=True,
        )
        handed.clear()
    pupil.close()


def player(stream: Stream, user_dir: str) -> None:
    """The datums are detected without the profile, so that mapping has to solve every pose again."""
    stream.save_profile(user_dir)
    detections, packed = [Detection(eye_id, synchronous=True) for eye_id in (0, 1)], []
    for detection in detections:
        detection.configure(Choice(on=True))
    start_s = time.process_time()
    for time_s in np.arange(0, stream.seconds, 1 / stream.rate_hz).tolist():
        for detection in detections:
            packed.append(msgpack.packb(detection.on_frame(stream.frame(detection.eye_id, time_s), time_s, None)[1]))
            if len(packed) % 1000 < 2:
                detection.report()
    detected_s, profile = time.process_time(), ProfileStore(own_folder(user_dir)).load("default")
    mapper = CornealMapper(profile)
    gazes = sum(len(mapper.map(msgpack.unpackb(datum))) for datum in packed)
    detect_ms, map_ms = 1000 * np.diff([start_s, detected_s, time.process_time()]) / len(packed)
    print(f"{len(packed)} frames, {gazes} gazes; CPU a frame: detection {detect_ms:.2f} ms, mapping {map_ms:.2f} ms")


def in_capture(stream: Stream, port: int) -> None:
    """Delay runs from a frame's leaving this client until its 3d datum is back, so it includes Pupil's sockets."""
    with UnityClient(port) as client:
        sent_s: List[float] = []

        def frame(eye_id: int) -> Array:
            sent_s.append(client.now_s())
            return stream.frame(eye_id, sent_s[-1])

        with streaming(client, frame, focal_px=float(stream.camera.focal_px), rate_hz=stream.rate_hz):
            client.notify(CHOOSE_US)
            for name, gazer in (("stock", "GazerHMD3D"), ("eyetrack_vr", "CornealGazer")):
                # No profile: one from another camera would spare us the pose. Neither detector has a gazer.
                client.notify({"subject": "eyetrack_vr.set", "gazer": gazer, "profile": "benchmark"})
                time.sleep(2 * WARM_UP_S)
                delays_s, start_s = [], client.now_s()
                with client.subscription("pupil.0.3d", "pupil.1.3d") as subscriber:
                    while client.now_s() < start_s + stream.seconds + 1:
                        if subscriber.poll(100):
                            packed, now_s = subscriber.recv_multipart()[1], client.now_s()
                            datum = msgpack.unpackb(packed)
                            if ("eyetrack_vr" in datum) != (name == "eyetrack_vr"):
                                raise SystemExit(f"{datum['method']} is running in place of {name}")
                            taken_s = datum["timestamp"]
                            if 0 < taken_s - start_s - 0.5 < stream.seconds:
                                delays_s.append(now_s - taken_s)
                frames = sum(0 < time_s - start_s - 0.5 < stream.seconds for time_s in sent_s)
                print(f"{name}: fed {frames / 2 / stream.seconds:.0f} Hz an eye; {summary(delays_s, frames)}")
