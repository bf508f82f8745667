"""Writes what is derived from one recording's tracking."""

from pathlib import Path

from eyetrack_vr.analysis.recording import analyse
from eyetrack_vr.processing.findings import Findings
from eyetrack_vr.recording.annotations import read_annotations
from eyetrack_vr.report import write_report

MOST_NAMED = 20  # troubles with annotations; trials.csv has every one that concerns a trial


def write_results(findings: Findings, name: str, folder: Path) -> None:
    """Adds files to `folder`, which already holds the gaze, pupil and feature tables."""
    troubles: list[str] = []
    annotations = read_annotations(findings.recording.folder, troubles.append)
    analyse(folder, annotations, findings.options.trials, findings.rate_hz, troubles.append)
    findings.warnings += troubles[:MOST_NAMED]
    if len(troubles) > MOST_NAMED:
        findings.warnings.append(f"The annotations have {len(troubles) - MOST_NAMED} more such troubles.")
    write_report(findings, name, folder)
