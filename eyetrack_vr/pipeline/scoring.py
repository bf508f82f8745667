"""Scores a run of targets with a calibration that was not fitted to it."""

import math
from typing import Dict, List, Optional

import numpy as np

from eyetrack_vr.calibration.baseline import WearerBaseline
from eyetrack_vr.calibration.targets import Target
from eyetrack_vr.gaze.binocular import GazeMapper
from eyetrack_vr.gaze.recentre import undo_recentring
from eyetrack_vr.gaze.wearer_check import measure_baseline, widened
from eyetrack_vr.pipeline.methods import Calibration, CornealCalibration
from eyetrack_vr.pipeline.tracks import TrackBuilder
from eyetrack_vr.protocol.runs import Run
from eyetrack_vr.quality.measures import measure
from eyetrack_vr.quality.tracks import COMBINED
from eyetrack_vr.quality.validation import validation_targets

SCORED_S = 0.3  # of each target, which is enough for its offset
# One person's two calibrations differ by their two errors and by this. See tests/in_pupil/test_host_wearers.py.
SAME_WEARER_DEG, LEAST_LIMIT_DEG = 0.5, 1.2


def run_targets(run: Run, calibration: Optional[Calibration]) -> List[Target]:
    """Returns a validation's targets with Unity's division undone, by the same rule in every host."""
    return validation_targets(run.references, calibration.report.aspect if calibration else None, run.aspect)


def median_misses_deg(calibration: Calibration, run: Run) -> Dict[str, float]:
    """Returns each eye's median miss over the targets, without any recentring. An untracked eye has no entry."""
    if isinstance(calibration, CornealCalibration):
        calibration = calibration.with_profile(undo_recentring(calibration.profile))
    targets = run_targets(run, calibration)
    middles_s = np.array([(target.start_s + target.end_s) / 2 for target in targets])
    mapper, builder = calibration.mapper(check_wearer=False), TrackBuilder()
    for datum in run.pupil_datums:
        if np.abs(middles_s - datum["timestamp"]).min() <= SCORED_S / 2:
            for gaze in mapper.map(datum):
                builder.add(gaze)
    misses_deg = {}
    for name, track in builder.tracks().items():
        offsets_deg = [measure(track, target, 1.0).offset_deg for target in targets]
        seen_deg = list(filter(math.isfinite, offsets_deg))
        if name != COMBINED and len(seen_deg) >= len(targets) / 3:
            misses_deg[name] = float(np.median(seen_deg))
    return misses_deg


def baseline_on(calibration: CornealCalibration, run: Run) -> WearerBaseline:
    """Returns a baseline that also admits the eyes as they were during this run."""
    mapper = GazeMapper(calibration.profile, check_wearer=False)
    moments = (gaze.sources for features in run.features() for gaze in mapper.update(features))
    return widened(calibration.profile.baseline, measure_baseline(moments))


def same_wearer(misses_deg: Dict[str, float], errors_deg: float) -> bool:
    """Judges `median_misses_deg`, given the summed errors of the calibration and of the run's fixations."""
    return max(misses_deg.values(), default=math.inf) < max(SAME_WEARER_DEG + errors_deg, LEAST_LIMIT_DEG)
