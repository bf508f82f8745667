"""The error of a scene-volume calibration on its targets, each left out in turn."""

from typing import Dict, List, Optional, Sequence

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.calibration.profile import Report, TargetReport
from eyetrack_vr.calibration.verdict import with_verdict
from eyetrack_vr.gaze.volume.model import VolumeModel
from eyetrack_vr.gaze.volume.types import TargetFixations, seen, slopes_of

POOR_DEG = 1.5  # hmd-eyes' default targets are 10° and more apart, and a steady wearer gives well under 1°
MOST_FOLDS = 20  # more targets are left out in groups
POOR = "The calibration is poor. Ask the wearer to look at each target until it moves, and calibrate again."


def volume_report(
    model: VolumeModel, aspect: float, warnings: Sequence[str], shown: Optional[TargetFixations] = None
) -> Report:
    """Scores each eye's line of sight. `shown` also has the readings that the fit dropped."""
    shown = shown or model.fixations
    fitted = seen(model.fixations.readings)
    misses_deg = {eye_id: _left_out_misses_deg(model, eye_id, shown, fitted[:, eye_id]) for eye_id in model.sights}
    errors_deg = [np.linalg.norm(own[fitted[:, eye_id]], axis=1).mean() for eye_id, own in misses_deg.items()]
    targets = [
        TargetReport(
            position_mm, _measured(misses_deg, index), [eye_id for eye_id in misses_deg if not fitted[index, eye_id]]
        )
        for index, position_mm in enumerate(shown.targets_mm.tolist())
    ]
    poor = bool(max(errors_deg) > POOR_DEG)
    return with_verdict(Report(float(np.mean(errors_deg)), poor, aspect, targets, [*warnings, *[POOR] * poor]))


def _left_out_misses_deg(model: VolumeModel, eye_id: int, shown: TargetFixations, fitted: Array) -> Array:
    """Returns each target's miss, rightwards and downwards; NaN where the eye was not seen."""
    misses_deg, folds = np.full((len(fitted), 2), np.nan), np.arange(len(fitted)) % MOST_FOLDS
    for fold in np.unique(folds):
        tested = (folds == fold) & seen(shown.readings)[:, eye_id]
        if tested.any():
            sight = model.refit_sight(eye_id, shown.select(fitted & (folds != fold)))
            wanted = slopes_of(shown.targets_mm[tested] - sight.origin_mm)
            misses_deg[tested] = np.degrees(np.arctan(sight.slopes(shown.readings[tested, eye_id])) - np.arctan(wanted))
    return misses_deg


def _measured(misses_deg: Dict[int, Array], index: int) -> Dict[int, List[float]]:
    return {eye_id: own[index].tolist() for eye_id, own in misses_deg.items() if np.isfinite(own[index]).all()}
