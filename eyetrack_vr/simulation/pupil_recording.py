"""Writes what Capture would record of a simulated wearer. It runs on a workstation only."""

import bisect
import math
import uuid
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from pathlib import Path

import av
import msgpack
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.files import write_json
from eyetrack_vr.protocol import subjects
from eyetrack_vr.simulation.eye_camera import EyeCamera
from eyetrack_vr.simulation.unity_messages import Message, UnitySettings, calibration_script
from eyetrack_vr.simulation.wearer import Moment, WornEye

START_S, REACTION_S = 1000.0, 0.205
CAMERA_LAG_S = (
    0.0005  # of the left one. Simulated saccades take no time, so one between the frames would cross the eyes
)
TIME_BASE = Fraction(1, 65535)  # Pupil's
# By codec: the encoder and its options.
ENCODERS = {"mjpeg": ("mjpeg", {"qmin": "2", "qmax": "2"}), "h264": ("libx264", {"crf": "14", "preset": "veryfast"})}


class Session:
    """Script it by calling its methods in order, then `write` it. `moment` holds slip, pupil size and lids."""

    def __init__(self, wearer: Sequence[WornEye], *, seed: int = 0, settings: UnitySettings | None = None) -> None:
        self.wearer, self.seed, self.settings = wearer, seed, settings or UnitySettings()
        self.now_s, self.moment = START_S, Moment(np.array([0.0, 0.0, 1000.0]))
        self.notifications: list[Message] = []
        self.annotations: list[Message] = []
        self._times_s, self._moments = [-math.inf], [self.moment]

    @property
    def duration_s(self) -> float:
        return self.now_s - START_S

    def hold(self, seconds: float, moment: Moment | None = None) -> None:
        """The eyes follow after a reaction time."""
        self._times_s.append(self.now_s + REACTION_S)
        self._moments.append(moment or self.moment)
        self.now_s += seconds

    def notify(self, message: Message) -> None:
        self.notifications.append({"timestamp": self.now_s, **message, "topic": f"notify.{message['subject']}"})

    def annotate(self, label: str, **fields: object) -> None:
        """Marks the present time, as hmd-eyes' AnnotationPublisher does."""
        self.annotations.append(
            {"topic": "annotation", "label": label, "timestamp": self.now_s, "duration": 0.0, **fields}
        )

    def calibrate(self, targets_headset_mm: Array) -> None:
        for time_s, message in calibration_script(targets_headset_mm, self.now_s, self.settings):
            if message.get("record"):
                self.notify({**message, "timestamp": time_s})
        for target_mm in targets_headset_mm:
            self.moment = self.moment._replace(target_headset_mm=target_mm)
            self.hold(self.settings.sample_offsets_s()[-1])

    def validate(self, targets_headset_mm: Array) -> None:
        """The same run from Unity, with "validate next run" switched on."""
        earlier = len(self.notifications)
        self.calibrate(targets_headset_mm)
        references = [sample for message in self.notifications[earlier:] for sample in message.get("ref_data", ())]
        self.notify({"subject": subjects.VALIDATION_RESULT, "ref_list": references})

    def moment_at(self, time_s: float) -> Moment:
        return self._moments[bisect.bisect(self._times_s, time_s) - 1]

    def write(
        self, folder: Path, *, rate_hz: float = 30.0, codec: str = "mjpeg", advance: Callable[[int], object] = abs
    ) -> Path:
        folder.mkdir(parents=True)
        for eye in self.wearer:
            eye_id, camera = eye.display.eye_id, EyeCamera(eye, self.seed)
            times_s = np.arange(START_S + eye_id * CAMERA_LAG_S, self.now_s, 1 / rate_hz)
            frames = (camera.frame(self.moment_at(time_s)) for time_s in times_s)
            write_video(folder / f"eye{eye_id}.mp4", frames, times_s, codec=codec, advance=advance)
            _write_intrinsics(folder / f"eye{eye_id}.intrinsics", eye.camera.size_px, eye.stated_focal_px)
        write_pldata(folder / "notify.pldata", self.notifications)
        if self.annotations:
            write_pldata(folder / "annotation.pldata", self.annotations)
        write_json(
            folder / "info.player.json",
            {
                "duration_s": self.duration_s,
                "meta_version": "2.3",
                "min_player_version": "2.0",
                "recording_name": folder.name,
                "recording_software_name": "Pupil Capture",
                "recording_software_version": "3.5.1",
                "recording_uuid": str(uuid.uuid4()),
                "start_time_synced_s": START_S,
                "start_time_system_s": 1.7e9,
                "system_info": "simulated wearer",
            },
        )
        return folder


def write_video(
    path: Path, frames: Iterable[Array], times_s: Array, *, codec: str = "mjpeg", advance: Callable[[int], object] = abs
) -> None:
    """With its file of timestamps."""
    encoder, options = ENCODERS[codec]
    with av.open(str(path.absolute()), "w") as container:
        stream = container.add_stream(encoder, options=options)
        assert isinstance(stream, av.VideoStream)
        stream.cctx.pix_fmt, stream.cctx.time_base, stream.cctx.thread_count = "yuvj420p", TIME_BASE, 1
        for index, (gray, time_s) in enumerate(zip(frames, times_s)):
            if not index:
                stream.cctx.height, stream.cctx.width = gray.shape
            planes = np.vstack([gray, np.full((len(gray) // 2, gray.shape[1]), 128, np.uint8)])
            frame = av.VideoFrame.from_ndarray(planes, format="yuvj420p")
            frame.pts, frame.time_base = round((time_s - times_s[0]) / TIME_BASE), TIME_BASE
            container.mux(stream.encode(frame))
            advance(1)
        container.mux(stream.encode())
    np.save(path.with_name(f"{path.stem}_timestamps.npy"), times_s)


def write_pldata(path: Path, messages: Iterable[Message]) -> None:
    times_s = []
    with path.open("wb") as file:
        for message in messages:
            file.write(msgpack.packb((message["topic"], msgpack.packb(message))))
            times_s.append(message["timestamp"])
    np.save(path.with_name(f"{path.stem}_timestamps.npy"), np.array(times_s, float))


def _write_intrinsics(path: Path, size_px: tuple[int, int], focal_px: float) -> None:
    matrix = [[focal_px, 0.0, size_px[0] / 2], [0.0, focal_px, size_px[1] / 2], [0.0, 0.0, 1.0]]
    camera = {"camera_matrix": matrix, "dist_coefs": [[0.0] * 5], "resolution": size_px, "cam_type": "radial"}
    path.write_bytes(msgpack.packb({"version": 1, str(size_px): camera}))
