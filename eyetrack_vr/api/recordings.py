"""A recording, and the results of tracking it."""

import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from eyetrack_vr_models import EXTRACTOR_ONNX

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.export.results import write_results
from eyetrack_vr.export.summary_table import read_report
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.processing import destination
from eyetrack_vr.processing.job import process_recording
from eyetrack_vr.processing.mapping import DETAILS_CSV, FEATURES_CSV, GAZE_CSV, PUPIL_CSV
from eyetrack_vr.processing.options import Options
from eyetrack_vr.quality.measures import fick_angles_deg
from eyetrack_vr.recording import folder
from eyetrack_vr.recording.video import gray_frames

PathLike = str | os.PathLike[str]
Eye = Literal["right", "left"]


@dataclass(frozen=True, repr=False)
class Results:
    gaze: pd.DataFrame  # Player's columns, ours, and azimuth_deg and elevation_deg
    pupils: pd.DataFrame  # Player's columns
    features: pd.DataFrame
    validation: pd.DataFrame  # a row for each run, target and kind of gaze
    report: dict[str, Any]

    def __repr__(self) -> str:
        return f"<Results of {self.report['name']}: {len(self.gaze)} gaze samples>"


class Recording:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(os.path.abspath(Path(path).expanduser()))
        self._recording = folder.open_recording(self.path)

    def __repr__(self) -> str:
        return f"Recording({str(self.path)!r})"

    @property
    def eyes(self) -> list[str]:
        return [EYE_NAMES[eye_id] for eye_id in self._recording.videos]

    def frames(self, eye: Eye) -> Iterator[tuple[float, Array]]:
        """Each frame's time on Pupil's clock, and its 8-bit grey pixels as the camera delivered them."""
        for video in self._recording.videos[self._eye_id(eye)]:
            times_s = self._recording.timestamps_s(video)
            yield from ((times_s.item(index), gray) for index, gray in gray_frames(video) if index < len(times_s))

    def track(
        self,
        *,
        out: PathLike | None = None,
        profile: PathLike | None = None,
        eye: Eye | None = None,
        model: PathLike = EXTRACTOR_ONNX,
        rig: PathLike | None = None,
        aspect: float | None = None,
        recalibrate: bool = False,
        validation_runs: Sequence[int] = (),
        method: Literal["corneal", "regression", "geometric"] | None = None,
        recentring: bool = True,
    ) -> Results:
        """As `eyetrack-vr process` does. With `out`, the files are kept, and used again while they are up to date."""
        options = Options(
            profile=Path(profile) if profile else None,
            model=Path(model),
            rig=Path(rig) if rig else None,
            eye_id=self._eye_id(eye) if eye else None,
            aspect=aspect,
            recalibrate=recalibrate,
            validation_runs=tuple(validation_runs),
            method=method,
            recentring=recentring,
        )
        options.check()
        with tempfile.TemporaryDirectory() as scratch:
            written = destination.result_folders([self.path], Path(out or scratch))[self.path]
            if not destination.is_current(written, destination.fingerprint(self._recording, options)):
                process_recording(self._recording, written, options, write_results)
            results = load_results(written)
        for line in results.report["unreadable"] + results.report["warnings"]:
            logging.getLogger("eyetrack_vr").warning("%s: %s", self.path.name, line)
        return results

    def _eye_id(self, eye: str) -> int:
        if eye not in self.eyes:
            raise InputError(f"{self.path} has no eye {eye!r}: it has {' and '.join(map(repr, self.eyes))}")
        return list(self._recording.videos)[self.eyes.index(eye)]


def open_recording(path: PathLike) -> Recording:
    return Recording(path)


def load_results(path: PathLike) -> Results:
    """From one recording's folder of results."""
    path = Path(path)
    if not destination.read_stamp(path).get("fingerprint"):
        raise InputError(f"{path} holds no finished results of eyetrack-vr process")
    player, details, pupils, features = (
        # Only an empty cell is missing: a profile may be called NA, or 007.
        pd.read_csv(path / name, dtype={"profile": str}, keep_default_na=False, na_values=[""])
        for name in (GAZE_CSV, DETAILS_CSV, PUPIL_CSV, FEATURES_CSV)
    )
    gaze = player.join(details.drop(columns="gaze_timestamp"))
    gaze[["azimuth_deg", "elevation_deg"]] = fick_angles_deg(gaze.filter(like="gaze_point_3d").to_numpy(float))
    report = read_report(path)
    validation = [
        {
            "run": run,
            "target": number,
            "gaze": name,
            **dict(zip(("x_mm", "y_mm", "z_mm"), target["position_headset_mm"])),
        }
        | {key: target[key] for key in ("start_s", "end_s", "eccentricity_deg", "headset_shift_mm")}
        | measures
        for run, fields in enumerate(report["validations"], 1)
        for number, target in enumerate(fields["targets"], 1)
        for name, measures in target["measures"].items()
    ]
    return Results(gaze, pupils, features, pd.DataFrame(validation), report)
