import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from study_helpers import report_of

from eyetrack_vr.api import InputError, load_results, open_recording


def test_the_examples_of_the_docs_run_and_agree(recorded, processed, tmp_path, monkeypatch):
    shutil.copytree(recorded, tmp_path / "demo-output/recording")
    monkeypatch.chdir(tmp_path)
    page, names = (Path(__file__).parents[2] / "docs/python-api.md").read_text(encoding="utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    (validation,) = report_of(processed)["validations"]
    assert names["accuracy_deg"][1, "left"] == pytest.approx(validation["overall"]["left"]["accuracy_deg"])
    upper_left = names["gaze"].query("{start_s} < gaze_timestamp < {end_s}".format(**validation["targets"][0]))
    assert upper_left[["azimuth_deg", "elevation_deg"]].median().tolist() == pytest.approx([-10, -9.85], abs=0.6)
    np.testing.assert_allclose(names["points_headset_mm"], names["left"].gaze.filter(like="gaze_point_3d"), rtol=1e-6)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["demo-output", "results"]


def test_a_recording_without_a_calibration_gives_pupils_and_no_gaze(brief):
    results = open_recording(brief).track()
    assert results.gaze.empty and len(results.pupils) == 2 * len(results.features) > 0


def test_bad_input_raises_with_the_cause(brief, tmp_path):
    with pytest.raises(InputError, match="method must be"):
        open_recording(brief).track(method="best")
    with pytest.raises(InputError, match="'right' and 'left'"):
        open_recording(brief).track(eye="middle")
    with pytest.raises(InputError, match="no finished results"):
        load_results(tmp_path)
