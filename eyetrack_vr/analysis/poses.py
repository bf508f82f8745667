"""Interpolates the poses of the head and of objects to the times of gaze samples."""

import numpy as np

from eyetrack_vr.arrays import Array, dot, unit
from eyetrack_vr.recording.scene import LONGEST_GAP_S, POSITION, ROTATION, SIZE, TIME, SceneMessage

# A step both this large and this fast is the game's doing. HeadHistory.cs has the same limits.
SNAP_TURN_DEG, FASTEST_TURN_DEG_S = 15.0, 1000.0
TELEPORT_M, FASTEST_MOVE_M_S = 1.0, 50.0


def head_poses(rows: Array, times_s: Array, head_scale: float = 1.0) -> Array:
    """Returns a row like those given for each time; NaN outside them, and across gaps, snap turns and teleports.

    The curve is a Catmull-Rom spline: straight lines between frames at 90 Hz are 0.07° off in a quick head shake.
    """
    if len(rows) < 2:
        return np.full((len(times_s), rows.shape[1]), np.nan)
    rows = rows.copy()
    rows[:, ROTATION] = unit(rows[:, ROTATION])
    cosines = dot(rows[:-1, ROTATION], rows[1:, ROTATION])
    rows[1:, ROTATION] *= np.cumprod(np.copysign(1.0, cosines))[:, None]  # q and -q are the same rotation
    steps = np.diff(rows, axis=0)
    steps_s, turns_deg = steps[:, TIME], np.degrees(2 * np.arccos(np.minimum(np.abs(cosines), 1)))
    joined = (
        (steps_s <= LONGEST_GAP_S)
        & (turns_deg <= np.maximum(SNAP_TURN_DEG, FASTEST_TURN_DEG_S * steps_s))
        & (
            np.linalg.norm(steps[:, POSITION], axis=1)
            <= head_scale * np.maximum(TELEPORT_M, FASTEST_MOVE_M_S * steps_s)
        )
    )
    padded = np.zeros((len(rows) + 1, rows.shape[1]))
    padded[1:-1] = steps * joined[:, None]
    around = padded[:-1] + padded[1:]
    slopes = around / np.maximum(around[:, [TIME]], 1e-9)

    before = np.clip(np.searchsorted(rows[:, TIME], times_s, "right") - 1, 0, len(steps) - 1)
    step_s = steps_s[before, None]
    share = (times_s[:, None] - rows[before][:, [TIME]]) / step_s
    early, late = slopes[before] * step_s - steps[before], slopes[before + 1] * step_s - steps[before]
    poses: Array = rows[before] + share * (steps[before] + (1 - share) * ((1 - share) * early - share * late))
    poses[~joined[before] | (share[:, 0] < 0) | (share[:, 0] > 1)] = np.nan
    poses[:, ROTATION] = unit(poses[:, ROTATION])
    return poses


class ObjectPoses:
    """The objects of one message, with their nearest poses from the messages just before and after it."""

    def __init__(self, message: SceneMessage, before: SceneMessage | None, after: SceneMessage | None) -> None:
        numbers = {key: number for number, key in enumerate(message.keys)}
        rows, owners = [message.poses], [message.owners]
        for other, last in ((before, True), (after, False)):
            if other is not None:
                ours = np.array([numbers.get(key, -1) for key in other.keys], int)
                theirs = np.flatnonzero(ours >= 0)
                rows.append(other.poses[np.searchsorted(other.owners, theirs + last) - last])
                owners.append(ours[theirs])
        table, owner = np.concatenate(rows), np.concatenate(owners)
        keys = owner + 1j * table[:, TIME]  # complex numbers sort by object, then by time
        order = np.argsort(keys, kind="stable")
        self._rows, self._keys, self._owners = table.take(order, axis=0), keys[order], owner[order]
        self._firsts = np.searchsorted(self._owners, np.arange(len(numbers) + 1))

    def bounding_spheres(self) -> tuple[Array, Array]:
        """Returns a centre and a radius for each object, which hold it in all of its poses."""
        least, most = (extreme.reduceat(self._rows, self._firsts[:-1]) for extreme in (np.minimum, np.maximum))
        travel_m, sizes_m = (most - least)[:, POSITION], np.maximum(most, -least)[:, SIZE]
        return (least + most)[:, POSITION] / 2, (np.sqrt(dot(travel_m, travel_m)) + np.sqrt(dot(sizes_m, sizes_m))) / 2

    def at(self, objects: Array, times_s: Array) -> Array:
        """Returns a row for each pair of object and time. Before its first pose and after its last, an object rests."""
        following = np.searchsorted(self._keys, objects + 1j * times_s)
        first, last = self._firsts[objects], self._firsts[objects + 1] - 1
        before, after = (self._rows[np.clip(index, first, last)] for index in (following - 1, following))
        after[:, ROTATION] *= np.copysign(1.0, dot(before[:, ROTATION], after[:, ROTATION]))[:, None]
        share = np.clip((times_s - before[:, TIME]) / np.maximum(after[:, TIME] - before[:, TIME], 1e-9), 0, 1)
        poses: Array = before + share[:, None] * (after - before)
        return poses
