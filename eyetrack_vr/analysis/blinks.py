"""Finds blinks in the gap between the lids, so that lost tracking is no blink."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.ndimage import percentile_filter

from eyetrack_vr.analysis.blocks import with_margins
from eyetrack_vr.analysis.sampling import runs, stretches, typical_period_s
from eyetrack_vr.arrays import Array

USUAL_WINDOW_S, USUAL_PERCENTILE = 6.0, 75  # the wearer's open eye, which narrows as they look down
LEAST_OPEN = 0.2  # an eye that is usually narrower is not in view
SHUT_SHARE, MOVING_SHARE = 0.35, 0.85  # of the usual gap
LONGEST_LID_MOVE_S = 0.15
SHUT_S = (0.015, 0.7)  # shorter is a bad frame; longer is shut eyes, or a headset that is off


def find_blinks(lids: Iterable[pd.DataFrame]) -> Array:
    """Returns when each blink begins and ends, from blocks with `timestamp`, `eye_id` and `openness`.

    An eye that was seen open all the while overrules the other: that is a wink, or one camera's trouble.
    """
    closures: dict[int, list[Array]] = {}
    open_spans: dict[int, list[Array]] = {}
    for block, core in with_margins(lids):
        for eye_id, eye in block.groupby("eye_id"):
            times_s, openness, own = eye.timestamp.to_numpy(), eye.openness.to_numpy(), eye.index.isin(core.index)
            for rows in stretches(times_s):
                shut, wide = _closures(times_s[rows], openness[rows])
                half_s = np.array([-0.5, 0.5]) * typical_period_s(times_s[rows])
                closures.setdefault(eye_id, []).append(times_s[rows][shut[own[rows][shut[:, 0]]]] + half_s)
                open_spans.setdefault(eye_id, []).append(times_s[rows][wide])
    blinks = [np.zeros((0, 2))]
    for eye_id, parts in closures.items():
        spans_s = np.concatenate(parts)
        for other_s in (merged(np.concatenate(spans)) for other, spans in open_spans.items() if other != eye_id):
            if len(other_s):
                around_s = other_s[np.maximum(np.searchsorted(other_s[:, 0], spans_s[:, 0], "right") - 1, 0)]
                spans_s = spans_s[(around_s[:, 0] > spans_s[:, 0]) | (around_s[:, 1] < spans_s[:, 1])]
        blinks.append(spans_s)
    return merged(np.concatenate(blinks))


def merged(spans_s: Array) -> Array:
    """Returns the spans in order, with those that overlap joined."""
    if not len(spans_s):
        return spans_s
    starts_s, ends_s = spans_s[np.argsort(spans_s[:, 0])].T
    reach_s = np.maximum.accumulate(ends_s)
    apart = starts_s[1:] > reach_s[:-1]
    return np.column_stack([starts_s[np.r_[True, apart]], reach_s[np.r_[apart, True]]])


def _closures(times_s: Array, openness: Array) -> tuple[Array, Array]:
    """The first and last frame of each blink of one eye, and of each time that it was seen open."""
    period_s, blinks = typical_period_s(times_s), []
    window = min(round(USUAL_WINDOW_S / period_s), len(times_s))
    usual = percentile_filter(np.nan_to_num(openness), USUAL_PERCENTILE, max(window, 1), mode="reflect")
    share = np.where(usual >= LEAST_OPEN, openness / np.maximum(usual, LEAST_OPEN), np.nan)
    for first, stop in runs(share < SHUT_SHARE).tolist():
        last = stop - 1
        if first == 0 or stop == len(share) or np.isnan(share[[first - 1, stop]]).any():
            continue
        if not SHUT_S[0] <= times_s[last] - times_s[first] + period_s <= SHUT_S[1]:
            continue
        earliest_s, latest_s = times_s[first] - LONGEST_LID_MOVE_S, times_s[last] + LONGEST_LID_MOVE_S
        while first > 0 and share[first - 1] < MOVING_SHARE and times_s[first - 1] >= earliest_s:
            first -= 1
        while last < len(share) - 1 and share[last + 1] < MOVING_SHARE and times_s[last + 1] <= latest_s:
            last += 1
        blinks.append((first, last))
    return np.array(blinks, int).reshape(-1, 2), runs(share >= (SHUT_SHARE + MOVING_SHARE) / 2) - [0, 1]
