"""install, uninstall, bundle and doctor, with made-up wheels and no network."""

import ast
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eyetrack_vr.cli.main import main
from eyetrack_vr.installation import checkup, runtime
from eyetrack_vr.installation.folders import plugin_folder
from eyetrack_vr.installation.payload import own_files
from eyetrack_vr.installation.runtime import BUNDLE_PLATFORMS, PupilPython, this_system

HERE = BUNDLE_PLATFORMS[this_system()]
WEIGHTS = "lib/eyetrack_vr_models/extractor.onnx"


def make_wheel(folder, tags=f"cp36-cp36m-{HERE}", *, name="onnxruntime", extra=()):
    prefix = f"{name}-1.10.0.data/purelib/" if "linux" not in tags else ""  # as in the real ones
    path = folder / f"{name}-1.10.0-{tags}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for member in ("__init__.py", "LICENSE", "capi/state.pyd", "transformers/unused.py"):
            archive.writestr(f"{prefix}onnxruntime/{member}", "raise ImportError('DLL load failed')")
        for member in (f"{name}-1.10.0.dist-info/METADATA", *extra):
            archive.writestr(member, "")
    return path


def cli(*words):
    return main([str(word) for word in words])


def tree(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def wheel(tmp_path):
    return make_wheel(tmp_path)


@pytest.fixture
def installed(tmp_path, wheel):
    folder = tmp_path / "Zoë's settings"
    assert cli("install", "--settings", folder, "--wheel", wheel) == 0
    return folder


def test_the_shipped_code_imports_only_shipped_code():
    files = own_files()
    assert not [name for name in files if name.startswith(("lib/eyetrack_vr/cli", "lib/eyetrack_vr/simulation"))]
    for name in (name for name in files if name.endswith(".py")):
        for node in ast.walk(ast.parse(files[name], name, feature_version=(3, 6))):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("eyetrack_vr."):
                path = "lib/" + node.module.replace(".", "/")
                assert {f"{path}.py", f"{path}/__init__.py"} & set(files), f"{name} imports {node.module}"


def test_the_windows_zip_is_one_folder_with_onnxruntime_inside(tmp_path):
    wheel = make_wheel(tmp_path, "cp36-cp36m-win_amd64", extra=["numpy/__init__.py", "onnxruntime/../../escape.py"])
    assert cli("bundle", "--wheel", wheel, "--out", tmp_path / "out") == 0
    (path,) = (tmp_path / "out").iterdir()
    with zipfile.ZipFile(path) as archive:
        archive.extractall(tmp_path / "plugins")
        assert not [name for name in archive.namelist() if "escape" in name]
    (folder,) = (tmp_path / "plugins").iterdir()
    assert folder.name == "eyetrack_vr_plugins"
    assert {path.name for path in (folder / "lib").iterdir()} == {"eyetrack_vr", "eyetrack_vr_models", "onnxruntime"}
    assert set(tree(folder / "lib/onnxruntime")) == {"__init__.py", "LICENSE", "capi", "capi/state.pyd"}
    assert (folder / WEIGHTS).stat().st_size > 10_000


def test_uninstall_leaves_every_settings_folder_as_it_was(tmp_path, wheel, monkeypatch):
    home = tmp_path / "home"
    monkeypatch.setattr(Path, "home", lambda: home)
    folders = [home / f"pupil_{app}_settings" for app in ("capture", "player", "service")]
    for folder in folders:
        (folder / "plugins").mkdir(parents=True)
    for name in ("plugins/theirs.py", "user_settings_world", "eyetrack_vr/profiles/p1.json"):
        (folders[0] / name).parent.mkdir(parents=True, exist_ok=True)
        (folders[0] / name).write_text(name)
    before = tree(home)
    assert cli("install", "--wheel", wheel) == cli("install", "--wheel", wheel) == 0
    for folder in folders:
        assert {path.name for path in (folder / "plugins").iterdir()} - {"theirs.py"} == {"eyetrack_vr_plugins"}
        (plugin_folder(folder) / "__pycache__").mkdir()
        (plugin_folder(folder) / "__pycache__/__init__.cpython-36.pyc").touch()
    assert cli("uninstall") == cli("uninstall") == 0
    assert tree(home) == before


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_files_that_the_user_added_or_changed_are_kept(installed, wheel, command, capsys):
    (plugin_folder(installed) / WEIGHTS).write_text("fine-tuned")
    (plugin_folder(installed) / "notes.txt").write_text("notes")
    assert cli(command, "--settings", installed, *(["--wheel", wheel] if command == "install" else [])) == 0
    (kept,) = (installed / "eyetrack_vr").iterdir()
    assert {name: data for name, data in tree(kept).items() if data} == {WEIGHTS: b"fine-tuned", "notes.txt": b"notes"}
    assert str(kept) in capsys.readouterr().out


def test_a_linked_plugin_loses_only_its_link(installed, tmp_path):
    before, link = tree(installed), plugin_folder(tmp_path / "other")
    link.parent.mkdir(parents=True)
    link.symlink_to(plugin_folder(installed))
    assert cli("uninstall", "--settings", tmp_path / "other") == 0
    assert not link.is_symlink() and tree(installed) == before


@pytest.mark.parametrize("method, failing_call", [("write_bytes", 5), ("rename", 1), ("rename", 2)])
def test_a_failed_upgrade_leaves_the_old_copy(installed, tmp_path, monkeypatch, method, failing_call):
    before, real, calls = tree(installed), getattr(Path, method), []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == failing_call:
            raise PermissionError(13, "Access is denied")
        return real(*arguments)

    newer = make_wheel(tmp_path, extra=["onnxruntime/new.py"])
    monkeypatch.setattr(Path, method, failing)
    assert cli("install", "--settings", installed, "--wheel", newer) == 1
    assert tree(installed) == before


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("onnxruntime-1.20.0-cp311-cp311-win_amd64.whl", None, "does not fit"),
        ("onnxruntime-1.10.0-cp36-cp36m-win32.whl", None, "does not fit"),
        ("onnxruntime-1.10.0-cp36-cp36m-manylinux2014_x86_64.whl", None, "does not fit"),
        ("numpy-1.19.5-cp36-cp36m-win_amd64.whl", None, "not an onnxruntime wheel"),
        ("runtime.whl", None, "keep the name"),
        ("onnxruntime-1.10.0-cp36-cp36m-win_amd64.whl", b"<html>", "damaged"),
    ],
)
def test_a_wrong_wheel_is_refused_in_one_line(tmp_path, wheel, capsys, name, content, cause):
    (tmp_path / name).write_bytes(content or wheel.read_bytes())
    assert cli("bundle", "--wheel", tmp_path / name, "--out", tmp_path / "out") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not (tmp_path / "out").exists()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from(["..", ".", "", "a", "C:", "..\\.."]), min_size=1, max_size=4))
