import json
from importlib.util import find_spec

import cv2
import numpy as np
import pytest

from eyetrack_vr.cli.main import main
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.features.network import Network, open_session
from eyetrack_vr.features.prediction import NetworkPrediction, window_around
from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.optics.rig import nominal_rig, rig_to_dict
from eyetrack_vr.simulation.eye_camera import EyeCamera
from eyetrack_vr.simulation.wearer import Moment, random_wearer
from eyetrack_vr.training.labelled import read_labels
from eyetrack_vr.training.samples import SampleStream

needs_torch = pytest.mark.skipif(not all(map(find_spec, ["torch", "onnx"])), reason="needs the train extra")
PROBE = np.random.default_rng(0).uniform(0, 255, (80, 80)).astype(np.float32)


@pytest.fixture(scope="module")
def frames():
    look = Moment(np.array([0.0, 100.0, 1000.0]))
    wearers = [random_wearer(seed, camera=PUPIL_CAMERAS["cam1_320"]) for seed in (1, 2, 3)]
    return [EyeCamera(eye, seed).labelled_frame(look) for seed, wearer in enumerate(wearers) for eye in wearer]


def write_csv(folder, frames, shift_px=0.0):
    lines = ["file,pupil_x,pupil_y," + ",".join(f"glint{led}_{axis}" for led in range(5) for axis in "xy")]
    for number, (gray, truth) in enumerate(frames):
        cv2.imwrite(str(folder / f"eye{truth.eye_id}_{number}.png"), gray)
        numbers = [truth.pupil.x_px + shift_px, truth.pupil.y_px, *truth.glints_px.ravel()]
        lines.append(",".join([f"eye{truth.eye_id}_{number}.png", *map(str, numbers)]).replace("nan", ""))
    (folder / "labels.csv").write_text("\n".join(lines))


def test_the_thesis_layout_is_read_with_each_eye_told_from_its_glints(tmp_path, frames):
    entries = {}
    for number, (gray, truth) in enumerate(frames):
        points_px = np.vstack([truth.pupil[:2], truth.glints_px[[0, 4, 3, 2, 1]] if truth.eye_id else truth.glints_px])
        if truth.eye_id == 0:
            gray, points_px = gray[::-1, ::-1], [319, 239] - points_px
        cv2.imwrite(str(tmp_path / f"{number}.png"), gray)
        (x, *xs), (y, *ys) = np.nan_to_num(points_px, nan=-1).T.tolist()
        entries[f"{number}.png"] = {
            "PupilCenter": {"PupilX": x, "PupilY": y},
            "CornealReflectionLocations": {"CornealX": xs, "CornealY": ys},
        }
    (tmp_path / "label.txt").write_text(json.dumps(entries))
    for label, (gray, truth) in zip(read_labels(tmp_path), frames, strict=True):
        assert label.eye_id == truth.eye_id
        np.testing.assert_array_equal(label.raw_gray(), gray)
        np.testing.assert_allclose(label.glints_px, truth.glints_px)


@pytest.mark.parametrize(
    ("rewrite", "words"),
    [
        (lambda text: "\ufeff" + text.replace(",", ";").replace("\n", "\r\n") + "\r\n;;\r\n", None),
        (lambda text: text.replace("pupil_x", " Pupil X"), None),
        (lambda text: text.replace(",", ";").replace(".", ",").replace(",png", ".png"), None),
        (lambda text: text.replace("\n", ",NA\n").replace("glint4_y,NA", "glint4_y,pupil_visible"), None),
        (lambda text: text.replace("\neye", "\n.\\eye"), None),
        (lambda text: text.replace(".png,", ".png,x"), "line 2: pupil_x is"),
        (lambda text: text.replace("glint0_y", "notes"), "glint0 has only one"),
        (lambda text: "My labels\n" + text, None),
        (lambda text: text.replace("pupil_y", "y"), "no column pupil_y"),
        (lambda text: text.replace("eye0_0", "gone"), "gone.png"),
    ],
)
def test_label_tables_as_spreadsheets_save_them(tmp_path, frames, rewrite, words):
    write_csv(tmp_path, frames[:2])
    (tmp_path / "labels.csv").write_bytes(rewrite((tmp_path / "labels.csv").read_text()).encode())
    if words:
        with pytest.raises(InputError, match=words):
            read_labels(tmp_path)
    else:
        assert [tuple(label.pupil_px) for label in read_labels(tmp_path)] == [
            truth.pupil[:2] for _, truth in frames[:2]
        ]


