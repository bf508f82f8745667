"""index.html: a study's recordings, ranked by their quality."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from eyetrack_vr.report.page import render
from eyetrack_vr.report.verdict import judge, rank, worst_accuracy_deg


def render_study_page(members: Sequence[tuple[Mapping[str, str], dict[str, Any]]], failures: Sequence[str]) -> str:
    """Takes each recording's identity and report, and a line for each that failed."""
    rows: list[dict[str, Any]] = [
        {
            "identity": identity,
            "link": quote(os.fsencode(identity["recording"])),
            "report": report,
            "verdict": judge(report),
            "accuracy_deg": worst_accuracy_deg(report),
            "trials": report.get("trials", {}).get("complete", 0),
        }
        for identity, report in sorted(members, key=lambda member: rank(member[1]))
    ]
    grades = Counter(row["verdict"]["grade"] for row in rows) + Counter(failed=len(failures))
    return render("study.html", rows=rows, grades=grades, failures=failures)