def test_no_wheel_writes_outside_onnxruntime(tmp_path_factory, parts):
    folder = tmp_path_factory.mktemp("wheel").resolve()
    wheel = make_wheel(folder, extra=["/".join(["onnxruntime", *parts])])
    for name in runtime.runtime_files(PupilPython(this_system()), "cpu", wheel)[1]:
        assert folder / "onnxruntime" in (folder / name.replace("\\", "/")).resolve().parents


def test_pip_picks_the_wheel_for_the_bundles_python(tmp_path, monkeypatch, capsys):
    for tags in ("cp36-cp36m-win_amd64", "cp311-cp311-win_amd64", "cp36-cp36m-manylinux2014_x86_64"):
        make_wheel(tmp_path, tags, name="onnxruntime_directml")
    for path in tmp_path.glob("*.whl"):
        with zipfile.ZipFile(path, "a") as archive, pytest.warns(UserWarning, match="Duplicate"):
            info = "onnxruntime_directml-1.10.0.dist-info"
            archive.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: onnxruntime-directml\nVersion: 1.10.0")
            archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    name, _ = runtime.runtime_files(PupilPython("windows"), "directml", None)
    assert name == "onnxruntime_directml-1.10.0-cp36-cp36m-win_amd64.whl"
    assert cli("bundle", "--system", "macos", "--out", tmp_path) == 1
    assert "--wheel" in capsys.readouterr().err


def test_a_checkout_gets_the_wheel_of_its_own_python(tmp_path, wheel, capsys):
    assert cli("install", "--source", tmp_path, "--wheel", wheel) == 1
    assert "not a checkout" in capsys.readouterr().err
    (tmp_path / "pupil_src").mkdir()
    (tmp_path / "pupil_src/main.py").touch()
    assert cli("install", "--source", tmp_path, "--wheel", wheel) == 1
    assert "does not fit" in capsys.readouterr().err
    tag, processor = f"cp3{sys.version_info.minor}", runtime.platform.machine().lower()
    fitting = make_wheel(tmp_path, f"{tag}-{tag}-{runtime.PLATFORM_WORDS[this_system()]}_{processor}")
    assert cli("install", "--source", tmp_path, "--wheel", fitting) == 0
    assert len(list(tmp_path.glob("*_settings/plugins/eyetrack_vr_plugins/__init__.py"))) == 3


def test_doctor_runs_the_model(installed, capsys):
    assert cli("doctor", "--settings", installed) == 0
    report = capsys.readouterr().out
    assert "CPU" in report and "finds the pupil" in report and "onnxruntime-1.10.0" in report


def test_doctor_reports_why_an_installed_copy_does_not_run(installed):
    (finding,) = checkup.check_installed_model(installed, Path(sys.executable))
    assert "DLL load failed" in finding.text and finding.remedy


@pytest.mark.parametrize(
    "spoil, cause",
    [
        (lambda folder: (folder / WEIGHTS).unlink(), "extractor.onnx"),
        (lambda folder: (folder / "manifest.json").write_text("[]"), "manifest"),
        (lambda folder: (folder.parent / "zip" / folder.name).mkdir(parents=True), "too deep"),
        (lambda folder: folder.rename(folder.parents[1] / "gone"), "not installed"),
        (lambda f: (f.parents[1] / "capture.log").write_text(f"x: Failed to load '{f.name}'. Reason: 'no'"), "'no'"),
    ],
)
def test_doctor_names_each_fault(installed, spoil, cause):
    assert not [finding for finding in checkup.check_folder(installed, required=True) if finding.remedy]
    spoil(plugin_folder(installed))
    (fault,) = [finding for finding in checkup.check_folder(installed, required=True) if finding.remedy]
    assert cause in fault.text
