"""Scores events against a coder's labels, sample by sample and saccade by saccade."""

from collections import Counter

import numpy as np
import pandas as pd

from eyetrack_vr.analysis.sampling import covered, runs
from eyetrack_vr.analysis.segmentation import FIXATION, PURSUIT, SACCADE
from eyetrack_vr.arrays import Array

SCORED = (FIXATION, SACCADE, PURSUIT)  # blinks, post-saccadic oscillations and undefined samples are not


def tally(times_s: Array, labels: Array, events: pd.DataFrame) -> Counter[str]:
    """Returns counts that add up over recordings."""
    counts, scored = Counter[str](), np.isin(labels, SCORED)
    spans_s, types = events[["start_timestamp", "end_timestamp"]].to_numpy(), events.type.to_numpy()
    found = {name: covered(times_s, spans_s[types == name]) for name in SCORED}
    counts["samples"] = int(scored.sum())
    for name, ours in found.items():
        theirs = labels == name
        for key, mask in (("ours", ours), ("theirs", theirs), ("both", ours & theirs)):
            counts[f"{name} {key}"] = int(mask[scored].sum())
    spare = dict(runs(found[SACCADE]).tolist())
    for start, stop in runs(labels == SACCADE).tolist():
        if overlapping := [first for first, after in spare.items() if first < stop and after > start]:
            del spare[overlapping[0]]
            counts.update(hits=1, onset_error_us=round(1e6 * abs(times_s[overlapping[0]] - times_s[start])))
        else:
            counts["errors"] += 1
    counts["errors"] += sum(not {"blink", "undefined"} & set(labels[first:after]) for first, after in spare.items())
    return counts


def figures(counts: Counter[str]) -> dict[str, float]:
    """Returns Cohen's kappa of each type against the rest, and the saccades' F1 and mean onset error."""
    kappas = {}
    for name in SCORED:
        ours, theirs, both = (counts[f"{name} {key}"] / counts["samples"] for key in ("ours", "theirs", "both"))
        kappas[f"{name} kappa"] = 2 * (both - ours * theirs) / (ours + theirs - 2 * ours * theirs or np.nan)
    return {
        **kappas,
        "saccade F1": 2 * counts["hits"] / (2 * counts["hits"] + counts["errors"]),
        "onset error, ms": counts["onset_error_us"] / max(counts["hits"], 1) / 1000,
    }
