"""A recording's figures, as JSON and as one page."""

from pathlib import Path

from eyetrack_vr.analysis.recording import Analysis
from eyetrack_vr.files import write_json
from eyetrack_vr.processing.findings import Findings
from eyetrack_vr.report.page import render_page
from eyetrack_vr.report.runs import scored_calibrations, scored_validations
from eyetrack_vr.report.summary import summarise

REPORT_JSON, REPORT_HTML = "report.json", "report.html"


def write_report(findings: Findings, analysis: Analysis, name: str, folder: Path) -> None:
    calibrations, validations = scored_calibrations(findings), scored_validations(findings)
    summary = summarise(findings, analysis, name, calibrations, validations)
    write_json(folder / REPORT_JSON, summary)
    page = render_page(summary, findings, analysis, {"calibration": calibrations, "validation": validations}, folder)
    (folder / REPORT_HTML).write_text(page, encoding="utf-8", errors="replace", newline="\n")
