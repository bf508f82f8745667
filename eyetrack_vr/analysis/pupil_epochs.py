"""The pupil's response in each trial: its change from a baseline just before the onset, on a common time axis."""

import numpy as np
import pandas as pd

from eyetrack_vr.analysis.pupil_trace import LONGEST_BRIDGE_S, bridge, gaps_s
from eyetrack_vr.analysis.sampling import stretches
from eyetrack_vr.analysis.segmentation import LONGEST_BRIDGED_S
from eyetrack_vr.analysis.trial_measures import SpanMeans, over_trials
from eyetrack_vr.analysis.trials import COMPLETE
from eyetrack_vr.arrays import Array
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.processing.trial_rules import LONGEST_EPOCH_S

EPOCH_RATE_HZ = 50  # the pupil responds below 4 Hz
PUPIL_MEASURES = ("pupil_loss_pct", "mean_pupil_mm", "baseline_pupil_mm", "mean_pupil_change_mm")


class PupilResponses:
    """Collects each trial's means and epoch from the blocks of a cleaned trace. Each eye has its own baseline."""

    def __init__(self, trials: pd.DataFrame, baseline_s: float) -> None:
        self._trials = trials
        onset_s = trials.onset_timestamp.where(trials.status == COMPLETE).to_numpy()
        self._means, self._measured = ([over_trials(trials) for _ in EYE_NAMES] for _ in range(2))
        self._baselines = [SpanMeans(onset_s - baseline_s, onset_s) for _ in EYE_NAMES]
        self._responses = [SpanMeans(onset_s, trials.end_timestamp.to_numpy()) for _ in EYE_NAMES]
        spans_s = trials[["start_timestamp", "end_timestamp"]].to_numpy() - onset_s[:, None]
        spans_s[:, 0] = np.minimum(spans_s[:, 0], -baseline_s)
        limits = np.ceil(np.nan_to_num(spans_s).clip(-LONGEST_EPOCH_S, LONGEST_EPOCH_S) * EPOCH_RATE_HZ - 1e-6)
        steps = [np.arange(first, stop) for first, stop in limits]
        self._rows = np.repeat(np.arange(len(steps)), [len(one) for one in steps])
        self._offsets_s = np.concatenate([np.zeros(0), *steps]) / EPOCH_RATE_HZ
        self._times_s = onset_s[self._rows] + self._offsets_s
        self._diameters_mm = np.full((len(EYE_NAMES), len(self._rows)), np.nan)
        self._bridged = np.zeros(self._diameters_mm.shape, bool)

    def add(self, trace: pd.DataFrame) -> None:
        for eye_id in EYE_NAMES:
            eye = trace[trace.eye_id == eye_id]
            own = eye[eye.own]
            for means in (self._means, self._baselines, self._responses):
                means[eye_id].add(own.timestamp.to_numpy(), own.diameter_mm.to_numpy())
            self._measured[eye_id].add(own.timestamp.to_numpy(), own.diameter_mm.mask(own.bridged).to_numpy())
            kept = eye[eye.diameter_mm.notna() & ~eye.bridged]
            kept_s, kept_mm = kept.timestamp.to_numpy(), kept.diameter_mm.to_numpy()
            for rows in stretches(kept_s, LONGEST_BRIDGE_S):
                # A block's first rows are margin, cleaned without their past: the block before has filled them.
                empty = np.isnan(self._diameters_mm[eye_id])
                inside = empty & (self._times_s >= kept_s[rows[0]]) & (self._times_s <= kept_s[rows[-1]])
                self._diameters_mm[eye_id, inside] = bridge(self._times_s[inside], kept_s[rows], kept_mm[rows])
                self._bridged[eye_id, inside] = gaps_s(self._times_s[inside], kept_s[rows]) > LONGEST_BRIDGED_S

    def measures(self, rate_hz: float) -> pd.DataFrame:
        """Returns each trial's means over the eyes, and the loss of its better eye."""
        baselines_mm, responses_mm, means_mm = (
            np.array([eye.means for eye in means]) for means in (self._baselines, self._responses, self._means)
        )
        loss_pct = np.fmin(*(eye.loss_pct(rate_hz) for eye in self._measured))
        values = (loss_pct, *map(_over_eyes, (means_mm, baselines_mm, responses_mm - baselines_mm)))
        return pd.DataFrame(dict(zip(PUPIL_MEASURES, values)), self._trials.index)

    def epochs(self) -> dict[str, Array]:
        """Returns the columns of a table with a row for each trial and time from its onset."""
        changes_mm = self._diameters_mm - np.array([eye.means[self._rows] for eye in self._baselines])
        return {
            "trial": self._trials.trial.to_numpy(float)[self._rows],
            "time_s": self._offsets_s,
            "change_mm": _over_eyes(changes_mm),
            **{f"eye{eye_id}_change_mm": changes_mm[eye_id] for eye_id in EYE_NAMES},
            "bridged": (self._bridged & np.isfinite(changes_mm)).any(axis=0),
        }


def _over_eyes(values: Array) -> Array:
    return np.asarray(pd.DataFrame(values.T).mean(axis=1))
