"""Our tables as the objects of pymovements and MNE. In both, time counts from the first frame."""

import importlib
from typing import Any

import numpy as np
import pandas as pd

from eyetrack_vr.analysis.segmentation import BLINK
from eyetrack_vr.analysis.timebase import Timebase
from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.types import USABLE_CONFIDENCE
from eyetrack_vr.optics.camera import EYE_NAMES


def to_pymovements(timebase: Timebase, gaze: pd.DataFrame, events: pd.DataFrame) -> Any:
    """Returns the combined gaze in degrees, with y downwards as on a screen, and times in milliseconds."""
    pymovements = _extra("pymovements")
    usable = gaze.loc[gaze.confidence >= USABLE_CONFIDENCE, ["gaze_timestamp", "azimuth_deg", "elevation_deg", "trial"]]
    rows, rows_ms = (
        timebase.resample(usable.astype(float), "gaze_timestamp"),
        1000 * (timebase.times_s - timebase.start_s),
    )
    # Its I-DT detector takes only whole milliseconds, at a constant interval.
    period_ms = max(round(1000 / timebase.rate_hz), 1)
    times_ms = np.arange(0, round(rows_ms[-1]) + 1, period_ms)
    angles_deg = {name: np.interp(times_ms, rows_ms, rows[name]) for name in ("azimuth_deg", "elevation_deg")}
    trial = rows.trial.to_numpy()[np.searchsorted(rows_ms[1:], times_ms, "right")]
    onsets_ms, offsets_ms = (1000 * _from_start_s(timebase, events[f"{end}_timestamp"]) for end in ("start", "end"))
    return pymovements.gaze.from_pandas(
        pd.DataFrame({"time": times_ms, "trial": trial, **angles_deg}),
        pymovements.Experiment(sampling_rate=1000 / period_ms),
        pymovements.Events(name=events.type.tolist(), onsets=onsets_ms, offsets=offsets_ms),
        time_column="time",
        time_unit="ms",
        position_columns=["azimuth_deg", "elevation_deg"],
    )


def to_mne(
    timebase: Timebase, gaze: pd.DataFrame, trace: pd.DataFrame, events: pd.DataFrame, annotations: pd.DataFrame
) -> Any:
    """Returns channels named as MNE's own readers name them, in its units, with y downwards as on a screen."""
    mne = _extra("mne")
    angles = timebase.resample(gaze.filter(regex=r"^gaze_timestamp$|^eye\d_.*_deg$").astype(float), "gaze_timestamp")
    channels, kinds = {}, dict[str, tuple[str, ...]]()
    for eye_id, eye in EYE_NAMES.items():
        if len(pupil := trace[trace.eye_id == eye_id]):
            channels[f"xpos_{eye}"] = angles[f"eye{eye_id}_azimuth_deg"]
            channels[f"ypos_{eye}"] = angles[f"eye{eye_id}_elevation_deg"]
            channels[f"pupil_{eye}"] = timebase.resample(pupil, "timestamp").diameter_mm
            kinds |= {f"{axis}pos_{eye}": ("eyegaze", "deg", eye, axis) for axis in "xy"}
            kinds[f"pupil_{eye}"] = ("pupil", "mm", eye)
    info = mne.create_info(list(channels), timebase.rate_hz)
    raw = mne.io.RawArray(np.array(list(channels.values()), float), info, verbose=False)
    mne.preprocessing.eyetracking.set_channel_types_eyetrack(raw, kinds)
    marks = mne.Annotations(
        np.r_[_from_start_s(timebase, events.start_timestamp), _from_start_s(timebase, annotations.timestamp)],
        np.r_[events.end_timestamp - events.start_timestamp, annotations.duration.clip(lower=0)],
        [*events.type.replace(BLINK, "BAD_blink"), *annotations.label.fillna("")],
        ch_names=[list(channels)] * len(events) + [[]] * len(annotations),
    )
    return raw.set_annotations(marks, emit_warning=False)


def _from_start_s(timebase: Timebase, times_s: pd.Series) -> Array:
    return np.asarray(timebase.clock.steady_times_s(times_s.to_numpy(float)) - timebase.start_s)


def _extra(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise InputError(f"this needs {name}: install eyetrack_vr with its {name} extra") from error
