"""The notifications that hmd-eyes sends, with no sockets.

This is written from the C# and shares nothing with `protocol/`, so that it can test it.
"""

from typing import Any, Dict, List, NamedTuple, Tuple

import msgpack
import numpy as np

from eyetrack_vr.arrays import Array

Message = Dict[str, Any]


class UnitySettings(NamedTuple):
    """hmd-eyes' default calibration settings, in a Vive."""

    seconds_per_target: float = 1.5
    ignore_initial_s: float = 0.3
    samples_per_target: int = 30
    frame_rate_hz: float = 90.0
    aspect: float = 0.9  # of Unity's camera
    ipd_mm: float = 63.0

    def sample_offsets_s(self) -> List[float]:
        """When, after its onset, a target is sampled. Unity samples on frames, and moves on with the last sample."""
        frame_s = 1 / self.frame_rate_hz
        interval_s = (self.seconds_per_target - self.ignore_initial_s) / self.samples_per_target
        step = max(1, int(np.ceil(interval_s / frame_s - 0.5)))
        frames = [max(step, int(np.ceil(self.ignore_initial_s / frame_s - 0.5)))]
        while len(frames) < self.samples_per_target and frames[-1] / self.frame_rate_hz < self.seconds_per_target:
            frames.append(frames[-1] + step)
        return [frame / self.frame_rate_hz for frame in frames]


def connection_messages() -> List[Message]:
    return [
        {"subject": "eye_process.should_start.1", "eye_id": 1, "delay": float(np.float32(0.1))},
        {"subject": "eye_process.should_start.0", "eye_id": 0, "delay": float(np.float32(0.2))},
        {"subject": "set_detection_mapping_mode", "mode": "3d"},
    ]


def start_messages(settings: UnitySettings) -> List[Message]:
    half_ipd_mm = float(np.float32(settings.ipd_mm / 2))
    return [
        {"subject": "start_plugin", "name": "HMD3DChoreographyPlugin"},
        {
            "subject": "calibration.should_start",
            "translation_eye0": [half_ipd_mm, 0.0, 0.0],
            "translation_eye1": [-half_ipd_mm, 0.0, 0.0],
            "record": True,
        },
    ]


def reference_message(target_headset_mm: Array, onset_s: float, settings: UnitySettings) -> Message:
    """Unity holds 32-bit metres with y up, and divides y by its camera's aspect before it scales to millimetres."""
    position_m = (target_headset_mm * np.array([1, -1, 1]) / 1000 + 0.0).astype(np.float32)
    position_m[1] /= np.float32(settings.aspect)
    sent_mm = position_m * np.float32(1000)
    samples = [{"mm_pos": sent_mm.tolist(), "timestamp": float(onset_s + s)} for s in settings.sample_offsets_s()]
    return {"subject": "calibration.add_ref_data", "ref_data": samples, "record": True}


def stop_message() -> Message:
    return {"subject": "calibration.should_stop", "record": True}


def calibration_script(
    targets_headset_mm: Array, start_s: float, settings: UnitySettings
) -> List[Tuple[float, Message]]:
    """A whole calibration, each message with its time. Target i appears at start_s + i * sample_offsets_s()[-1]."""
    dwell_s = settings.sample_offsets_s()[-1]
    script = [(start_s, message) for message in start_messages(settings)]
    for index, target_mm in enumerate(targets_headset_mm):
        onset_s = start_s + index * dwell_s
        script.append((onset_s + dwell_s, reference_message(target_mm, onset_s, settings)))
    return [*script, (script[-1][0], stop_message())]


def wire_frames(message: Message) -> List[bytes]:
    return [f"notify.{message['subject']}".encode(), _pack(message)]


def _pack(value: Any, key: str = "") -> bytes:
    """The C# sends timestamps in 64 bits and every other real in 32, which msgpack cannot mix in one call."""
    packer = msgpack.Packer(use_single_float=key != "timestamp")
    if isinstance(value, dict):
        parts = [packer.pack_map_header(len(value)), *(_pack(name) + _pack(item, name) for name, item in value.items())]
    elif isinstance(value, list):
        parts = [packer.pack_array_header(len(value)), *(_pack(item) for item in value)]
    else:
        parts = [packer.pack(value)]
    return b"".join(parts)
