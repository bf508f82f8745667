"""Pupil's timestamps on other clocks, and the docs' recipe for XDF files."""

import re
import struct
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from eyetrack_vr.analysis.clocks import LSL, SYSTEM, clock_table, on_clock
from eyetrack_vr.analysis.tables import write_table
from eyetrack_vr.errors import InputError
from eyetrack_vr.files import write_json
from eyetrack_vr.processing.destination import FORMAT, STAMP, VERSION
from eyetrack_vr.processing.span import recording_clock

INFO = {"start_time_synced_s": 100.0, "start_time_system_s": 1.7e9}


def readings(pupil_s, lsl_s):
    marks = zip(np.asarray(pupil_s, float).tolist(), np.asarray(lsl_s, float).tolist())
    notes = [
        {"subject": "eyetrack_vr.clocks", "timestamp": t, "system_s": 1.7e9 + lsl, "lsl_s": lsl} for t, lsl in marks
    ]
    return clock_table([*notes, {"subject": "eyetrack_vr.clocks", "timestamp": "x"}], INFO)


def test_a_recording_without_readings_has_the_systems_clock_alone():
    clocks = clock_table([], INFO)
    assert on_clock(clocks, SYSTEM, np.array([160.5])).tolist() == [1.7e9 + 60.5]
    with pytest.raises(InputError, match="pylsl"):
        on_clock(clocks, LSL, np.array([160.5]))


@pytest.mark.parametrize("step_s", [0, 3, 7200, -888_000, -5])
def test_drift_and_steps_are_followed(step_s):
    def pupil_s(true_s):
        return true_s * 1.0001 + step_s * (true_s > 500.5)

    true_s = np.arange(0.25, 1000, 0.5)
    found_s = on_clock(readings(pupil_s(np.arange(1000)), np.arange(1000)), LSL, pupil_s(true_s))
    twice = np.abs(true_s - 500.5) < (6 if step_s == -5 else 0)
    assert found_s[~twice] == pytest.approx(true_s[~twice], abs=1e-4, rel=0)
    assert np.isnan(found_s[twice][2:-2]).all()


def test_an_eye_that_lags_is_no_step_of_the_clock():
    frames_s = 100 + np.arange(900) / 30
    datums_s = np.concatenate([frames_s, frames_s + 0.001])
    arrivals_s = np.r_[frames_s, np.where(abs(frames_s - 111) < 1, 112.01, frames_s + 0.001)]  # one eye stalls
    eyes = [SimpleNamespace(times_s=frames_s + lag_s) for lag_s in (0, 0.001)]
    assert recording_clock(eyes, datums_s[np.argsort(arrivals_s, kind="stable")], []).steps == []
    assert len(recording_clock(eyes, np.r_[np.sort(datums_s), 50 + np.arange(100) / 30], []).steps) == 1


def xdf_stream(number, name, kind, rate_hz, times_s, offsets):
    """The chunks of a stream of one channel, as the XDF specification lays them out."""
    fields = {"name": name, "type": kind, "channel_count": 1, "nominal_srate": rate_hz, "channel_format": "float32"}
    header = "<info>" + "".join(f"<{key}>{value}</{key}>" for key, value in fields.items()) + "</info>"
    samples = struct.pack("<BI", 4, len(times_s)) + b"".join(struct.pack("<Bdf", 8, time_s, 0) for time_s in times_s)
    chunks = [(2, header.encode()), (3, samples), *((4, struct.pack("<dd", *offset)) for offset in offsets)]
    return b"".join(struct.pack("<BIHI", 4, 6 + len(content), tag, number) + content for tag, content in chunks)


def test_the_docs_recipe_finds_the_eeg_sample_of_each_fixation(tmp_path, monkeypatch):
    """Three computers: LabRecorder's tells the true time, and Capture's runs 100 ppm fast."""
    true_s, fixations_s = np.arange(0, 120.0), np.array([-3.0, 10.0, 55.502, 110.25])

    def lsl_s(times_s):
        return 5000 + 1.0001 * times_s

    relay = xdf_stream(1, "pupil_capture", "Gaze", 0, lsl_s(true_s), zip(lsl_s(true_s), true_s - lsl_s(true_s)))
    eeg = xdf_stream(2, "amplifier", "EEG", 500, 70 + np.arange(60_000) / 500, zip(70 + true_s, [-70] * 120))
    (tmp_path / "P07.xdf").write_bytes(b"XDF:" + relay + eeg)
    (results := tmp_path / "results/P07").mkdir(parents=True)
    write_table(results / "clocks.csv", readings(lsl_s(true_s) - 893_000, lsl_s(true_s)))
    write_table(
        results / "events.csv", pd.DataFrame({"type": "fixation", "start_timestamp": lsl_s(fixations_s) - 893_000})
    )
    files = ["clocks.csv", "events.csv", "gaze_positions.csv"]
    write_json(
        results / STAMP, {"format": FORMAT, "version": VERSION, "source": "", "fingerprint": "any", "files": files}
    )

    page = (Path(__file__).parents[2] / "docs/eeg.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    assert names["eeg_sample"].tolist() == pytest.approx([np.nan, 5000, 27751, 55125], nan_ok=True)
