"""The runs of live.py."""

import multiprocessing
import time
from pathlib import Path
from typing import Any, List, Optional, Sequence

import host_double  # noqa: F401
import msgpack
import numpy as np
from host_double.pupil import Eye, World, intrinsics

from eyetrack_vr.arrays import Array
from eyetrack_vr.benchmarking.film import Film
from eyetrack_vr.calibration.store import ProfileStore
from eyetrack_vr.capture.detection import Choice, Detection
from eyetrack_vr.capture.settings import own_folder
from eyetrack_vr.features.network import Network
from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.pipeline.mappers import CornealMapper
from eyetrack_vr.protocol import OURS, Message
from eyetrack_vr.simulation.camera_stream import streaming
from eyetrack_vr.simulation.unity_client import UnityClient

WORLD_RATE_HZ, WARM_UP_S, REPORT_S = 60.0, 2.0, 600.0
WEARER_SEED = 21
CHOOSE_US = {"subject": "start_plugin", "name": "HeadsetChoreography"}


class Stream(Film):
    """The film, looped for so long."""

    def __init__(self, camera: Optional[str], rate_hz: float, seconds: float, speed: float) -> None:
        super().__init__(WEARER_SEED, PUPIL_CAMERAS[camera] if camera else None)
        self.rate_hz, self.seconds, self.speed = rate_hz, seconds, speed
        self.size_px, self.stated_focal_px = self.eyes[0].camera.size_px, self.eyes[0].stated_focal_px

    def now_s(self) -> float:
        """Pupil's clock, which runs `speed` times as fast as the real one."""
        return self.speed * time.monotonic()

    def save_profile(self, user_dir: str) -> None:
        ProfileStore(own_folder(user_dir)).save(self.profile(Network()))


class Meter:
    """Reports on one process's datums of a topic, for every ten minutes of a stream."""

    def __init__(self, name: str, stream: Stream, start_s: float) -> None:
        self._name, self._stream, self._start_s = name, stream, start_s + WARM_UP_S
        self._reported_s, self._cpu_s = 0.0, 0.0
        self._delays_s: List[float] = []

    def count(self, timestamp_s: float) -> None:
        end_s = min(self._reported_s + REPORT_S, self._stream.seconds)
        if timestamp_s < self._start_s:
            self._cpu_s = time.process_time()
        elif timestamp_s < self._start_s + end_s:
            self._delays_s.append((self._stream.now_s() - timestamp_s) / self._stream.speed)
        elif self._reported_s < end_s:
            frames, cpu_s = (end_s - self._reported_s) * self._stream.rate_hz, time.process_time()
            memory = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmRSS" in line)
            print(
                f"to {end_s:.0f} s, {self._name}: {summary(self._delays_s, frames)}, "
                f"CPU {1000 * (cpu_s - self._cpu_s) / frames:.2f} ms a frame, {int(memory.split()[1]) / 1024:.1f} MiB",
                flush=True,
            )
            self._reported_s, self._cpu_s, self._delays_s = end_s, cpu_s, []


def summary(delays_s: Sequence[float], frames: float) -> str:
    if not delays_s:
        return f"none of {frames:.0f} frames came back in time; try a lower rate"
    median_ms, late_ms = 1000 * np.percentile(delays_s, [50, 99])
    return f"{len(delays_s) / frames:.2%} of {frames:.0f} frames, delay median {median_ms:.2f} ms, 99% {late_ms:.2f} ms"


def pace(stream: Stream, user_dir: str) -> None:
    """Delay runs from the moment at which a frame is due until its 3d datum, or gaze, is handed to Pupil."""
    stream.save_profile(user_dir)
    pipes = [multiprocessing.Pipe() for _ in range(2)]
    start_s = stream.now_s() + 3.0 * stream.speed
    eyes = [
        multiprocessing.Process(target=_paced_eye, args=(stream, user_dir, eye_id, far_end, start_s))
        for eye_id, (_, far_end) in enumerate(pipes)
    ]
    for eye in eyes:
        eye.start()
    meter = Meter("gaze", stream, start_s)

    def send(message: Message) -> None:
        packed = msgpack.packb(message)
        if message["topic"].startswith("gaze"):
            meter.count(message["timestamp"])
        if message["topic"] == "notify.eyetrack_vr.eye.configure":
            for near_end, _ in pipes:
                near_end.send_bytes(packed)

    world = World("capture", user_dir, send, stream.now_s)
    world.inbox.append(CHOOSE_US)
    while any(eye.is_alive() for eye in eyes):
        time.sleep(1 / WORLD_RATE_HZ / stream.speed)
        for near_end, _ in pipes:
            while near_end.poll():
                message = msgpack.unpackb(near_end.recv_bytes())
                (world.inbox if "subject" in message else world.pupil_inbox).append(message)
        world.turn()
    world.close()


def _paced_eye(stream: Stream, user_dir: str, eye_id: int, pipe: Any, start_s: float) -> None:
    meter = Meter(f"eye {eye_id}", stream, start_s)

    def send(message: Message) -> None:
        pipe.send_bytes(msgpack.packb(message))
        if message["topic"].endswith("3d"):
            meter.count(message["timestamp"])
            if message[OURS]["model"] is None and message["timestamp"] > start_s + WARM_UP_S:
                raise SystemExit(f"eye {eye_id} is running without the profile")

    eye = Eye(eye_id, "capture", user_dir, send, stream.now_s)
    eye.capture.intrinsics = intrinsics(stream.size_px, stream.stated_focal_px)
    while stream.now_s() < start_s:  # the profile comes in a later message than the choice of detector
        if pipe.poll(0.01):
            eye.inbox.append(msgpack.unpackb(pipe.recv_bytes()))
        eye.turn()
    for index in range(round((WARM_UP_S + stream.seconds + 0.5) * stream.rate_hz)):
        time_s = (index + 0.25) / stream.rate_hz
        time.sleep(max(start_s + time_s - stream.now_s(), 0) / stream.speed)
        eye.turn(stream.frame(eye_id, time_s), start_s + time_s)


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

        with streaming(client, frame, focal_px=stream.stated_focal_px, rate_hz=stream.rate_hz):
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
