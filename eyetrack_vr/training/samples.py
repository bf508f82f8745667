"""A seeded stream of augmented crops. Batch n is the same whenever it is asked for, which makes training resumable."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from eyetrack_vr.arrays import Array, unit
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.features.maps import CROP_IRIS_PX
from eyetrack_vr.optics.rig import Rig
from eyetrack_vr.simulation.reflections import add_false_glints
from eyetrack_vr.training.labelled import Label
from eyetrack_vr.training.scenes import Scene, labelled_scene, rendered_scene

THESIS_IRIS_PX = 170.0  # the scale at which the thesis states the size of its false glints
NEW_SCENES_PER_BATCH = 3  # a scene takes longer to render than to learn from, so each is cropped about ten times
SCENES_IN_USE = 6000
FIRST_SCENES = 400
IRIS_FRAMES = 15


class Sample(NamedTuple):
    """Labels are in the crop's pixels, and NaN where unknown."""

    image: Array
    opening: Array
    pupil_px: Array
    iris_px: float
    glints_px: Array
    glint_present: Array
    pupil_visible: float
    openness: float
    up: Array
    on_rig: float


class SampleStream:
    def __init__(self, seed: int, rig: Rig, labels: Sequence[Label], labelled_share: float) -> None:
        self._seed, self._rig, self._labelled_share = seed, rig, labelled_share
        # A frame without a pupil label may still show a pupil, unless its labels say that it does not.
        usable = [label for label in labels if np.isfinite(label.pupil_px).all() or label.pupil_visible == 0]
        self._labelled = [labelled_scene(label, iris_px) for label, iris_px in zip(usable, _iris_sizes_px(usable))]
        frames_per_subject = Counter(label.subject for label in usable)
        self._chances = np.cumsum([frames_per_subject[label.subject] ** -0.6 for label in usable])
        self._rendered = lru_cache(maxsize=2 * SCENES_IN_USE)(self._render)

    def _render(self, number: int, whole_frame: bool) -> Scene:
        rng = np.random.default_rng([self._seed, number, whole_frame])
        return rendered_scene(rng, self._rig, whole_frame=whole_frame)

    def batch(
        self,
        step: int,
        count: int,
        size_px: int,
        *,
        whole_frame: bool = False,
        iris_px: float = CROP_IRIS_PX,
        upright: bool = False,
    ) -> list[Sample]:
        """The crops are turned and mirrored at random, unless they are to stay `upright`."""
        rng = np.random.default_rng([self._seed, step, 2])
        newest, samples = FIRST_SCENES + step * NEW_SCENES_PER_BATCH, []
        for _ in range(count):
            if self._labelled and rng.random() < self._labelled_share:
                scene = self._labelled[np.searchsorted(self._chances, rng.random() * self._chances[-1])]
            else:
                number = int(rng.integers(max(newest - SCENES_IN_USE, 0), newest))
                scene = self._rendered(number // 10 if whole_frame else number, whole_frame)
            samples.append(_augment(rng, scene, size_px, None if whole_frame else iris_px, upright))
        return samples


def _iris_sizes_px(labels: Sequence[Label]) -> list[float | None]:
    """Labels do not give the iris's size, so the shipped network measures a few frames of each subject and size."""
    extractor, groups = Extractor(0), [(label.subject, label.raw_gray().shape) for label in labels]
    sizes_px: dict[object, list[float]] = {group: [] for group in groups}
    for index in np.random.default_rng(0).permutation(len(labels)):
        sizes = sizes_px[groups[index]]
        if len(sizes) < IRIS_FRAMES and (found := extractor.extract_still(labels[index].raw_gray())).confidence > 0.8:
            sizes.append(found.iris_px)
    return [float(np.median(sizes_px[group])) if sizes_px[group] else None for group in groups]


def _augment(rng: np.random.Generator, scene: Scene, size_px: int, iris_px: float | None, upright: bool) -> Sample:
    """Without `iris_px`, the eye may have any size and place, as in the search of a whole frame."""
    rendered = scene.opening is not None
    if iris_px is None:
        scale = rng.uniform(0.68, 1.0) if rendered else rng.uniform(30, 95) / scene.iris_px
        anchor_px, place_px = np.array(scene.gray.shape[::-1]) / 2, size_px / 2 + rng.normal(0, 10, 2)
    else:
        scale = iris_px / scene.iris_px * np.exp(rng.normal(0, 0.11 if rendered else 0.16))
        anchor_px, place_px = scene.pupil_px[:2], size_px / 2 + rng.normal(0, rng.choice([3, 3, 10]), 2)
    # Most cameras sit upright or upside down, and the edges of their frames are then straight.
    angle_rad = rng.uniform(0, 2 * np.pi) if rng.random() < 0.55 else np.pi * rng.integers(2) + rng.normal(0, 0.15)
    angle_rad, mirrored = (rng.normal(0, 0.07), False) if upright else (angle_rad, rng.random() < 0.5)
    linear = scale * np.array([[np.cos(angle_rad), -np.sin(angle_rad)], [np.sin(angle_rad), np.cos(angle_rad)]])
    linear = linear @ np.diag([-1 if mirrored else 1, 1]) * np.exp(rng.normal(0, 0.03, 2))
    shift_px = place_px - linear @ anchor_px

    double = np.c_[2 * linear, 2 * shift_px + 0.5]
    image: Array = cv2.warpAffine(scene.gray, double, (2 * size_px,) * 2, borderMode=cv2.BORDER_REPLICATE).astype(
        np.float32
    )
    centre_px = linear @ scene.pupil_px[:2] + shift_px
    if iris_px is not None and rng.random() < 0.25:
        add_false_glints(
            rng, image, 2 * centre_px, int(rng.integers(1, 12)), 2 * iris_px / THESIS_IRIS_PX * rng.uniform(0.8, 1.3)
        )
    image = cv2.resize(image, (size_px, size_px), interpolation=cv2.INTER_AREA)

    opening = np.full((size_px // 4,) * 2, np.nan, np.float32)
    if scene.opening is not None:
        quarter = np.c_[linear, (linear @ [1.5, 1.5] + shift_px - 1.5) / 4]
        opening = cv2.warpAffine(scene.opening, quarter, opening.shape, borderMode=cv2.BORDER_REPLICATE) / np.float32(
            255
        )
    left, radii_px, _ = np.linalg.svd(linear @ np.nan_to_num(scene.pupil_px[[2, 3, 3, 4]]).reshape(2, 2))
    shape_px = (left * radii_px @ left.T).ravel()[[0, 1, 3]] if rendered else np.full(3, np.nan)
    return Sample(
        image=_vary_exposure(rng, image),
        opening=opening,
        pupil_px=np.r_[centre_px, shape_px],
        iris_px=scene.iris_px * scale if rendered else np.nan,
        glints_px=scene.glints_px @ linear.T + shift_px,
        glint_present=scene.glint_present,
        pupil_visible=scene.pupil_visible,
        openness=scene.openness,
        up=unit(linear @ scene.up),
        on_rig=float(scene.on_rig),
    )


def _vary_exposure(rng: np.random.Generator, image: Array) -> Array:
    if rng.random() < 0.15:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.0))
    image = cv2.pow(image / 255, np.exp(rng.normal(0, 0.25))) * (255 * rng.uniform(0.6, 1.25))
    image += 40 * rng.random() ** 3 + 3 * rng.random() ** 3 * rng.standard_normal(image.shape, dtype=np.float32)
    levels: Array = np.clip(np.rint(image), 0, 255)
    return levels
