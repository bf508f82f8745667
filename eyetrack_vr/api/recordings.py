"""A recording and its tables."""

import logging
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from eyetrack_vr_models import EXTRACTOR_ONNX
from numpy.typing import ArrayLike

from eyetrack_vr.analysis import clocks, object_dwell, tables
from eyetrack_vr.analysis.gaze_export import blinks_beside, events_in_export
from eyetrack_vr.analysis.timebase import Timebase
from eyetrack_vr.api import conversions, results
from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.export.results import write_results
from eyetrack_vr.export.summary_table import read_report
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.processing import destination
from eyetrack_vr.processing.job import process_recording
from eyetrack_vr.processing.options import Options
from eyetrack_vr.processing.trial_rules import TrialRules
from eyetrack_vr.recording import folder
from eyetrack_vr.recording.tables import DETAILS_CSV, FEATURES_CSV, GAZE_CSV, PARQUET, PUPIL_CSV, PUPIL_TRACE_CSV
from eyetrack_vr.recording.video import gray_frames

PathLike = str | os.PathLike[str]
Eye = Literal["right", "left"]
SampleTable = Literal["gaze", "pupils", "pupil_trace", "features"]
SAMPLE_FILES = {"gaze": GAZE_CSV, "pupils": PUPIL_CSV, "pupil_trace": PUPIL_TRACE_CSV, "features": FEATURES_CSV}


