"""Runs detectors over labelled frames, real or rendered."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.benchmarking import stock
from eyetrack_vr.benchmarking.feature_scores import score_features
from eyetrack_vr.benchmarking.thesis_features import ThesisExtractor
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.features.network import Network
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.optics.camera import LEFT_EYE, Camera
from eyetrack_vr.optics.rig import Rig
from eyetrack_vr.recording.stills import IMAGE_SUFFIXES
from eyetrack_vr.recording.video import gray_frames
from eyetrack_vr.simulation.eye_camera import EyeCamera
from eyetrack_vr.simulation.reflections import add_false_glints
from eyetrack_vr.simulation.wearer import Moment, random_wearer
from eyetrack_vr.training.labelled import Label

LOOKS, FRAMES_PER_LOOK = 6, 30


class Frame(NamedTuple):
    gray: Array
    eye_id: int
    follows_on: bool  # from the frame before, in one video
    truth_px: Array
    pupil_visible: float


Detector = Callable[[Frame], EyeFeatures]


def detectors(network: Network, thesis: ThesisExtractor | None) -> dict[str, Detector]:
    extractors = [Extractor(eye_id, network) for eye_id in (0, 1)]

    def ours(frame: Frame) -> EyeFeatures:
        extractor = extractors[frame.eye_id]
        return extractor.extract(frame.gray) if frame.follows_on else extractor.extract_still(frame.gray)

    chosen: dict[str, Detector] = {"eyetrack_vr": ours}
    if stock.available():
        detect = stock.detector_2d()

        def pupils(frame: Frame) -> EyeFeatures:
            nonlocal detect
            detect = detect if frame.follows_on else stock.detector_2d()
            return detect(frame.gray)

        chosen["Pupil Detector2D"] = pupils
    if thesis:
        chosen["thesis networks"] = lambda frame: thesis.extract(frame.gray, frame.eye_id)
    return chosen


def score(frames: Iterable[Frame], chosen: Mapping[str, Detector]) -> dict[str, dict[str, float]]:
    rows = [(frame.truth_px, frame.pupil_visible, *(detect(frame) for detect in chosen.values())) for frame in frames]
    truth_px, pupil_visible, *found = zip(*rows)
    return {name: score_features(np.array(truth_px), np.array(pupil_visible), own) for name, own in zip(chosen, found)}


def labelled_frames(labels: Sequence[Label]) -> Iterator[Frame]:
    for path, group in itertools.groupby(sorted(labels, key=lambda label: label[:2]), key=lambda label: label.path):
        wanted = {label.frame: label for label in group}
        still = path.suffix.lower() in IMAGE_SUFFIXES
        grays = [(number, label.raw_gray()) for number, label in wanted.items()] if still else gray_frames(path)
        for number, gray in grays:
            if label := wanted.pop(number, None):
                eye_id = LEFT_EYE if label.eye_id is None else label.eye_id
                truth_px = np.vstack([label.pupil_px, label.glints_px])
                yield Frame(gray, eye_id, number > 0 and not still, truth_px, label.pupil_visible)
        if wanted:
            raise InputError(f"frame {min(wanted)} of {path} is labelled, but the video has no such frame")


def rendered_frames(
    camera: Camera | None, rig: Rig, wearers: int, *, false_glints: int = 0, standing: bool = False
) -> Iterator[Frame]:
    """A video of each wearer's one eye: looks up to 20° aside, then a blink. With no `camera`, on the 200 Hz add-on.

    False glints are new in every frame or, if `standing`, with every look.
    """
    for seed in range(wearers):
        rng, clutter, eye_id = np.random.default_rng([seed, 3]), np.random.default_rng([seed, 4]), seed % 2
        filming = EyeCamera(random_wearer(seed, camera=camera, rig=rig if camera else rig.rolled(np.pi))[eye_id], seed)
        looks = [Moment(np.append(rng.uniform(-360, 360, 2), 1000), rng.uniform(2, 7)) for _ in range(LOOKS)]
        moments = [look for look in looks for _ in range(FRAMES_PER_LOOK)]
        for number, moment in enumerate(
            moments + [looks[-1]._replace(lid_closure=share) for share in (0.4, 0.7, 1, 1)]
        ):
            gray, truth = filming.labelled_frame(moment)
            truth_px, image = np.vstack([np.array(truth.pupil)[:2], truth.glints_px]), gray.astype(np.float32)
            if standing:
                clutter = np.random.default_rng([seed, 4, number // FRAMES_PER_LOOK])
            add_false_glints(clutter, image, truth_px[0], false_glints)
            yield Frame(np.rint(image).astype(np.uint8), eye_id, number > 0, truth_px, truth.confidence)
