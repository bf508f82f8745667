"""unzipped.py PLUGINS_FOLDER PYTEST_ARGUMENTS...: run tests on the copy of the product in Pupil's plugin folder."""

import os
import sys
from pathlib import Path

import pytest

plugins = Path(sys.argv[1])
os.environ["PYTHONPATH"] = str(plugins)  # for the processes that tests start
sys.path[:0] = [str(plugins), str(Path(__file__).parents[1] / "tests")]
for name in ("host_double", "eyetrack_vr_plugins"):  # as in Pupil, the plugin alone makes its libraries importable
    __import__(name)

status = pytest.main(sys.argv[2:])
assert sys.platform == "win32" and sys.version_info[:2] == (3, 6), sys.version
for name in ("eyetrack_vr_plugins", "eyetrack_vr", "eyetrack_vr_models", "onnxruntime"):
    assert plugins in Path(sys.modules[name].__file__).parents, sys.modules[name]
sys.exit(status)
