"""Live gaze from a running Capture or Service. It only listens."""

import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgpack
import numpy as np
import zmq

from eyetrack_vr.errors import InputError
from eyetrack_vr.features.types import USABLE_CONFIDENCE
from eyetrack_vr.gaze.pairing import CLOCK_STEP_S
from eyetrack_vr.quality.measures import fick_angles_deg
from eyetrack_vr.recording.pldata import DAMAGE

REPLY_TIMEOUT_MS, SILENT_S = 3000, 1.0
MOST_SAMPLES = 100_000
LONGEST_JOINED_S = 0.25


class MonitorSample(NamedTuple):
    timestamp_s: float
    confidence: float
    right_deg: float  # NaN under a confidence of 0.6
    down_deg: float
    distance_m: float  # NaN with one eye too


class GazeFeed:
    """The last `window_s` of gaze."""

    def __init__(self, subscriber: Any, window_s: float) -> None:
        self.window_s, self.samples = window_s, deque[MonitorSample](maxlen=MOST_SAMPLES)
        self.received = self.flat = 0  # flat: from a gazer with no 3D point
        self._subscriber, self._heard_s = subscriber, -math.inf

    def read(self, seconds: float) -> None:
        end_s = time.monotonic() + seconds
        while (left_s := end_s - time.monotonic()) > 0 and self._subscriber.poll(1000 * left_s):
            try:
                self._add(msgpack.unpackb(self._subscriber.recv_multipart()[1], strict_map_key=False))
            except (KeyError, IndexError, *DAMAGE):
                self.flat += 1

    def _add(self, datum: dict[str, Any]) -> None:
        time_s, confidence = float(datum["timestamp"]), float(datum["confidence"])
        point_mm = np.array(datum["gaze_point_3d"], float).reshape(3)
        if not math.isfinite(time_s + confidence):
            return
        point_mm *= math.copysign(1, point_mm[2]) if confidence >= USABLE_CONFIDENCE else math.nan
        distance_m = math.hypot(*point_mm) / 1000 if "eye_centers_3d" in datum else math.nan
        step_s = time_s - self.samples[-1].timestamp_s if self.samples else 0.0
        if step_s < -CLOCK_STEP_S:
            self.samples.clear()
        elif step_s > LONGEST_JOINED_S:
            self.samples.append(MonitorSample(time_s - step_s / 2, math.nan, math.nan, math.nan, math.nan))
        right_deg, down_deg = fick_angles_deg(point_mm).tolist()
        self.samples.append(MonitorSample(time_s, confidence, right_deg, down_deg, distance_m))
        while self.samples[0].timestamp_s < time_s - self.window_s:
            self.samples.popleft()
        self.received, self._heard_s = self.received + 1, time.monotonic()

    def status(self) -> str:
        if time.monotonic() - self._heard_s > SILENT_S:
            return "The gazer gives no 3D point" if self.flat else "No gaze arrives: calibrate, or choose a profile"
        recent = [one for one in self.samples if one.timestamp_s > self.samples[-1].timestamp_s - 1]
        usable = sum(one.confidence >= USABLE_CONFIDENCE for one in recent)
        return f"{len(recent)} samples in the last second, {usable} usable"


@contextmanager
def listening(host: str, port: int, window_s: float) -> Iterator[GazeFeed]:
    context = zmq.Context()
    try:
        remote, subscriber = context.socket(zmq.REQ), context.socket(zmq.SUB)
        remote.rcvtimeo = remote.sndtimeo = REPLY_TIMEOUT_MS
        try:
            remote.connect(f"tcp://{host}:{port}")
            remote.send(b"SUB_PORT")
            subscriber.connect(f"tcp://{host}:{int(remote.recv())}")
        except (zmq.ZMQError, ValueError) as error:
            raise InputError(f"no Pupil Remote answers at {host}:{port}: start Capture or Service") from error
        subscriber.subscribe(b"gaze.")
        yield GazeFeed(subscriber, window_s)
    finally:
        context.destroy(linger=0)


class GazePlot:
    def __init__(self, figure: Any, window_s: float) -> None:
        self._figure = figure
        gaze, depth, confidence = figure.subplots(3, sharex=True)
        gaze.set(ylabel="gaze, °", ylim=(-35, 35))
        depth.set(ylabel="depth, m", yscale="log", ylim=(0.1, 25))
        depth.set_yticks([0.1, 0.3, 1, 3, 10], ["0.1", "0.3", "1", "3", "10"])
        confidence.set(
            ylabel="confidence", ylim=(-0.05, 1.05), xlabel="s before the newest sample", xlim=(-window_s, 0)
        )
        confidence.axhline(USABLE_CONFIDENCE, color="grey", linestyle=":")
        # In the order of `MonitorSample`.
        plots = ((confidence, None), (gaze, "right"), (gaze, "down"), (depth, None))
        self.lines = [axes.plot([], [], label=label, linewidth=1)[0] for axes, label in plots]
        gaze.legend(loc="upper left", ncols=2)
        for axes in figure.axes:
            axes.grid(alpha=0.3)

    def update(self, feed: GazeFeed) -> None:
        self._figure.suptitle(feed.status())
        if feed.samples:
            times_s, *columns = np.array(feed.samples).T
            for line, values in zip(self.lines, columns):
                line.set_data(times_s - times_s[-1], values)
