"""Compiles the Unity package and the docs' C# with Mono, against the stand-ins in tests/unity, and runs its cases."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from eyetrack_vr.analysis.world_gaze import WorldMapper
from eyetrack_vr.arrays import degrees_between
from eyetrack_vr.recording.scene import RecordedScene
from eyetrack_vr.simulation.pupil_recording import write_pldata

ROOT = Path(__file__).parents[2]
PACKAGE, STAND_INS = ROOT / "unity", ROOT / "tests/unity"
CASES = re.findall(r"public void (?!Print)(\w+)", (STAND_INS / "Cases.cs").read_text(encoding="utf-8"))


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def compile_to(output, *sources):
    references = [f"-r:{library}" for library in output.parent.glob("*.dll")]
    kind = "-t:library" if output.suffix == ".dll" else "-t:exe"
    run("mcs", "-warnaserror", "-r:System.Numerics", kind, f"-out:{output}", *references, *sources)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """As in Unity, the package is compiled without hmd-eyes, which only the sample can see."""
    if not shutil.which("mcs") and not os.environ.get("CI"):
        pytest.skip("needs Mono's mcs")
    folder = tmp_path_factory.mktemp("mono")
    compile_to(folder / "UnityEngine.dll", STAND_INS / "UnityEngine.cs")
    compile_to(folder / "EyetrackVR.dll", *PACKAGE.glob("Runtime/*.cs"))
    compile_to(folder / "Assets.dll", STAND_INS / "HmdEyes.cs", *PACKAGE.glob("Samples~/*/*.cs"))
    compile_to(folder / "Cases.exe", STAND_INS / "Cases.cs", STAND_INS / "ScriptedLink.cs")
    return folder


@pytest.mark.parametrize("case", CASES)
def test_case(built, case):
    run("mono", built / "Cases.exe", case)


def test_the_docs_compile_as_printed(built, tmp_path):
    pages = (page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    scripts = [script for page in pages for script in re.findall(r"```csharp\n(.*?)```", page, re.DOTALL)]
    for number, script in enumerate(scripts):
        (tmp_path / f"{number}.cs").write_text(script, encoding="utf-8")
    assert len(scripts) >= 3
    compile_to(built / "Docs.dll", *tmp_path.glob("*.cs"))


def test_the_recorded_scene_reads_back_as_it_was(built, tmp_path):
    sent = json.loads(run("mono", built / "Cases.exe", "PrintScene"))
    write_pldata(tmp_path / "notify.pldata", [{**one, "topic": f"notify.{one['subject']}"} for one in sent])
    assert sum(len(one["head"]) for one in sent) == 270 and len(sent) < 9
    assert all(len(tagged["poses"]) == 2 for one in sent for tagged in one["objects"] if tagged["name"] == "crate")
    world, times_s = WorldMapper(RecordedScene(tmp_path, pytest.fail), pytest.fail), np.arange(0.023, 2.99, 0.005)

    def look_at(x_m, y_m, z_m):
        azimuth = np.arctan2(x_m, z_m) - np.radians(30) * np.sin(3 * times_s)
        local = np.column_stack([np.sin(azimuth), -y_m / np.hypot(x_m, z_m) + 0 * times_s, np.cos(azimuth)])
        return world.map(times_s - 887_900, local, np.full(len(times_s), np.nan), np.ones(len(times_s), bool))

    ball_x_m = 0.2 * times_s - 1
    rays = look_at(ball_x_m, 0, 2)
    assert set(rays.objects) == {"ball"} and rays.distances_m == pytest.approx(np.hypot(ball_x_m, 2) - 0.1, abs=1e-3)
    rays = look_at(1, 0.75, 2)  # on the crate's near face, which its turn has brought forward
    assert degrees_between(rays.directions, np.array([1, 0.75, 2])).max() < 0.05
    assert times_s[rays.objects == "crate"][[0, -1]] == pytest.approx([1.2, 2.1], abs=0.015)
    assert rays.distances_m[rays.objects == "crate"] == pytest.approx(np.linalg.norm([1, 0.75, 2]), abs=1e-3)


def test_every_file_has_a_meta_file_of_its_own():
    """Unity ignores a file without one in a package that comes from git."""
    assets = [
        path
        for path in PACKAGE.rglob("*")
        if path.suffix != ".meta" and "Samples~" not in (path.name, path.parent.name)
    ]
    guids = {re.search(r"^guid: [0-9a-f]{32}$", Path(f"{path}.meta").read_text(), re.M)[0] for path in assets}
    assert len(guids) == len(assets) == len(list(PACKAGE.rglob("*.meta")))
    manifest = json.loads((PACKAGE / "package.json").read_text())
    assert (PACKAGE / manifest["samples"][0]["path"]).is_dir()
