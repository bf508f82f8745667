"""Imports run one way, and what runs inside Pupil imports only what Pupil has."""

import ast
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
IN_PUPIL = ["optics", "features", "calibration", "gaze", "quality", "protocol", "pipeline", "capture"]
WORKSTATION = [
    "simulation",
    "recording",
    "processing",
    "analysis",
    "report",
    "export",
    "api",
    "installation",
    "training",
    "benchmarking",
    "cli",
]
LAYERS = IN_PUPIL + WORKSTATION
PUPIL_HAS = {"numpy", "scipy", "cv2", "msgpack", "zmq", "onnxruntime", "eyetrack_vr", "eyetrack_vr_models"}
BUNDLE_LACKS = {"dataclasses", "statistics", "secrets", "importlib.resources"}


def imports(folder):
    for path in sorted(folder.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from ((path.name, f"{node.module}.{alias.name}") for alias in node.names)


def layers_used(folder):
    parts = [(file, name.split(".")) for file, name in imports(folder)]
    return {(file, name[1]) for file, name in parts if name[0] == "eyetrack_vr" and name[1:] and name[1] in LAYERS}


def test_every_package_has_a_layer_and_is_shipped():
    packages = [path.parent.relative_to(ROOT) for path in (ROOT / "eyetrack_vr").glob("*/**/__init__.py")]
    assert {package.parts[1] for package in packages} == set(LAYERS)
    assert {".".join(package.parts) for package in packages} <= set((ROOT / "setup.cfg").read_text().split())


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_before_it(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    assert [use for use in layers_used(ROOT / "eyetrack_vr" / layer) if use[1] not in allowed] == []


def test_the_plugins_import_only_the_in_pupil_half():
    assert [use for use in layers_used(ROOT / "plugins") if use[1] not in IN_PUPIL] == []


@pytest.mark.parametrize("layer", IN_PUPIL)
def test_the_in_pupil_half_imports_only_what_the_bundle_has(layer):
    for file, name in imports(ROOT / "eyetrack_vr" / layer):
        assert name.split(".")[0] in PUPIL_HAS | sys.stdlib_module_names, f"{file} imports {name}"
        assert not any(name.startswith(missing) for missing in BUNDLE_LACKS), f"{file} imports {name}"


def test_no_two_public_classes_share_a_name():
    trees = [
        ast.parse(path.read_text(encoding="utf-8"))
        for one in ("eyetrack_vr", "plugins")
        for path in (ROOT / one).rglob("*.py")
    ]
    names = [node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)]
    assert {name for name in names if names.count(name) > 1 and not name.startswith("_")} == set()