def test_labels_follow_their_pixels_through_augmentation(tmp_path, frames):
    write_csv(tmp_path, frames)
    offsets_px = []
    for sample in SampleStream(0, nominal_rig(), read_labels(tmp_path), 1.0).batch(0, 60, 80):
        for glint_px in sample.glints_px[sample.glint_present == 1]:
            patch = cv2.getRectSubPix(sample.image, (5, 5), tuple(glint_px))
            moments = cv2.moments(np.maximum(patch - np.median(patch), 0) ** 2 + 1e-6)
            offsets_px.append([moments["m10"] / moments["m00"] - 2, moments["m01"] / moments["m00"] - 2])
    assert np.median(np.abs(offsets_px)) < 0.1


def test_benchmark_scores_a_folder(tmp_path, frames, capsys):
    write_csv(tmp_path, frames, shift_px=8.0)
    assert main(["benchmark", str(tmp_path)]) == 0
    rows = {line[:40].strip(): line for line in capsys.readouterr().out.splitlines()}
    assert " 0.00" in rows["pupils within 2 px and confident, %"]
    assert "100.00" in rows["pupils confident and over 5 px off, %"]
    assert "100.00" in rows["glints within 2 px with the right LED, %"]


@needs_torch
def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    from eyetrack_vr.training import trainer

    def train(name, steps="4"):
        return main(["train", "--out", str(tmp_path / name), "--steps", steps, "--device", "cpu"])

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "CHECKPOINT_EVERY", 3)
    assert train("whole.onnx") == 0
    with monkeypatch.context() as patch:
        patch.setattr(trainer, "export_onnx", interrupt)
        assert train("parts.onnx") == 130
    assert train("parts.onnx", steps="5") == 1
    assert train("parts.onnx") == 0
    np.testing.assert_array_equal(
        Network(tmp_path / "parts.onnx").maps(PROBE), Network(tmp_path / "whole.onnx").maps(PROBE)
    )


@needs_torch
def test_fine_tuning_starts_from_the_shipped_model_and_follows_the_labels(tmp_path, frames):
    gray, truth = frames[1]
    cv2.imwrite(str(tmp_path / "eye.png"), gray)
    (tmp_path / "labels.csv").write_text("file,pupil_x,pupil_y,pupil_visible\neye.png,,,0")

    def prediction(steps):
        options = ["--fine-tune", "--labelled", str(tmp_path), "--labelled-share", "1", "--rate", "2", "--steps", steps]
        assert main(["train", "--out", str(tmp_path / "tuned.onnx"), *options]) == 0
        return NetworkPrediction(Network(tmp_path / "tuned.onnx"), gray, window, (-1, 1))

    window = window_around(*truth.pupil[:2], 90)
    barely_tuned = prediction("1")
    assert barely_tuned.pupil_chance > 0.9
    assert window.left_px + barely_tuned.x_px == pytest.approx(truth.pupil.x_px, abs=1)
    assert prediction("50").pupil_chance < 0.5


@needs_torch
def test_another_ring_of_leds_gives_a_model_with_that_many_glints(tmp_path, frames):
    ring_mm = [[24 * np.cos(angle), 24 * np.sin(angle), 0] for angle in np.arange(8) * np.pi / 4]
    (tmp_path / "rig.json").write_text(json.dumps({**rig_to_dict(nominal_rig()), "leds_mm": ring_mm}))
    assert main(["train", "--out", str(tmp_path / "m.onnx"), "--rig", str(tmp_path / "rig.json"), "--steps", "2"]) == 0
    assert Extractor(0, Network(tmp_path / "m.onnx")).extract(frames[0].gray).glints_px.shape == (8, 2)


@needs_torch
@pytest.mark.parametrize(("architecture", "maps"), [("thesis-glints", 5), ("thesis-pupil", 1)])
def test_the_thesis_networks_train_and_give_full_size_maps(tmp_path, architecture, maps):
    assert main(["train", "--out", str(tmp_path / "m.onnx"), "--architecture", architecture, "--steps", "2"]) == 0
    logits = open_session(tmp_path / "m.onnx").run(None, {"gray": np.zeros((1, 1, 240, 320), np.float32)})[0]
    assert logits.shape == (1, maps, 240, 320)
    assert np.isfinite(logits).all()
    with pytest.raises(InputError, match="not an extractor"):
        Network(tmp_path / "m.onnx")
