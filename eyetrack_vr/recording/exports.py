"""Datums in the columns of Pupil Player's raw data export."""

import math
from array import array

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.protocol import OURS, Received
from eyetrack_vr.protocol.columns import GAZE_COLUMNS as DETAIL_COLUMNS
from eyetrack_vr.protocol.columns import gaze_row
from eyetrack_vr.protocol.pupil_datums import METHOD_2D, METHOD_3D
from eyetrack_vr.recording.tables import TEXT_COLUMNS, Columns, number_columns

SIGNIFICANT_DIGITS = 8


def _columns(*groups: str) -> list[str]:
    """Expands groups to column names.

    A group is a name, or a prefix and the letters that follow it, such as `norm_pos:xy`.
    """
    split = [group.partition(":") for group in groups]
    return [f"{name}_{axis}" if axis else name for name, _, axes in split for axis in axes or [""]]


PUPIL_COLUMNS = _columns(
    *("pupil_timestamp", "world_index", "eye_id", "confidence", "norm_pos:xy", "diameter", "method"),
    *("ellipse_center:xy", "ellipse_axis:ab", "ellipse_angle", "diameter_3d", "model_confidence", "model_id"),
    *("sphere_center:xyz", "sphere_radius", "circle_3d_center:xyz", "circle_3d_normal:xyz", "circle_3d_radius"),
    *("theta", "phi", "projected_sphere_center:xy", "projected_sphere_axis:ab", "projected_sphere_angle"),
)
GAZE_COLUMNS = _columns(
    *("gaze_timestamp", "world_index", "confidence", "norm_pos:xy", "base_data", "gaze_point_3d:xyz"),
    *("eye_center0_3d:xyz", "gaze_normal0:xyz", "eye_center1_3d:xyz", "gaze_normal1:xyz"),
)
_PUPIL_NUMBERS = [name for name in PUPIL_COLUMNS if name not in ("world_index", "method", "model_id")]
_GAZE_NUMBERS = [name for name in GAZE_COLUMNS if name not in ("world_index", "base_data")]
_POWERS_OF_TEN = np.array([float(10**power) for power in range(22)])
_NO_EYE = (math.nan,) * 6


class PupilRows:
    """Gathers rows of pupil_positions.csv: a 2d and a 3d one from each of our 3d datums."""

    def __init__(self) -> None:
        self._numbers = array("d")

    def add(self, datum: Received) -> None:
        outline, sphere, circle = datum["ellipse"], datum["sphere"], datum["circle_3d"]
        projected = datum["projected_sphere"]
        # fmt: off
        self._numbers.fromlist([
            datum["timestamp"], datum["id"], datum["confidence"], *datum["norm_pos"], datum["diameter"],
            *outline["center"], *outline["axes"], outline["angle"], datum["diameter_3d"], datum["model_confidence"],
            *sphere["center"], sphere["radius"], *circle["center"], *circle["normal"], circle["radius"],
            datum["theta"], datum["phi"], *projected["center"], *projected["axes"], projected["angle"],
            datum[OURS]["pupil_confidence"],
        ])
        # fmt: on

    def columns(self) -> Columns:
        """Leaves `world_index` to `with_world_index`."""
        frames = _rounded(number_columns(self._numbers, [*_PUPIL_NUMBERS, "confidence_2d"]))
        rows = {name: frames[name].repeat(2) for name in _PUPIL_NUMBERS}
        rows["confidence"][::2] = frames["confidence_2d"]
        for name in _PUPIL_NUMBERS[_PUPIL_NUMBERS.index("diameter_3d") :]:
            rows[name][::2] = np.nan
        rows["method"] = np.tile(np.array([METHOD_2D, METHOD_3D], object), len(frames["eye_id"]))
        return {**rows, "model_id": np.full(len(rows["eye_id"]), np.nan)}


class GazeRows:
    """Gathers rows of gaze_positions.csv, and of our own table beside it."""

    def __init__(self) -> None:
        self._numbers, self._base_data, self._details = array("d"), list[str](), list[list[object]]()

    def add(self, datum: Received) -> None:
        if "eye_centers_3d" in datum:
            centres, normals = datum["eye_centers_3d"], datum["gaze_normals_3d"]
            eyes = (*centres["0"], *normals["0"], *centres["1"], *normals["1"])
        else:
            eye = (*datum["eye_center_3d"], *datum["gaze_normal_3d"])
            eyes = eye + _NO_EYE if datum["base_data"][0]["id"] == 0 else _NO_EYE + eye
        self._numbers.fromlist(
            [datum["timestamp"], datum["confidence"], *datum["norm_pos"], *datum["gaze_point_3d"], *eyes]
        )
        self._base_data.append(" ".join([f"{pupil['timestamp']}-{pupil['id']}" for pupil in datum["base_data"]]))
        self._details.append(gaze_row(datum))

    def columns(self) -> Columns:
        """Leaves `world_index` to `with_world_index`."""
        numbers = _rounded(number_columns(self._numbers, _GAZE_NUMBERS))
        return {**numbers, "base_data": np.array(self._base_data, object)}

    def details(self) -> Columns:
        cells = dict(zip(DETAIL_COLUMNS, zip(*self._details)))
        texts = {name: np.array(cells.get(name, ()), object) for name in DETAIL_COLUMNS if name in TEXT_COLUMNS}
        numbers = {name: np.array(cells.get(name, ()), float) for name in DETAIL_COLUMNS if name not in texts}
        return {**texts, **_rounded(numbers)}


def with_world_index(block: Columns, times_s: Array, world_edges_s: Array | None) -> Columns:
    """Adds the nearest frame of the world video, given the times halfway between its frames."""
    frames = times_s * np.nan if world_edges_s is None else np.searchsorted(world_edges_s, times_s, "right")
    return {**block, "world_index": frames}


def _rounded(block: Columns) -> Columns:
    """Rounds all but the times, so that CSV stays short and Parquet holds the same numbers."""
    for name in (name for name in block if not name.endswith("timestamp")):
        sizes = np.fmin(np.fmax(np.abs(block[name]), 1e-12), 10.0 ** (SIGNIFICANT_DIGITS - 1))
        scales = _POWERS_OF_TEN[SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(sizes)).astype(int)]
        block[name] = np.rint(block[name] * scales) / scales
    return block
