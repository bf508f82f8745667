import pytest
from study_helpers import process, small_session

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
