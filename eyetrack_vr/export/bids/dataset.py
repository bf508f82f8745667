"""Places each recording's files in the data set. Of files that are not ours, only participants.tsv is added to."""

import csv
import re
import shutil
import tempfile
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import pandas as pd

from eyetrack_vr import __version__
from eyetrack_vr.analysis.tables import EVENTS_CSV
from eyetrack_vr.analysis.timebase import Timebase
from eyetrack_vr.errors import InputError
from eyetrack_vr.export.bids.events import write_events
from eyetrack_vr.export.bids.physio import write_physio
from eyetrack_vr.export.ledger import FILE, Ledger
from eyetrack_vr.export.study import Member
from eyetrack_vr.files import replacing, write_json
from eyetrack_vr.processing.destination import read_stamp
from eyetrack_vr.recording.tables import PUPIL_TRACE_CSV, table_in
from eyetrack_vr.recording.typed_tables import read_numbers

ENTITIES = {"participant": "sub", "session": "ses", "task": "task", "run": "run"}
DEFAULT_TASK = "vr"
README = """Gaze recorded in a VR headset with Pupil Capture, and computed by eyetrack_vr.

recording-eye1 is the right eye, recording-eye2 the left, and recording-eye3 their combination. Gaze is unfiltered.
Lost samples are n/a. Trials and annotations are in events.tsv, and eye movements in physioevents.tsv.gz.
"""


def write_bids(members: Sequence[Member], root: Path, warn: Callable[[str], None]) -> None:
    """Writes what has changed. A recording that cannot be placed is named, and the others go on."""
    ledger = _open(root)
    members = [member for member in members if not member.unmatched and member.report["rate_hz"]]
    labels = {key: _labels(prefix, (one.identity.get(key) for one in members)) for key, prefix in ENTITIES.items()}
    exported, due = ledger.notes.setdefault("recordings", {}), []
    for member in (member for member in members if (member.folder / EVENTS_CSV).is_file()):
        entities = {prefix: labels[key].get(member.identity.get(key, "")) for key, prefix in ENTITIES.items()}
        parts = [
            f"{key}-{label}" for key, label in {**entities, "task": entities["task"] or DEFAULT_TASK}.items() if label
        ]
        stem = Path(*parts[: 1 + bool(entities["ses"])], "beh", "_".join(parts))
        stamp = read_stamp(member.folder)
        key = f"{member.folder.name} {stamp['recording_uuid']}"
        made_from = [stem.as_posix(), stamp["fingerprint"], (member.folder / EVENTS_CSV).stat().st_mtime_ns]
        earlier = exported.pop(key, None) or exported.pop(member.folder.name, {"made_from": None, "files": []})
        exported[key] = earlier
        if earlier["made_from"] != made_from or not all((root / name).exists() for name in earlier["files"]):
            due.append((member, stem, earlier, made_from))
    # First, because a recording may take over the name that another gives up.
    for _, stem, entry, _ in due:
        for name in (name for name in entry["files"] if not re.fullmatch(f"{stem.as_posix()}_(rec|ev).*", name)):
            ledger.remove(root / name)
    for member, stem, entry, made_from in due:
        try:
            entry.update(files=_write_recording(member, stem, entry["files"], ledger), made_from=made_from)
        except InputError as error:
            warn(f"{member.folder.name} is left out of {root}: {error}")
        finally:
            ledger.save()
    _update_participants(ledger, {name.split("/")[0] for entry in exported.values() for name in entry["files"]})


def _open(root: Path) -> Ledger:
    ledger, description = Ledger(root), root / "dataset_description.json"
    if not description.exists():
        if root.is_dir() and any(not path.name.startswith(".") for path in root.iterdir()):
            raise InputError(f"{root} is neither empty nor a BIDS data set: it has no {description.name}")
        fields = {"Name": root.absolute().parent.name, "BIDSVersion": "1.11.0", "DatasetType": "raw"}
        write_json(description, {**fields, "GeneratedBy": [{"Name": "eyetrack_vr", "Version": __version__}]})
        (root / "README").write_text(README, encoding="utf-8")
        (root / "participants.tsv").write_bytes(b"participant_id\n")
    elif not (root / FILE).exists() and b'"eyetrack_vr"' in description.read_bytes():
        _adopt_first_release(ledger)
    return ledger


