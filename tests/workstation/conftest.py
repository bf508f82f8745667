import contextlib
import io
import shutil

import numpy as np
import pytest
from study_helpers import process, small_session

from eyetrack_vr.cli.main import main
from eyetrack_vr.simulation.target_sets import grid_targets_mm, hmd_eyes_targets_mm


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """A calibration, then a validation on four targets. Tests that change it work on a copy."""
    session = small_session()
    session.calibrate(hmd_eyes_targets_mm())
    session.validate(grid_targets_mm(10.0, 1500.0)[[0, 2, 6, 8]])
    return session.write(tmp_path_factory.mktemp("recordings") / "wearer", rate_hz=20.0)


@pytest.fixture(scope="session")
def processed(recorded, tmp_path_factory):
    out = tmp_path_factory.mktemp("processed")
    assert process(recorded, "--out", out) == 0
    return out / recorded.name


@pytest.fixture(scope="session")
def brief(tmp_path_factory):
    """Two seconds of the same wearer, with no calibration, looking straight ahead."""
    session = small_session()
    session.hold(2.0)
    return session.write(tmp_path_factory.mktemp("recordings") / "brief", rate_hz=20.0)


@pytest.fixture(scope="session")
def studied(processed, tmp_path_factory):
    """A study's folder with three recordings of one trial, its results, and the options that name the profile."""
    session, folder = small_session(), tmp_path_factory.mktemp("studied")
    session.hold(0.5)
    session.annotate("trial_start", trial=1, condition="=near\t<b>", response_time="slow")
    session.hold(
        1.0, session.moment._replace(target_headset_mm=np.array([-150.0, -100.0, 1000.0]), pupil_diameter_mm=4.5)
    )
    session.annotate("trial_end", trial=1)
    session.hold(0.2)
    first = session.write(folder / "study/007/day1/000", rate_hz=20.0)
    for place in ("007/day2/000", "P#2/day1/000"):
        shutil.copytree(first, folder / "study" / place)
    profile = "--profile", processed / "profile.json"
    named = "--pattern", "{participant}/day{session}"
    assert process(folder / "study", "--out", folder / "results", *profile, *named, "--bids") == 0
    return folder / "study", folder / "results", profile


@pytest.fixture
def study(studied, tmp_path):
    """The words that process that study again, into a copy of its results."""
    folder, out, profile = studied
    return folder, "--out", shutil.copytree(out, tmp_path / "results"), *profile


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder in which the demo ran, and what it printed."""
    folder = tmp_path_factory.mktemp("demo")
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main(["demo", "--out", str(folder / "demo-output")]) == 0
    return folder, printed.getvalue()
