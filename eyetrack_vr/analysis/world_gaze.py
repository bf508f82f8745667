"""Puts gaze into Unity's world (metres, y up): each sample's ray, and the object that it meets."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from eyetrack_vr.analysis.object_choice import LEAST_SD_DEG, NOTHING, REACH_SDS, choose_objects
from eyetrack_vr.analysis.poses import ObjectPoses, head_poses
from eyetrack_vr.analysis.ray_hits import TINY, Approach, to_boxes, to_spheres
from eyetrack_vr.analysis.sampling import typical_period_s
from eyetrack_vr.arrays import Array, dot, unit
from eyetrack_vr.recording.scene import LONGEST_GAP_S, POSITION, ROTATION, SIZE, TIME, RecordedScene, SceneMessage

FLIP_Y = np.array([1.0, -1.0, 1.0])  # between the headset's frame and Unity's
ORIGIN, DIRECTION = ([f"world_{name}_{axis}" for axis in "xyz"] for name in ("origin", "direction"))
DISTANCE, OBJECT = "world_distance_m", "object"
VERGENCE_WINDOW_S = 0.1  # of a running median, which keeps the step at a saccade where it is


class WorldRays(NamedTuple):
    """NaN, or an empty name, where the scene does not tell."""

    origins_m: Array
    directions: Array
    distances_m: Array  # to the object, or without one to where the eyes converge
    objects: Array

    def columns(self) -> dict[str, Array]:
        numbers = zip([*ORIGIN, *DIRECTION, DISTANCE], [*self.origins_m.T, *self.directions.T, self.distances_m])
        return {**dict(numbers), OBJECT: self.objects}


class WorldMapper:
    """Maps blocks of samples, and notes in `presence` which objects were there: start, end and names."""

    def __init__(self, scene: RecordedScene, warn: Callable[[str], None], *, sd_deg: float = LEAST_SD_DEG) -> None:
        self.presence: list[tuple[float, float, frozenset[str]]] = []
        self._scene, self._sd_rad = scene, math.radians(sd_deg)
        self._earlier_ends_s = np.maximum.accumulate(np.r_[-np.inf, scene.ends_s[:-1]])
        if len(twice := np.flatnonzero(scene.starts_s < self._earlier_ends_s)):
            warn(
                f"The scene holds some times twice, from {scene.starts_s[twice[0]]:.3f} s on Pupil's clock: the clock "
                "stepped back, or there are two RecordedScene Recorders. The gaze at those times has no world ray."
            )

    def map(self, times_s: Array, directions_headset: Array, vergence_m: Array, usable: Array) -> WorldRays:
        """Only usable samples get an object. `vergence_m` is NaN where one eye gave the sample."""
        count = len(times_s)
        origins_m, directions = np.full((2, count, 3), np.nan)
        rays = WorldRays(origins_m, directions, np.full(count, np.nan), np.full(count, "", object))
        local, per_m = unit(directions_headset) * FLIP_Y, _smoothed_per_m(times_s, vergence_m)
        entries = np.searchsorted(self._scene.starts_s, times_s, "right") - 1
        known = (times_s >= self._earlier_ends_s[entries]) & np.isfinite(local).all(axis=1)
        for entry, rows in pd.Series(entries).groupby(np.where(known, entries, NOTHING)).indices.items():
            if (message := self._scene.message(entry)) is None:
                continue
            before, after = self._neighbours(entry)
            head = np.concatenate([one.head for one in (before, message, after) if one is not None])
            poses = head_poses(head[np.unique(head[:, TIME], return_index=True)[1]], times_s[rows], message.head_scale)
            rows, poses = rows[posed := np.isfinite(poses[:, TIME])], poses[posed]
            if not len(rows):
                continue
            self._note_presence(entry, message)
            rays.origins_m[rows] = poses[:, POSITION]
            rays.directions[rows] = Rotation.from_quat(poses[:, ROTATION]).apply(local[rows])
            rays.distances_m[rows] = message.head_scale / per_m[rows]
            if len(rows := rows[usable[rows]]) and message.keys:
                self._meet(rays, rows, times_s[rows], per_m[rows], message, ObjectPoses(message, before, after))
        return rays

    def _neighbours(self, entry: int) -> tuple[SceneMessage | None, SceneMessage | None]:
        scene = self._scene

        def joined(first: int) -> bool:
            return 0 <= first < len(scene) - 1 and 0 <= scene.starts_s[first + 1] - scene.ends_s[first] <= LONGEST_GAP_S

        return scene.message(entry - 1) if joined(entry - 1) else None, scene.message(entry + 1) if joined(
            entry
        ) else None

    def _note_presence(self, entry: int, message: SceneMessage) -> None:
        start_s, end_s = self._scene.starts_s[entry], self._scene.ends_s[entry]
        names = frozenset(name for name, _ in message.keys)
        if self.presence and self.presence[-1][2] == names and -1 < start_s - self.presence[-1][1] <= LONGEST_GAP_S:
            start_s = min(start_s, self.presence.pop()[0])
        self.presence.append((start_s, end_s, names))

    def _meet(
        self, rays: WorldRays, rows: Array, times_s: Array, per_m: Array, message: SceneMessage, poses: ObjectPoses
    ) -> None:
        origins_m, directions = rays.origins_m[rows], rays.directions[rows]
        samples, objects = _near_pairs(origins_m, directions, *poses.bounding_spheres(), REACH_SDS * self._sd_rad)
        if not len(samples):
            return
        placed = poses.at(objects, times_s[samples])
        own_from_world = Rotation.from_quat(placed[:, ROTATION]).inv()
        local = (
            own_from_world.apply(origins_m[samples] - placed[:, POSITION]),
            own_from_world.apply(directions[samples]),
            np.maximum(np.abs(placed[:, SIZE]) / 2, TINY),
        )
        candidates, columns = np.unique(objects, return_inverse=True)
        approach = Approach(*np.full((2, len(rows), len(candidates)), np.inf))
        for pairs, to_shapes in ((message.spheres[objects], to_spheres), (~message.spheres[objects], to_boxes)):
            if pairs.any():
                for table, values in zip(approach, to_shapes(*(values[pairs] for values in local))):
                    table[samples[pairs], columns[pairs]] = values
        real = approach._replace(distance_m=approach.distance_m / message.head_scale)
        chosen = choose_objects(real, per_m, self._sd_rad)
        met = np.flatnonzero(chosen != NOTHING)
        rays.objects[rows[met]] = np.array([message.keys[one][0] for one in candidates], object)[chosen[met]]
        rays.distances_m[rows[met]] = approach.distance_m[met, chosen[met]]


def _smoothed_per_m(times_s: Array, vergence_m: Array) -> Array:
    period_s = typical_period_s(times_s)
    window = 2 * round(VERGENCE_WINDOW_S / 2 / period_s) + 1 if period_s > 0 else 1
    per_m = pd.Series(1 / vergence_m)
    return np.asarray(per_m.rolling(window, center=True, min_periods=1).median().where(per_m.notna()))


def _near_pairs(
    origins_m: Array, directions: Array, centres_m: Array, radii_m: Array, reach_rad: float
) -> tuple[Array, ...]:
    """Returns the samples and objects that may be within reach of each other, which spares most of the geometry."""
    centres_m, origins_m = centres_m - origins_m[0], origins_m - origins_m[0]
    along_m = directions @ centres_m.T - dot(origins_m, directions)[:, None]
    apart_m2 = dot(centres_m, centres_m) - 2 * origins_m @ centres_m.T + dot(origins_m, origins_m)[:, None]
    margin_m = radii_m + 1.5 * reach_rad * (np.abs(along_m) + radii_m)  # a box's corner reaches that much farther
    return np.nonzero((along_m > -radii_m) & (apart_m2 - along_m**2 <= margin_m**2))
