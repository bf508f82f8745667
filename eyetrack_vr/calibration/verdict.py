"""The verdict on a calibration of any method, from its misses on all targets."""

import math
from typing import List

from eyetrack_vr.calibration.profile import Report

# A few lapses stand out against the other targets. Past this share, the fit may have dropped the wrong ones.
MOST_LAPSES_SHARE = 0.25


def targets_used(report: Report) -> int:
    """Counts the targets that were fitted, for the eye that lost the most."""
    return min(
        (sum(eye_id not in target.dropped_eyes for target in report.targets) for eye_id in _eye_ids(report)),
        default=len(report.targets),
    )


def with_verdict(report: Report) -> Report:
    """Marks a fit that left out many missed targets as poor. The error of a poor fit counts those targets too."""
    missed = max(
        sum(eye_id in target.dropped_eyes and eye_id in target.misses_deg for target in report.targets)
        for eye_id in _eye_ids(report)
    )
    if missed > MOST_LAPSES_SHARE * len(report.targets):
        warning = (
            f"The calibration is poor: the gaze missed {missed} of {len(report.targets)} targets. "
            "Ask the wearer to look at each target until it moves, and calibrate again."
        )
        report = report._replace(poor=True, warnings=[*report.warnings, warning])
    if not report.poor:
        return report
    misses_deg = [math.hypot(*miss_deg) for target in report.targets for miss_deg in target.misses_deg.values()]
    return report._replace(error_deg=sum(misses_deg) / len(misses_deg))


def _eye_ids(report: Report) -> List[int]:
    return sorted({eye_id for target in report.targets for eye_id in target.misses_deg})
