"""The tables of samples as Parquet, and reading parts of them in either format."""

import shutil

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
from study_helpers import contents, process

from eyetrack_vr.api import InputError, load_results
from eyetrack_vr.cli.main import main
from eyetrack_vr.recording import long_tables

TABLES = ("gaze", "pupils", "pupil_trace", "features")
FILES = ("gaze_positions", "eyetrack_vr_gaze", "pupil_positions", "pupil_trace", "features")


@pytest.fixture(scope="module")
def folders(demo, tmp_path_factory):
    """The demo's results in both formats, with BIDS. Parquet's blocks are short."""
    out, source = tmp_path_factory.mktemp("formats"), demo[0] / "demo-output"
    with pytest.MonkeyPatch.context() as patch:
        for module in ("typed_tables", "long_tables"):
            patch.setattr(f"eyetrack_vr.recording.{module}.BLOCK_ROWS", 500)
        for name in ("csv", "parquet"):
            options = ("--format", name, "--bids", "--profile", source / "demo/profile.json")
            assert process(source / "recording", "--out", out / name, *options) == 0
    return {name: out / name / "recording" for name in ("csv", "parquet")}


def test_both_formats_hold_the_same_numbers(folders):
    for name in FILES:
        text = pd.read_csv(folders["csv"] / f"{name}.csv", **long_tables.EXACT_NUMBERS)
        packed = pd.read_parquet(folders["parquet"] / f"{name}.parquet")
        pd.testing.assert_frame_equal(text, packed, check_dtype=False, check_exact=True)
        assert not (folders["parquet"] / f"{name}.csv").exists() and not list(folders["csv"].glob("*.parquet"))
    for name in ("events.csv", "trials.csv", "objects.csv", "pupil_epochs.csv"):
        assert (folders["csv"] / name).read_bytes() == (folders["parquet"] / name).read_bytes()
    physio = [{k: v for k, v in contents(one.parent / "bids").items() if k.suffix == ".gz"} for one in folders.values()]
    assert physio[0] == physio[1] != {}


@pytest.mark.parametrize("table", TABLES)
def test_the_api_gives_the_same_tables_and_parts_from_both(folders, table):
    text, packed = (load_results(folder) for folder in folders.values())
    whole = getattr(text, table)
    pd.testing.assert_frame_equal(whole, getattr(packed, table), check_exact=True)
    times_s, columns = whole.filter(like="timestamp").iloc[:, 0], list(whole.columns[[-1, -4, 2]])
    start_s, end_s = times_s.iloc[[490, 700]]
    due = whole.loc[(times_s >= start_s) & (times_s < end_s), columns].reset_index(drop=True)
    for results in (text, packed):
        part = results.read(table, columns, start_s=start_s, end_s=end_s)
        pd.testing.assert_frame_equal(part, due, check_dtype=False, check_exact=True)
        assert results.read(table, columns, end_s=-1.0).shape == (0, 3)


def test_only_what_is_asked_for_is_read(folders, tmp_path, monkeypatch):
    folder, reads, read = (
        shutil.copytree(folders["parquet"], tmp_path / "r"),
        [],
        pyarrow.parquet.ParquetFile.read_row_group,
    )

    def noting(file, group, names, **options):
        reads.append((group, names))
        return read(file, group, names, **options)

    monkeypatch.setattr(pyarrow.parquet.ParquetFile, "read_row_group", noting)
    (folder / "pupil_positions.parquet").write_bytes(b"PAR1 and then nothing")
    assert len(load_results(folder).read("gaze", ["confidence"], start_s=1020, end_s=1021)) == 30
    assert reads == [(1, ["gaze_timestamp", "confidence"])]
    with pytest.raises(InputError, match="not a usable Parquet file"):
        print(load_results(folder).pupils)


def test_the_events_command_reads_parquet(folders, tmp_path):
    assert main(["events", str(folders["parquet"] / "gaze_positions.parquet"), "--out", str(tmp_path / "e.csv")]) == 0
    found, due = pd.read_csv(tmp_path / "e.csv"), pd.read_csv(folders["csv"] / "events.csv")
    pd.testing.assert_frame_equal(found, due, atol=2e-4)


def test_a_wrong_request_or_a_later_version_is_named(folders, tmp_path):
    results = load_results(shutil.copytree(folders["parquet"], tmp_path / "r"))
    for words, options, cause in (
        (("gaze", ["azimuth"]), {}, "no column 'azimuth'.*azimuth_deg"),
        (("events",), {}, "must be one of gaze"),
        (("gaze",), {"start_s": 2, "end_s": 1}, "after end_s"),
        (("gaze",), {"start_s": np.nan}, "must be numbers"),
    ):
        with pytest.raises(InputError, match=cause):
            results.read(*words, **options)
    table = pyarrow.parquet.read_table(results.path / "features.parquet")
    pyarrow.parquet.write_table(
        table.replace_schema_metadata({"eyetrack_vr.table": "2"}), results.path / "features.parquet"
    )
    with pytest.raises(InputError, match="version 2"):
        results.read("features")


def test_another_format_replaces_the_earlier_tables(brief, tmp_path):
    assert process(brief, "--out", tmp_path) == process(brief, "--out", tmp_path, "--format", "parquet") == 0
    assert {path.suffix for name in FILES for path in (tmp_path / "brief").glob(f"{name}.*")} == {".parquet"}
    assert load_results(tmp_path / "brief").gaze.empty and len(load_results(tmp_path / "brief").features) == 80


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_users_names_come_back_and_stay_text_in_a_spreadsheet(tmp_path, suffix):
    names, path = ["=1+1", 'a "b", c', "007", "NA", "zwei\nZeilen ü"], tmp_path / f"t{suffix}"
    with long_tables.block_writer(path, ["object"]) as write:
        for name in names:
            write({"object": np.array([name], object)})
    assert pd.concat(long_tables.read_blocks(path)).object.tolist() == names
    assert suffix != ".csv" or b"\n'=1+1\r" in path.read_bytes()
