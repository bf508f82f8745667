"""The scene messages that the Unity package would send of a scripted world. Metres, with y up."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from eyetrack_vr.arrays import Array
from eyetrack_vr.protocol import Message, subjects

Motion = Callable[[Array], tuple[Array, Rotation]]  # times to a position and a rotation for each
MESSAGE_S = 0.5
NECK_M, NECK_TO_EYES_M = np.array([0.0, 1.5, -0.1]), np.array([0.0, 0.1, 0.1])


class SceneObject(NamedTuple):
    name: str
    shape: str
    size_m: Sequence[float]
    motion: Motion


def moving(position_m: Sequence[float], velocity_m_s: Sequence[float] = (0, 0, 0), start_s: float = 0.0) -> Motion:
    """Returns a straight and even motion, which by default is rest."""
    return lambda times_s: (
        np.add(position_m, np.outer(times_s - start_s, velocity_m_s)),
        Rotation.identity(len(times_s)),
    )


def swinging_head(amplitude_deg: float = 30.0, rate_hz: float = 0.5) -> Motion:
    """Returns a head that turns from side to side about its neck and nods a little. At rest its eyes are at 1.6 m."""

    def motion(times_s: Array) -> tuple[Array, Rotation]:
        phases = 2 * np.pi * rate_hz * times_s[:, None] * (1, 0.7, 0.4)
        turns = Rotation.from_euler("YXZ", amplitude_deg * np.sin(phases) * (1, 0.2, 0.1), degrees=True)
        return NECK_M + turns.apply(NECK_TO_EYES_M), turns

    return motion


def points_headset_mm(head: Motion, times_s: Array, points_world_m: Array) -> Array:
    """Returns where points of the world lie in the headset's frame at those times."""
    positions_m, turns = head(times_s)
    return np.asarray(1000 * turns.inv().apply(points_world_m - positions_m) * (1, -1, 1))


def scene_messages(
    head: Motion, objects: Sequence[SceneObject], start_s: float, end_s: float, *, rate_hz: float = 90.0
) -> Iterator[Message]:
    """Yields the notifications as Capture records them, with every pose on every frame."""
    frames_s, frames = np.arange(start_s, end_s, 1 / rate_hz), round(MESSAGE_S * rate_hz)
    for first in range(0, len(frames_s), frames):
        times_s = frames_s[first : first + frames]
        yield {
            "subject": subjects.SCENE,
            "topic": f"notify.{subjects.SCENE}",
            "timestamp": float(times_s[-1]),
            "record": True,
            "version": 1,
            "head": _rows(head, times_s),
            "objects": [
                {"name": one.name, "shape": one.shape, "poses": _rows(one.motion, times_s, one.size_m)}
                for one in objects
            ],
        }


def _rows(motion: Motion, times_s: Array, size_m: Sequence[float] = ()) -> list[list[float]]:
    positions_m, turns = motion(times_s)
    return list(np.column_stack([times_s, positions_m, turns.as_quat(), np.tile(size_m, (len(times_s), 1))]).tolist())
