"""A study's finished results, each with its participant, session and task, and the tables that join them."""

import csv
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from eyetrack_vr.analysis.recording import IDENTITY_COLUMNS
from eyetrack_vr.analysis.tables import EVENTS_CSV, OBJECTS_CSV, PUPIL_EPOCHS_CSV, TRIALS_CSV
from eyetrack_vr.export.identities import Identity, ParticipantTable, PathPattern, from_profile
from eyetrack_vr.export.ledger import Ledger
from eyetrack_vr.export.summary_table import finished_folders, read_report
from eyetrack_vr.processing.destination import read_stamp
from eyetrack_vr.recording.folder import read_info
from eyetrack_vr.recording.tables import as_text, csv_writer

STUDY_TABLES = (TRIALS_CSV, EVENTS_CSV, PUPIL_EPOCHS_CSV, OBJECTS_CSV)


@dataclass(frozen=True)
class Member:
    """One recording's results in a study."""

    folder: Path
    identity: Identity
    report: dict[str, Any] = field(repr=False)
    unmatched: bool = False  # by the pattern or table that was given, so its identity is only a fallback


def study_members(
    ledger: Ledger,
    named: Mapping[Path, tuple[Path, Path | None]],
    pattern: PathPattern | None,
    table: ParticipantTable | None,
    warn: Callable[[str], None],
) -> list[Member]:
    """Returns all finished results in the ledger's folder. What a pattern or table said is kept for later calls.

    `named` leads from this call's folders of results to their recordings, and their paths under the study's folder.
    """
    told, began, members = ledger.notes.setdefault("identities", {}), ledger.notes.setdefault("began_s", {}), []
    for folder in finished_folders(ledger.folder):
        name, report = folder.name, read_report(folder)
        if folder in named:
            began[name] = _began_s(named[folder][0])
            if pattern or table:
                by_path = pattern.match(*named[folder]) if pattern else None
                told[name] = {**(by_path or {}), **((table.match(*named[folder], name) if table else None) or {})}
                if not told[name]:
                    given = [
                        *([f"the pattern {pattern.text}"] if pattern else []),
                        *([str(table.path)] if table else []),
                    ]
                    warn(f"{read_stamp(folder)['source']} is not matched by {' or '.join(given)}")
        identity = {"recording": name, "participant": name, **from_profile(report), **told.get(name, {})}
        members.append(Member(folder, identity, report, told.get(name) == {}))
    repeats = defaultdict(list)
    for member in sorted(members, key=lambda one: began.get(one.folder.name, 0.0)):
        repeats[tuple(map(member.identity.get, ("participant", "session", "task")))].append(member)
    for group in repeats.values():
        for run, member in enumerate(group, 1):
            member.identity["run"] = str(run) if len(group) > 1 else ""
    ledger.save()
    return members


def _began_s(source: Path) -> float:
    began_s = read_info(source).get("start_time_system_s")
    return float(began_s) if isinstance(began_s, (int, float)) and abs(began_s) < 1e12 else 0.0


def write_study_table(ledger: Ledger, members: Sequence[Member], name: str) -> None:
    """Joins the members' tables of that name, with their identities in front. It holds one row at a time."""
    having = [member for member in members if (member.folder / name).is_file()]
    columns: dict[str, None] = {}
    for member in having:
        with (member.folder / name).open(encoding="utf-8", newline="") as file:
            columns |= dict.fromkeys(next(csv.reader(file), []))
    who = list(dict.fromkeys([*IDENTITY_COLUMNS, *(key for member in having for key in member.identity)]))
    header = [*(as_text(f"participant_{key}" if key in columns else key) for key in who), *columns]
    with ledger.writing(ledger.folder / name) as scratch, csv_writer(scratch, header) as writer:
        for member in having:
            identity = [as_text(member.identity.get(key)) for key in who]
            with (member.folder / name).open(encoding="utf-8", newline="") as file:
                writer.writerows([*identity, *map(row.get, columns)] for row in csv.DictReader(file))
