"""Says whose each recording is: from a table or a path pattern, or else from the profile."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from eyetrack_vr.calibration.profile import DEFAULT_NAME
from eyetrack_vr.errors import InputError
from eyetrack_vr.recording.typed_tables import read_text_rows

FIELDS = ("participant", "session", "task")
Identity = dict[str, str]  # those of the fields that are known, and any other columns of the table


class PathPattern:
    """Matches the beginning of a path under the study's folder, or the end of one that was named itself.

    >>> PathPattern("{participant}/day{session}").match(Path("/data/P07/day2/000"), Path("P07/day2/000"))
    {'participant': 'P07', 'session': '2'}
    """

    def __init__(self, text: str) -> None:
        self.text = text
        parts = re.split(r"(\{[^{}]*\}|\*)", text.replace("\\", "/").strip("/"))
        named = [part[1:-1] for part in parts[1::2] if part != "*"]
        if not named or not set(named) <= set(FIELDS) or len(set(named)) < len(named):
            raise InputError(f"the pattern {text!r} must name {{participant}}, {{session}} or {{task}}, each once")
        parts[::2] = map(re.escape, parts[::2])
        parts[1::2] = ("[^/]*" if part == "*" else f"(?P<{part[1:-1]}>[^/]+?)" for part in parts[1::2])
        self._expression = "".join(parts)

    def match(self, source: Path, under_study: Path | None) -> Identity | None:
        if under_study:
            found = re.match(f"{self._expression}(?:/|$)", under_study.as_posix())
        else:
            found = re.search(f"/{self._expression}$", source.as_posix())
        return found.groupdict() if found else None


class ParticipantTable:
    """A row applies to the recordings in the folder that its column `recording` names. A malformed row is named."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self.path, self._warn = path, warn
        self._rows: list[tuple[int, str, Identity]] = []
        try:
            for line, names, cells in read_text_rows(path, ["recording", "participant"]):
                row = {name: cell for name, cell in zip(names, cells) if name and cell}
                if any(cells[len(names) :]):
                    warn(f"{path}, line {line} is left out: it has more cells than the header")
                elif not {"recording", "participant"} <= set(row):
                    warn(f"{path}, line {line} is left out: it needs both a recording and a participant")
                else:
                    folder = row.pop("recording").replace("\\", "/").removeprefix("./").strip("/")
                    self._rows.append((line, folder.casefold(), row))
        except (InputError, OSError) as error:
            warn(str(error))

    def match(self, source: Path, under_study: Path | None, name: str) -> Identity | None:
        """Returns the row that names the recording most closely."""
        for folder in [source, *source.parents[: len(under_study.parts) - 1 if under_study else None]]:
            spellings = {folder.as_posix().strip("/"), name if folder == source else ""}
            if under_study:
                spellings.add(folder.relative_to(source.parents[len(under_study.parts) - 1]).as_posix())
            else:
                spellings.update("/".join(folder.parts[start:]) for start in range(1, len(folder.parts)))
            wanted = {spelling.casefold() for spelling in spellings}
            rows = [(line, row) for line, named, row in self._rows if named in wanted]
            if any(row != rows[0][1] for _, row in rows):
                self._warn(f"{self.path}, lines {' and '.join(str(line) for line, _ in rows)} disagree on {name}")
                return None
            if rows:
                return rows[0][1]
        return None


def from_profile(report: dict[str, Any]) -> Identity:
    """Returns the profile's name as the participant, if one named profile applies up to the recording's end."""
    calibrations, end_s = report["calibrations"], report["start_s"] + report["duration_s"]
    names = {calibration["profile"] for calibration in calibrations} - {DEFAULT_NAME, "", None}
    if len(names) != 1 or calibrations[-1].get("applies_until_s", end_s) < end_s - 1.0:
        return {}
    return {"participant": names.pop()}
