"""Judges a recording from the figures in its report, and says what needs attention."""

import math
from collections.abc import Iterator
from typing import Any

from eyetrack_vr.quality.tracks import COMBINED

GOOD, CHECK, PUPILS_ONLY, POOR = GRADES = ("good", "check", "pupils only", "poor")  # best first
# From which a figure needs a check, and from which it is poor. They are conventions: a study may need stricter ones.
ACCURACY_DEG, LOSS_PCT, RECENTRING_DEG = (1.0, 2.0), (20.0, 50.0), (1.5, 3.0)
TRIAL_LOSS_PCT = 25.0
MOST_LISTED = 12


def worst_accuracy_deg(report: dict[str, Any]) -> float | None:
    """Returns the combined gaze's error in the worst validation, or None if none measured one."""
    errors_deg = [run["overall"][COMBINED]["accuracy_deg"] for run in report["validations"]]
    return max((error_deg for error_deg in errors_deg if error_deg is not None), default=None)


def judge(report: dict[str, Any]) -> dict[str, Any]:
    """Returns the grade, one sentence, and what needs attention with the worst first."""
    points = sorted(_points(report), key=lambda point: -GRADES.index(point[0]))
    accuracy_deg, loss_pct = worst_accuracy_deg(report), report["whole_recording"][COMBINED]["loss_pct"]
    if not report["calibrations"]:
        sentence = "No calibration applies, so there is no gaze."
    else:
        worst = " in the worst validation" * (len(report["validations"]) > 1)
        accuracy = "was not validated" if accuracy_deg is None else f"was {accuracy_deg:.2f}°{worst}"
        sentence = f"Accuracy {accuracy}" + (
            "." if loss_pct is None else f", and {loss_pct:.1f}% of the gaze was lost."
        )
    grades = [GOOD if report["calibrations"] else PUPILS_ONLY, *(grade for grade, _ in points)]
    return {"grade": max(grades, key=GRADES.index), "sentence": sentence, "attention": [line for _, line in points]}


def rank(report: dict[str, Any]) -> tuple[int, float, float]:
    """Returns a key that sorts the worst recording last: by grade, then accuracy, then loss."""
    figures = (worst_accuracy_deg(report), report["whole_recording"][COMBINED]["loss_pct"])
    accuracy_deg, loss_pct = (math.inf if value is None else value for value in figures)
    return GRADES.index(judge(report)["grade"]), accuracy_deg, loss_pct


def _points(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield from ((POOR, line) for line in report["unreadable"])
    # Recentrings get a graded line of their own.
    yield from ((CHECK, line) for line in report["warnings"] if "--no-recentring" not in line)
    if report["calibrations"]:
        yield from _gaze_points(report)
    if lossy := report.get("trials", {}).get("with_much_loss"):
        listed = ", ".join(map(str, lossy[:MOST_LISTED])) + " and more" * (len(lossy) > MOST_LISTED)
        share = f"{len(lossy)} of {report['trials']['complete']}"
        yield CHECK, f"In {share} trials, over {TRIAL_LOSS_PCT:.0f}% of the samples are lost: {listed}."


def _gaze_points(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if not report["validations"]:
        yield CHECK, "There is no validation, so the accuracy on new targets is not known."
    for number, run in enumerate(report["validations"], 1):
        if (accuracy_deg := run["overall"][COMBINED]["accuracy_deg"]) is None:
            yield POOR, f"Validation {number} has no usable gaze."
        else:
            yield from _graded(accuracy_deg, ACCURACY_DEG, f"Validation {number} is off by {accuracy_deg:.2f}°.")
    for number, one in enumerate(report["calibrations"], 1):
        if one["poor"]:
            yield POOR, f"Calibration {number} is poor."
        total_deg = max(one["recentre_deg"].values(), default=0.0)
        line = (
            f"From {one['applies_from_s'] - report['start_s']:.0f} s, recentring shifts the gaze by {total_deg:.1f}°."
        )
        yield from _graded(total_deg, RECENTRING_DEG, f"{line} If the wearer looked elsewhere, use --no-recentring.")
    if (loss_pct := report["whole_recording"][COMBINED]["loss_pct"]) is not None:
        yield from _graded(loss_pct, LOSS_PCT, f"{loss_pct:.0f}% of the gaze samples are lost.")


def _graded(value: float, limits: tuple[float, float], line: str) -> Iterator[tuple[str, str]]:
    if value > limits[0]:
        yield POOR if value > limits[1] else CHECK, line
