"""Writes what is derived from one recording's tracking."""

from pathlib import Path

from eyetrack_vr.analysis.clocks import clock_table
from eyetrack_vr.analysis.object_choice import gaze_sd_deg
from eyetrack_vr.analysis.recording import analyse
from eyetrack_vr.analysis.tables import CLOCKS_CSV, write_table
from eyetrack_vr.analysis.world_gaze import WorldMapper
from eyetrack_vr.processing.findings import Findings
from eyetrack_vr.recording.annotations import read_annotations
from eyetrack_vr.recording.pldata import read_messages
from eyetrack_vr.recording.scene import RecordedScene
from eyetrack_vr.report import write_report

MOST_NAMED = 20  # troubles with annotations; trials.csv has every one that concerns a trial


def write_results(findings: Findings, name: str, folder: Path) -> None:
    """Adds files to `folder`, which already holds the gaze, pupil and feature tables."""
    notifications = read_messages(findings.recording.folder / "notify.pldata", lambda _: None)  # already reported on
    write_table(folder / CLOCKS_CSV, clock_table(notifications, findings.recording.info))
    troubles: list[str] = []
    annotations = read_annotations(findings.recording.folder, troubles.append)
    scene_troubles: list[str] = []
    scene = RecordedScene(findings.recording.folder, scene_troubles.append)
    sd_deg = gaze_sd_deg(stage.calibration.report.error_deg for stage in findings.stages)
    world = WorldMapper(scene, scene_troubles.append, sd_deg=sd_deg) if len(scene) else None
    analysis = analyse(
        folder, annotations, findings.options.trials, findings.rate_hz, troubles.append, world, findings.frames.clock
    )
    for named, what in ((troubles, "annotations have"), (scene_troubles, "scene has")):
        findings.warnings += named[:MOST_NAMED]
        if len(named) > MOST_NAMED:
            findings.warnings.append(f"The {what} {len(named) - MOST_NAMED} more such troubles.")
    write_report(findings, analysis, name, folder)
