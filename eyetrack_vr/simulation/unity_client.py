"""A stand-in for a Unity scene with hmd-eyes, talking to a running Capture or Service."""

import time
from contextlib import contextmanager
from typing import Any, Iterator, List, Optional, Tuple

import msgpack
import numpy as np
import zmq

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.simulation import unity_messages
from eyetrack_vr.simulation.unity_messages import Message, UnitySettings, wire_frames
from eyetrack_vr.simulation.unity_parser import UnityGaze, UnityPupil, parse_gaze, parse_pupil


class UnityClient:
    """Connects as hmd-eyes does, which starts the eye processes. Use it in a `with` block."""

    def __init__(
        self,
        port: int = 50020,
        *,
        host: str = "127.0.0.1",
        settings: Optional[UnitySettings] = None,
        timeout_s: float = 30.0,
    ) -> None:
        self.settings = settings or UnitySettings()
        self.timeout_s = timeout_s
        self.target_headset_mm: Array = np.array([0.0, 0.0, 1000.0])  # what the scene shows now
        self._host = host
        self._context = zmq.Context()
        self._context.setsockopt(zmq.LINGER, 200)
        self._remote = self._connect(zmq.REQ, port)
        try:
            self._sub_port, self._pub_port = int(self.command("SUB_PORT")), int(self.command("PUB_PORT"))
            self._publisher = self.new_publisher()
            self.pupil_version = self.command("v")
            for message in unity_messages.connection_messages():
                self.notify(message)
            before_s, pupil_s, after_s = time.perf_counter(), float(self.command("t")), time.perf_counter()
        except BaseException:
            self._context.destroy()
            raise
        self._clock_offset_s = pupil_s - (before_s + after_s) / 2

    def __enter__(self) -> "UnityClient":
        return self

    def __exit__(self, *_: object) -> None:
        self._context.destroy()

    def now_s(self) -> float:
        """The time on Pupil's clock."""
        return time.perf_counter() + self._clock_offset_s

    def command(self, text: str) -> str:
        """A Pupil Remote command, such as "R" to start a recording and "r" to stop it."""
        return self._request([text.encode()])

    def notify(self, message: Message) -> None:
        self._request(wire_frames(message))

    def new_publisher(self) -> Any:
        return self._connect(zmq.PUB, self._pub_port)

    def calibrate(self, targets_headset_mm: Array) -> Message:
        """Show the targets in real time, and return Pupil's `calibration.successful` or `calibration.failed`."""
        with self.subscription("notify.calibration.successful", "notify.calibration.failed") as outcomes:
            for message in unity_messages.start_messages(self.settings):
                self.notify(message)
            for target_mm in targets_headset_mm:
                self.target_headset_mm, onset_s = target_mm, self.now_s()
                time.sleep(self.settings.sample_offsets_s()[-1])
                references = unity_messages.reference_message(target_mm, onset_s, self.settings)
                self._publisher.send_multipart(wire_frames(references))
            self._publisher.send_multipart(wire_frames(unity_messages.stop_message()))
            if not outcomes.poll(self.timeout_s * 1000):
                raise InputError(f"Pupil did not answer the calibration within {self.timeout_s:g} s")
            return _receive(outcomes)[1]

    def look_at(self, target_headset_mm: Array, seconds: float = 1.0) -> List[UnityGaze]:
        """Show a target, and return the gaze that arrives meanwhile for frames taken after the eyes have settled."""
        self.target_headset_mm, settled_s = target_headset_mm, self.now_s() + self.settings.ignore_initial_s
        gazes = [parse_gaze(topic, datum) for topic, datum in self.listen("gaze.3d", seconds)]
        return [gaze for gaze in gazes if gaze.timestamp_s >= settled_s]

    def pupils(self, seconds: float) -> List[UnityPupil]:
        return [parse_pupil(datum) for _, datum in self.listen("pupil.", seconds)]

    def listen(self, topic_prefix: str, seconds: float) -> List[Tuple[str, Message]]:
        received, end_s = [], self.now_s() + seconds
        with self.subscription(topic_prefix) as subscriber:
            while self.now_s() < end_s:
                if subscriber.poll(10):
                    received.append(_receive(subscriber))
        return received

    @contextmanager
    def subscription(self, *topic_prefixes: str) -> Iterator[Any]:
        with self._connect(zmq.SUB, self._sub_port) as subscriber:
            for prefix in topic_prefixes:
                subscriber.subscribe(prefix)
            yield subscriber

    def _connect(self, kind: int, port: int) -> Any:
        socket = self._context.socket(kind)
        socket.connect(f"tcp://{self._host}:{port}")
        return socket

    def _request(self, frames: List[bytes]) -> str:
        self._remote.send_multipart(frames)
        if not self._remote.poll(self.timeout_s * 1000):
            raise InputError(f"no answer from Pupil Remote at {self._remote.last_endpoint.decode()}")
        return str(self._remote.recv_string())


def _receive(subscriber: Any) -> Tuple[str, Message]:
    topic, payload = subscriber.recv_multipart()[:2]
    return topic.decode(), msgpack.unpackb(payload, strict_map_key=False)