def _adopt_first_release(ledger: Ledger) -> None:
    """Release 0.1.0 kept no ledger. It made a subject of each recording, and named it in participants.tsv."""
    for row in csv.DictReader(_participant_lines(ledger.folder), delimiter="\t"):
        if (name := row.get("recording") or "").startswith("./"):
            files = sorted((ledger.folder / row["participant_id"]).glob("beh/*_task-vr_recording-eye[123]_physio.*"))
            for path in files:
                ledger.record(path)
            names = [path.relative_to(ledger.folder).as_posix() for path in files]
            ledger.notes.setdefault("recordings", {})[name[2:]] = {"made_from": None, "files": names}
            ledger.notes.setdefault("participants", []).append(row["participant_id"])


def _labels(prefix: str, names: Iterable[str | None]) -> dict[str, str]:
    """BIDS allows letters and digits. Different names stay different, and one that is a valid label keeps it."""
    labels: dict[str, str] = {}
    for name in sorted(set(filter(None, names)), key=lambda name: (not name.isalnum(), name)):
        label = re.sub("[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", name.removeprefix(f"{prefix}-"))) or "x"
        while label.lower() in {taken.lower() for taken in labels.values()}:
            label += "x"
        labels[name] = label
    return labels


def _write_recording(member: Member, stem: Path, earlier: Sequence[str], ledger: Ledger) -> list[str]:
    _check_place(ledger.folder, stem)
    with tempfile.TemporaryDirectory() as scratch:
        task = member.identity.get("task", DEFAULT_TASK)
        frames = pd.concat(read_numbers(table_in(member.folder, PUPIL_TRACE_CSV), ["timestamp"]))
        timebase = Timebase(frames.timestamp.to_numpy(), member.report["rate_hz"])
        recordings = write_physio(member, timebase, task, Path(scratch, stem.name))
        write_events(member.folder, timebase, task, Path(scratch, stem.name), recordings[-1])
        places = {path: ledger.folder / stem.with_name(path.name) for path in sorted(Path(scratch).iterdir())}
        for place in places.values():
            if not ledger.is_replaceable(place):
                raise InputError(f"{place} is not as this command left it: move it away to have it written")
        for path, place in places.items():
            with replacing(place) as copy:
                shutil.copyfile(path, copy)
            ledger.record(place)
    names = [place.relative_to(ledger.folder).as_posix() for place in places.values()]
    for name in set(earlier) - set(names):
        if name.startswith(f"{stem.as_posix()}_"):
            ledger.remove(ledger.folder / name)
    return names


def _check_place(root: Path, stem: Path) -> None:
    subject, inner = stem.parts[:2]
    if twins := [path.name for path in root.iterdir() if path.name != subject and path.name.lower() == subject.lower()]:
        raise InputError(f"its subject {subject} is spelt {twins[0]} there")
    for folder in (path for path in (root / subject).glob("*") if path.is_dir()):
        if folder.name.startswith("ses-") != inner.startswith("ses-"):
            has = "has no sessions there" if inner.startswith("ses-") else "has sessions there, so it needs one"
            raise InputError(f"{subject} {has} (see --pattern and --participants)")


def _participant_lines(root: Path) -> list[str]:
    path = root / "participants.tsv"
    return path.read_bytes().decode("utf-8", "surrogateescape").splitlines(keepends=True) if path.exists() else []


def _update_participants(ledger: Ledger, subjects: set[str]) -> None:
    """Adds a row for each new subject, and takes back a row of ours whose subject has gone. The rest stays as it is."""
    if lines := _participant_lines(ledger.folder):
        ours, ending = ledger.notes.setdefault("participants", []), "\r\n" if lines[0].endswith("\r\n") else "\n"
        listed = [line.split("\t")[0].strip() for line in lines]
        kept = [line for line, name in zip(lines, listed) if name not in ours or (ledger.folder / name).exists()]
        new = sorted(name for name in subjects - set(listed) if (ledger.folder / name).exists())
        if new or kept != lines:
            kept[-1] += "" if kept[-1].endswith("\n") else ending
            kept += [name + "\tn/a" * lines[0].count("\t") + ending for name in new]
            with replacing(ledger.folder / "participants.tsv") as scratch:
                scratch.write_bytes("".join(kept).encode("utf-8", "surrogateescape"))
            ours += new
    ledger.save()