class Recording:
    """A folder that Capture recorded, or one of the results of `eyetrack-vr process`.

    Each table is read when it is first used. A folder from Capture is tracked then, once, with the default options.

    >>> recording = Recording("demo-output/demo")
    >>> recording.eyes, len(recording.trials)
    (['right', 'left'], 4)
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(os.path.abspath(Path(path).expanduser()))
        self._folder, self._stamp = self.path, destination.read_stamp(self.path)
        if not self._stamp:
            self._source = folder.open_recording(self.path)

    def __repr__(self) -> str:
        return f"Recording({str(self.path)!r})"

    @cached_property
    def gaze(self) -> pd.DataFrame:
        """A row for each sample: Player's columns, ours, and `azimuth_deg` and `elevation_deg` (downwards).

        >>> gaze = open_recording("demo-output/demo").gaze
        >>> gaze[(gaze.binocular == 1) & (gaze.trial == 1)].vergence_deg.median().round().item()
        7.0
        """
        return self.read("gaze")

    @cached_property
    def pupils(self) -> pd.DataFrame:
        """Player's table of pupils, as measured: a 2d and a 3d row for each frame of each eye.

        >>> pupils = open_recording("demo-output/demo").pupils
        >>> pupils[pupils.confidence >= 0.6].diameter_3d.median().round().item()
        4.0
        """
        return self.read("pupils")

    @cached_property
    def pupil_trace(self) -> pd.DataFrame:
        """The cleaned diameter for each frame of each eye, with blinks cut out and short gaps bridged.

        >>> trace = open_recording("demo-output/demo").pupil_trace
        >>> set(trace[trace.blink == 1].bridged)
        {1}
        """
        return self.read("pupil_trace")

    @cached_property
    def pupil_epochs(self) -> pd.DataFrame:
        """The pupil's change from its baseline, for each trial and time from its onset.

        >>> recording = open_recording("demo-output/demo")
        >>> epochs = recording.pupil_epochs.merge(recording.trials, on="trial")
        >>> epochs[epochs.time_s > 0.85].groupby("condition").change_mm.mean().round(1).to_dict()
        {'far': 0.1, 'near': 0.4}
        """
        return results.read_samples(self._file(tables.PUPIL_EPOCHS_CSV))

    @cached_property
    def events(self) -> pd.DataFrame:
        """A row for each fixation, saccade, pursuit and blink.

        >>> events = open_recording("demo-output/demo").events
        >>> events[(events.type == "saccade") & events.trial.notna()].amplitude_deg.round().tolist()
        [6.0, 12.0, 9.0, 15.0]
        """
        gaze = self._file(GAZE_CSV)
        if (path := gaze.with_name(tables.EVENTS_CSV)).name in self._results._stamp["files"]:
            return tables.read_table(path)
        return events_in_export(gaze, blinks_beside(gaze))  # release 0.1.0 wrote none

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each trial, with its fields and measures.

        >>> open_recording("demo-output/demo").trials.condition.tolist()
        ['near', 'far', 'near', 'far']
        """
        return tables.read_table(self._file(tables.TRIALS_CSV))

    @cached_property
    def objects(self) -> pd.DataFrame:
        """Dwell, visits and time to first fixation, for each trial and object. Empty without a scene from Unity.

        >>> open_recording("demo-output/demo").objects.query("visits > 0").object.tolist()
        ['near right', 'far left', 'near left', 'far right']
        """
        if tables.OBJECTS_CSV not in self._results._stamp["files"]:
            return pd.DataFrame(columns=list(object_dwell.COLUMNS))
        return tables.read_table(self._file(tables.OBJECTS_CSV))

    @cached_property
    def clocks(self) -> pd.DataFrame:
        """Readings of Pupil's clock, the system's and LSL's, a row for each instant.

        >>> open_recording("demo-output/demo").clocks.pupil_timestamp.tolist()
        [1000.0]
        """
        return results.read_samples(self._file(tables.CLOCKS_CSV))

    @cached_property
    def annotations(self) -> pd.DataFrame:
        """A row for each annotation, with a column for each custom field.

        >>> open_recording("demo-output/demo").annotations.label[:2].tolist()
        ['trial_start', 'trial_end']
        """
        return tables.read_table(self._file(tables.ANNOTATIONS_CSV))

    @cached_property
    def features(self) -> pd.DataFrame:
        """The pupil's ellipse, the glints and the lids' openness in each frame.

        >>> sorted(set(open_recording("demo-output/demo").features.file))
        ['eye0.mp4', 'eye1.mp4']
        """
        return self.read("features")

    @cached_property
    def validation(self) -> pd.DataFrame:
        """The measures of data quality for each run, target and kind of gaze. Empty without a validation.

        >>> sorted(set(open_recording("demo-output/demo").validation.gaze))
        ['combined', 'left', 'right']
        """
        return results.validation_table(self.report)

    @cached_property
    def report(self) -> dict[str, Any]:
        """The figures of report.json.

        >>> open_recording("demo-output/demo").report["trials"]["complete"]
        4
        """
        return read_report(self._file(GAZE_CSV).parent)

    @property
    def eyes(self) -> list[str]:
        """The eyes that were filmed, or of results, those that were tracked."""
        return list(self.report["cameras"]) if self._stamp else [EYE_NAMES[eye_id] for eye_id in self._source.videos]

    def read(
        self,
        table: SampleTable,
        columns: Sequence[str] | None = None,
        *,
        start_s: float | None = None,
        end_s: float | None = None,
    ) -> pd.DataFrame:
        """Reads only these columns of a table of samples, from `start_s` until before `end_s` on Pupil's clock.

        >>> part = open_recording("demo-output/demo").read("gaze", ["azimuth_deg"], start_s=1001, end_s=1002)
        >>> part.shape
        (30, 1)
        """
        if table not in SAMPLE_FILES:
            raise InputError(f"the table must be one of {', '.join(SAMPLE_FILES)}, not {table!r}")
        span_s = (-np.inf if start_s is None else start_s, np.inf if end_s is None else end_s)
        if not span_s[0] <= span_s[1]:
            raise InputError(f"start_s must not lie after end_s, and both must be numbers: {start_s}, {end_s}")
        path, bounded_s = self._file(SAMPLE_FILES[table]), None if start_s is end_s is None else span_s
        if table == "gaze":
            return results.read_gaze(path, self._file(DETAILS_CSV), columns, bounded_s)
        return results.read_samples(path, columns, bounded_s)

    def frames(self, eye: Eye) -> Iterator[tuple[float, Array]]:
        """Yields each frame's time on Pupil's clock, and its 8-bit grey pixels as the camera delivered them.

        >>> time_s, gray = next(open_recording("demo-output/recording").frames("right"))
        >>> time_s, gray.dtype.name
        (1000.0, 'uint8')
        """
        for video in self._source.videos[self._eye_id(eye)]:
            times_s = self._source.timestamps_s(video)
            yield from ((times_s.item(index), gray) for index, gray in gray_frames(video) if index < len(times_s))

    def system_time_s(self, timestamps: ArrayLike) -> Array:
        """Converts Pupil's timestamps to seconds since 1970 in UTC.

        >>> pd.to_datetime(open_recording("demo-output/demo").system_time_s([1002.5]), unit="s")[0].isoformat()
        '2023-11-14T22:13:22.500000'
        """
        return clocks.on_clock(self.clocks, clocks.SYSTEM, np.asarray(timestamps, float))

    def lsl_time_s(self, timestamps: ArrayLike) -> Array:
        """Converts Pupil's timestamps to `pylsl.local_clock()` on Capture's computer. See docs/eeg.md.

        >>> open_recording("demo-output/demo").lsl_time_s([1002.5])  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        eyetrack_vr.errors.InputError: the recording has no reading of LSL's clock: ...
        """
        return clocks.on_clock(self.clocks, clocks.LSL, np.asarray(timestamps, float))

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
        trials: TrialRules | None = None,
        extract_again: bool = False,
        table_format: Literal["csv", "parquet"] = "csv",
        jobs: int = 1,
    ) -> "Recording":
        """Tracks the videos with the options of `eyetrack-vr process`, and returns the results.

        With `out`, the files are kept, and used again while they are up to date. More `jobs` start processes, so a
        script must then call this under `if __name__ == "__main__":`.

        >>> around = TrialRules(start="trial_start", window_s=(-0.5, 1.0))
        >>> open_recording("demo-output/recording").track(eye="left", trials=around).trials.duration_s.tolist()
        [1.5, 1.5, 1.5, 1.5]
        """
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
            trials=trials or TrialRules(),
            extract_again=extract_again,
            table_format=table_format,
        )
        options.check()
        if out is None:
            return self._track_aside(options, jobs)
        tracked = self._track(Path(out), options, jobs)
        tracked._keep_files()
        return tracked

    def to_pymovements(self) -> Any:
        """Returns a `pymovements.Gaze` of the combined gaze, with our events. It needs the extra `pymovements`.

        >>> gaze = open_recording("demo-output/demo").to_pymovements()
        >>> gaze.pos2vel()
        >>> {"position", "velocity", "trial"} <= set(gaze.samples.columns)
        True
        """
        return conversions.to_pymovements(self._timebase(), self.gaze, self.events)

    def to_mne(self) -> Any:
        """Returns an `mne.io.RawArray` of each eye's angles and cleaned pupil size. It needs the extra `mne`.

        >>> raw = open_recording("demo-output/demo").to_mne()
        >>> raw.ch_names[:3], raw.annotations.count()["trial_start"]
        (['xpos_right', 'ypos_right', 'pupil_right'], 4)
        """
        return conversions.to_mne(self._timebase(), self.gaze, self.pupil_trace, self.events, self.annotations)

    @cached_property
    def _source(self) -> folder.RecordingFolder:
        return folder.open_recording(Path(self._stamp["source"]))

    @property
    def _results(self) -> "Recording":
        return self if self._stamp else self._tracked_by_default

    @cached_property
    def _tracked_by_default(self) -> "Recording":
        return self._track_aside(Options(table_format="parquet"), 1)

    def _track_aside(self, options: Options, jobs: int) -> "Recording":
        """Tracks into a temporary folder, which lasts as long as the results are in use."""
        with ExitStack() as cleanup:
            scratch = tempfile.mkdtemp()
            cleanup.callback(shutil.rmtree, scratch, ignore_errors=True)
            tracked = self._track(Path(scratch), options, jobs)
            weakref.finalize(tracked, cleanup.pop_all().close)
        return tracked

    def _keep_files(self) -> None:
        """Holds on to the files as they are now, because the next call of `track` may replace them."""
        self._folder = Path(tempfile.mkdtemp())
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        for name in (*self._stamp["files"], destination.STAMP):
            try:
                os.link(self.path / name, self._folder / name)
            except OSError:  # on another drive, or one without links
                shutil.copyfile(self.path / name, self._folder / name)

    def _track(self, out: Path, options: Options, jobs: int) -> "Recording":
        source = self._source.folder
        written = destination.result_folders([source], out)[source]
        if not destination.is_current(written, destination.fingerprint(self._source, options)):
            process_recording(self._source, written, options, write_results, cores=jobs)
        tracked = Recording(written)
        for line in tracked.report["unreadable"] + tracked.report["warnings"]:
            logging.getLogger("eyetrack_vr").warning("%s: %s", source.name, line)
        return tracked

    def _file(self, name: str) -> Path:
        path, stamp = self._results._folder, self._results._stamp
        if not stamp["fingerprint"] or destination.read_stamp(path).get("fingerprint") != stamp["fingerprint"]:
            raise InputError(f"the results in {path} are unfinished, or have changed since they were opened")
        if (parquet := (path / name).with_suffix(PARQUET)).name in stamp["files"]:
            return parquet
        if name not in stamp["files"]:
            raise InputError(f"{path} is from a release that wrote no {name}: run eyetrack-vr process again")
        return path / name

    def _timebase(self) -> Timebase:
        if not self.report["rate_hz"]:
            raise InputError(f"{self.path} has too few frames to have a rate")
        return Timebase(self.read("pupil_trace", ["timestamp"]).timestamp.to_numpy(float), self.report["rate_hz"])

    def _eye_id(self, eye: str) -> int:
        eye_ids = {EYE_NAMES[eye_id]: eye_id for eye_id in self._source.videos}
        if eye not in eye_ids:
            raise InputError(f"{self.path} has no eye {eye!r}: it has {' and '.join(map(repr, eye_ids))}")
        return eye_ids[eye]


def open_recording(path: PathLike) -> Recording:
    """Opens a folder from Capture, or one recording's folder of results.

    >>> open_recording("demo-output/recording").eyes
    ['right', 'left']
    """
    return Recording(path)


def load_results(path: PathLike) -> Recording:
    """Opens one recording's folder of results, and refuses anything that would need tracking.

    >>> load_results("demo-output/demo").report["name"]
    'demo'
    """
    if not destination.read_stamp(Path(path).expanduser()).get("fingerprint"):
        raise InputError(f"{path} holds no finished results of eyetrack-vr process")
    return Recording(path)
