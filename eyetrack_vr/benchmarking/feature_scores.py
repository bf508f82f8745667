"""Scores found features against labels: by our own measures, and by those of Chugh 2020 (4.11, 4.13, 5.6)."""

import math
from collections.abc import Sequence

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures

HIT_PX, WRONG_PX = 2.0, 5.0  # 5 px is also the radius of the thesis's glint masks
OPEN_ABOVE, CLOSED_BELOW = 0.75, 0.05
CONFIDENCE_BANDS = (0.0, 0.6, 0.9, 0.97, 1.0)


def score_features(truth_px: Array, pupil_visible: Array, found: Sequence[EyeFeatures]) -> dict[str, float]:
    """`truth_px` is (frames, pupil + LEDs, 2), NaN where unlabelled. A measure that has no frames is NaN."""
    found_px = np.full(truth_px.shape, np.nan)
    for row, features in zip(found_px, found):
        row[0] = features.pupil[:2] if features.pupil else np.nan
        row[1 : 1 + len(features.glints_px)] = features.glints_px
    confidence = np.array([features.confidence for features in found])
    confident = confidence >= USABLE_CONFIDENCE
    errors_px = np.nan_to_num(np.linalg.norm(found_px - truth_px, axis=-1), nan=np.inf)
    labelled = np.isfinite(truth_px[..., 0]) & ~(pupil_visible <= OPEN_ABOVE)[:, None]
    is_open, is_closed, pupil_px = labelled[:, 0], pupil_visible < CLOSED_BELOW, errors_px[:, 0]
    scores = {
        "pupils within 2 px and confident, %": _percent((confident & (pupil_px < HIT_PX))[is_open]),
        "pupils confident and over 5 px off, %": _percent((confident & (pupil_px > WRONG_PX))[is_open]),
        "pupil error, median px": _median(pupil_px[is_open]),
        "pupil error when confident, mean px": _percent(pupil_px[is_open & confident]) / 100,
        "closed eyes confident, %": _percent(confident[is_closed]),
        "valid told from invalid, %": _percent((confident == is_open)[is_open | is_closed])
        if is_closed.any()
        else math.nan,
    }
    for low, high in zip(CONFIDENCE_BANDS, CONFIDENCE_BANDS[1:]):
        band = (confidence > low) & (confidence <= high) & np.isfinite(pupil_px)
        scores[f"pupil error at confidence {low:g} to {high:g}, median px"] = _median(pupil_px[band])
    if len(found[0].glints_px):
        rows = labelled[:, 1:].any(axis=1)
        from_pupil_px = np.linalg.norm(truth_px[rows, 1:] - truth_px[rows, :1], axis=-1)
        scores |= _glint_scores(
            labelled[rows, 1:], np.isfinite(found_px[rows, 1:, 0]), errors_px[rows, 1:], from_pupil_px
        )
    return scores


def _glint_scores(labelled: Array, offered: Array, errors_px: Array, from_pupil_px: Array) -> dict[str, float]:
    right, counts = errors_px < WRONG_PX, labelled.sum(axis=1)
    nearest_two = np.take_along_axis(right, np.argsort(from_pupil_px, axis=1)[:, :2], axis=1)
    scores = {
        "glints within 2 px with the right LED, %": _percent(errors_px[labelled] < HIT_PX),
        "glint error, median px": _median(errors_px[labelled]),
        "false glints, % of those given": _percent(~right[offered]),
        "glints within 5 px with the right LED, %": _percent(right[labelled]),
    }
    for count in range(2, labelled.shape[1] + 1):
        scores[f"  in frames with {count} glints, %"] = _percent(right[labelled & (counts == count)[:, None]])
    clean_pair = np.asarray((right.sum(axis=1) >= 2) & (right == offered).all(axis=1))
    scores["a right pair and no false glint, %"] = _percent(clean_pair[counts >= 2])
    scores["the pair nearest the pupil, %"] = _percent(np.asarray(nearest_two[counts >= 2].all(axis=1)))
    return scores


def _percent(values: Array) -> float:
    return 100 * float(values.mean()) if values.size else math.nan


def _median(values: Array) -> float:
    return float(np.median(values)) if values.size else math.nan
