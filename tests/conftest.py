"""Benches for the tests of the plugins. Each also checks that our guard had nothing to catch."""

import shutil

import pytest


def _bench(user_dir, monkeypatch):
    from host_double.bench import Bench  # late, because it makes Pupil's module names importable

    return Bench(user_dir, monkeypatch)


@pytest.fixture(scope="session")
def calibrated_dir(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        bench = _bench(tmp_path_factory.mktemp("calibrated"), monkeypatch)
        bench.start()
        bench.notify("start_plugin", name="HeadsetChoreography")
        assert bench.calibrate()["subject"] == "calibration.successful"
        bench.close()
    return bench.user_dir


@pytest.fixture
def idle(tmp_path, monkeypatch, caplog):
    """Not started yet."""
    monkeypatch.setattr("eyetrack_vr_plugins.guard.LOG_INTERVAL_S", 0.0)
    bench = _bench(tmp_path / "settings", monkeypatch)
    bench.user_dir.mkdir()
    yield bench
    bench.close()
    assert not [record.message for record in caplog.get_records("call") if record.name.endswith(".guard")]


@pytest.fixture
def chosen(idle):
    idle.start()
    idle.notify("start_plugin", name="HeadsetChoreography")
    return idle


@pytest.fixture
def calibrated(idle, calibrated_dir):
    """A Capture that has been restarted since wearer 0 calibrated."""
    idle.user_dir.rmdir()
    shutil.copytree(calibrated_dir, idle.user_dir)
    idle.start()
    return idle
