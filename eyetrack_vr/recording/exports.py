"""Datums in the columns of Pupil Player's raw data export."""

import bisect
from collections.abc import Sequence
from typing import TextIO

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.protocol import Message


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
# Rows hold only numbers and our own words, so they are formatted whole: three times faster than cell by cell.
_NUMBERS = [",".join(["%.8g"] * count) for count in range(20)]


class PlayerTables:
    def __init__(self, pupil_file: TextIO, gaze_file: TextIO, world_timestamps_s: Array) -> None:
        self._pupil_file, self._gaze_file = pupil_file, gaze_file
        self._has_world = len(world_timestamps_s) > 0
        self._world_edges_s = np.ascontiguousarray((world_timestamps_s[1:] + world_timestamps_s[:-1]) / 2).data
        pupil_file.write(",".join(PUPIL_COLUMNS) + "\n")
        gaze_file.write(",".join(GAZE_COLUMNS) + "\n")

    def write_pupil(self, datums: Sequence[Message]) -> None:
        """Writes one frame's datums, the 2d one first."""
        flat, outline = datums[0], datums[0]["ellipse"]
        start = f"{self._when(flat)},{flat['id']}"
        position = _NUMBERS[3] % (*flat["norm_pos"], flat["diameter"])
        ellipse = _NUMBERS[5] % (*outline["center"], *outline["axes"], outline["angle"])
        for datum in datums:
            cells_3d = _cells_3d(datum) if "sphere" in datum else "," * 20
            self._pupil_file.write(
                f"{start},{datum['confidence']:.8g},{position},{datum['method']},{ellipse},{cells_3d}\n"
            )

    def write_gaze(self, datum: Message) -> None:
        if "eye_centers_3d" in datum:
            centres, normals = datum["eye_centers_3d"], datum["gaze_normals_3d"]
            eyes = _NUMBERS[12] % (*centres["0"], *normals["0"], *centres["1"], *normals["1"])
        else:
            eye = _NUMBERS[6] % (*datum["eye_center_3d"], *datum["gaze_normal_3d"])
            eyes = eye + "," * 6 if datum["base_data"][0]["id"] == 0 else "," * 6 + eye
        base = " ".join(f"{pupil['timestamp']}-{pupil['id']}" for pupil in datum["base_data"])
        flat, point = (datum["confidence"], *datum["norm_pos"]), tuple(datum["gaze_point_3d"])
        self._gaze_file.write(f"{self._when(datum)},{_NUMBERS[3] % flat},{base},{_NUMBERS[3] % point},{eyes}\n")

    def _when(self, datum: Message) -> str:
        world_index = bisect.bisect(self._world_edges_s, datum["timestamp"]) if self._has_world else ""
        return f"{datum['timestamp']},{world_index}"


def _cells_3d(datum: Message) -> str:
    sphere, circle, projected = datum["sphere"], datum["circle_3d"], datum["projected_sphere"]
    after_model_id = _NUMBERS[18] % (
        *(*sphere["center"], sphere["radius"], *circle["center"], *circle["normal"], circle["radius"]),
        *(datum["theta"], datum["phi"], *projected["center"], *projected["axes"], projected["angle"]),
    )
    return f"{datum['diameter_3d']:.8g},{datum['model_confidence']:.8g},,{after_model_id}"
