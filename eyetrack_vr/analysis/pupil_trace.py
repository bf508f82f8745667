"""Cleans the pupil's diameter: blinks are cut out with a margin, outliers dropped, and short gaps bridged."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from eyetrack_vr.analysis.blocks import with_margins
from eyetrack_vr.analysis.saccades import running_median
from eyetrack_vr.analysis.sampling import covered, runs, stretches, typical_period_s
from eyetrack_vr.arrays import Array
from eyetrack_vr.features.types import USABLE_CONFIDENCE

BLINK_PADDING_S = (-0.05, 0.1)  # the lid opens more slowly than it shuts
PADDED_LOSS_S = 0.075  # a longer loss may be a wink, and is padded like a blink
LONGEST_BRIDGE_S = 0.75  # a long blink with its padding
OUTLIER_WINDOW_S, OUTLIER_MM = 0.1, 0.3  # from the running median; no pupil changes so fast


def clean_pupils(pupils: Iterable[pd.DataFrame], blinks_s: Array) -> Iterator[pd.DataFrame]:
    """Takes blocks with `timestamp`, `eye_id`, `confidence` and `diameter_3d`, and yields them cleaned, with margins.

    The column `own` is false in the margins, whose rows come again in a neighbouring block.
    """
    for block, core in with_margins(pupils):
        times_s, eye_ids = block.timestamp.to_numpy(), block.eye_id.to_numpy()
        usable = (block.confidence >= USABLE_CONFIDENCE) & (block.diameter_3d > 0)
        measured_mm = block.diameter_3d.where(usable).to_numpy()
        clean_mm, kept = np.full(len(block), np.nan), np.zeros(len(block), bool)
        for eye_id in np.unique(eye_ids):
            eye = np.flatnonzero(eye_ids == eye_id)
            for rows in (eye[stretch] for stretch in stretches(times_s[eye], LONGEST_BRIDGE_S)):
                good = rows[_trusted(times_s[rows], measured_mm[rows], blinks_s)]
                clean_mm[rows], kept[good] = bridge(times_s[rows], times_s[good], measured_mm[good]), True
        yield block[["timestamp", "eye_id"]].assign(
            diameter_mm=clean_mm,
            measured_mm=measured_mm,
            bridged=np.isfinite(clean_mm) & ~kept,
            blink=covered(times_s, blinks_s),
            own=block.index.isin(core.index),
        )


def bridge(times_s: Array, known_s: Array, values: Array) -> Array:
    """Interpolates linearly, and gives NaN outside the known times and within long gaps between them."""
    if not len(known_s):
        return np.full(len(times_s), np.nan)
    return np.where(gaps_s(times_s, known_s) <= LONGEST_BRIDGE_S, np.interp(times_s, known_s, values), np.nan)


def gaps_s(times_s: Array, known_s: Array) -> Array:
    """Returns how far apart the known times around each time are: zero on one, and infinite outside them."""
    edges_s = np.r_[-np.inf, known_s, np.inf]
    before, after = np.searchsorted(edges_s, times_s, "right") - 1, np.searchsorted(edges_s, times_s, "left")
    return np.asarray(edges_s[after] - edges_s[before])


def _trusted(times_s: Array, measured_mm: Array, blinks_s: Array) -> Array:
    losses_s = times_s[runs(np.isnan(measured_mm)) - [0, 1]]
    cut_s = np.vstack([blinks_s, losses_s[losses_s[:, 1] - losses_s[:, 0] >= PADDED_LOSS_S]]) + BLINK_PADDING_S
    rows = np.flatnonzero(np.isfinite(measured_mm) & ~covered(times_s, cut_s))
    if len(rows) < 3:
        return rows
    usual_mm = running_median(measured_mm[rows], max(round(OUTLIER_WINDOW_S / typical_period_s(times_s)), 5))
    return np.asarray(rows[np.abs(measured_mm[rows] - usual_mm) <= OUTLIER_MM])
