"""Writes what is derived from one recording's tracking."""

from pathlib import Path

from eyetrack_vr.processing.findings import Findings
from eyetrack_vr.report import write_report


def write_results(findings: Findings, name: str, folder: Path) -> None:
    """Adds files to `folder`, which already holds the gaze, pupil and feature tables."""
    write_report(findings, name, folder)
