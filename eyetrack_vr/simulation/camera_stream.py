"""Stand-in eye cameras: frames streamed to the `HMD_Streaming_Source` of Pupil's eye processes."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from typing import Callable, Dict, Iterator, List, Mapping, Sequence, Tuple

import msgpack
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.simulation.eye_camera import EyeCamera
from eyetrack_vr.simulation.unity_client import UnityClient
from eyetrack_vr.simulation.wearer import Moment, WornEye

# Pupil skips to the newest frame in its queue, as a camera does. With its default queue of one the others wait in the
# network's buffers, and a loop that is slower than the stream falls behind by seconds.
QUEUED_FRAMES = 100
FrameSource = Callable[[int], Array]  # an eye's id to its next raw gray frame


def cycled_images(images_by_eye: Mapping[int, Sequence[Array]]) -> FrameSource:
    cycles = {eye_id: itertools.cycle(images) for eye_id, images in images_by_eye.items()}
    return lambda eye_id: next(cycles[eye_id])


class WearerFrames:
    """A wearer who looks at the client's target. Set `moment` to change slip, pupil size or lids; its target is unused.

    A few takes of each moment are rendered once and then cycled, so noise repeats: do not measure precision on this.
    """

    def __init__(self, wearer: Sequence[WornEye], client: UnityClient, *, seed: int = 0, takes: int = 2) -> None:
        self.moment = Moment(client.target_headset_mm)
        self._client, self._takes = client, takes
        self._cameras = [EyeCamera(eye, seed) for eye in wearer]
        self._sources: Dict[Tuple[object, ...], FrameSource] = {}

    def __call__(self, eye_id: int) -> Array:
        return self._source(self._client.target_headset_mm)(eye_id)

    def prepare(self, targets_headset_mm: Array) -> None:
        """Render these targets ahead, so that the stream does not stall when they appear."""
        for target_mm in targets_headset_mm:
            self._source(target_mm)

    def _source(self, target_headset_mm: Array) -> FrameSource:
        moment = self.moment._replace(target_headset_mm=target_headset_mm)
        key = (*target_headset_mm.tolist(), *moment[1:])
        if key not in self._sources:
            takes = [[camera.frame(moment) for _ in range(self._takes)] for camera in self._cameras]
            self._sources[key] = cycled_images(dict(enumerate(takes)))
        return self._sources[key]


def frame_message(eye_id: int, gray: Array, *, index: int, timestamp_s: float, focal_px: float) -> List[bytes]:
    height, width = gray.shape
    header = {
        "topic": _topic(eye_id),
        "width": width,
        "height": height,
        "index": index,
        "timestamp": timestamp_s,
        "format": "gray",
        "projection_matrix": [float(focal_px), 0.0, width / 2, 0.0, float(focal_px), height / 2, 0.0, 0.0, 1.0],
    }
    return [_topic(eye_id).encode(), msgpack.packb(header), gray.astype(np.uint8, casting="safe").tobytes()]


@contextmanager
def streaming(
    client: UnityClient, frames: FrameSource, *, focal_px: float, rate_hz: float = 30.0, eye_ids: Sequence[int] = (0, 1)
) -> Iterator[None]:
    """Stream during the block, which begins once every eye answers with pupil datums. Pupil remembers the source."""
    stopped = Event()

    def stream() -> None:
        with client.new_publisher() as publisher:
            for index in itertools.count():
                now_s = client.now_s()
                for eye_id in eye_ids:
                    message = frame_message(eye_id, frames(eye_id), index=index, timestamp_s=now_s, focal_px=focal_px)
                    publisher.send_multipart(message)
                if stopped.wait(-time.perf_counter() % (1 / rate_hz)):
                    return

    with ThreadPoolExecutor(1) as pool:
        streamer = pool.submit(stream)
        try:
            _attach(client, eye_ids, gave_up=streamer.done)
            yield
        finally:
            stopped.set()
            streamer.result()


def _attach(client: UnityClient, eye_ids: Sequence[int], gave_up: Callable[[], bool]) -> None:
    """An eye process that is still starting misses the request, so it is repeated."""
    silent, end_s = set(eye_ids), client.now_s() + client.timeout_s
    while silent:
        if client.now_s() > end_s or gave_up():
            raise InputError(f"no pupil datums from eye {min(silent)}")
        for eye_id in silent:
            source = {"name": "HMD_Streaming_Source", "args": {"topics": [_topic(eye_id)], "hwm": QUEUED_FRAMES}}
            client.notify({"subject": "start_eye_plugin", "target": f"eye{eye_id}", **source})
        silent -= {datum["id"] for _, datum in client.listen("pupil.", 1.0)}


def _topic(eye_id: int) -> str:
    return f"hmd_streaming.eye{eye_id}"
