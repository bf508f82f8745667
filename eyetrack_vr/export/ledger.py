"""Remembers which files in a folder we wrote, so that no file of the user's, and no edit of ours, is lost."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from eyetrack_vr.errors import InputError
from eyetrack_vr.files import read_json, replacing, write_json
from eyetrack_vr.processing.publishing import content_digest, edited_name

FILE, FORMAT, VERSION = ".eyetrack_vr.json", "eyetrack_vr.ledger", 1


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        stored = read_json(folder / FILE, _checked, "list of our files") if (folder / FILE).exists() else {}
        self._digests: dict[str, str] = stored.get("files", {})
        self.notes: dict[str, Any] = stored.get("notes", {})  # what the writers of this folder remember

    def save(self) -> None:
        content = {"format": FORMAT, "version": VERSION, "files": self._digests, "notes": self.notes}
        write_json(self.folder / FILE, content)

    def is_replaceable(self, path: Path) -> bool:
        """Returns whether the file is absent, or just as we wrote it."""
        return not path.exists() or self._digests.get(self._key(path)) == content_digest(path)

    def record(self, path: Path) -> None:
        """Takes the file as ours, in its present state."""
        self._digests[self._key(path)] = content_digest(path)

    def check_ours(self, path: Path) -> None:
        if path.exists() and self._key(path) not in self._digests:
            raise InputError(f"{path} exists and is not a result of this command: move it, or choose another --out")

    def adopt(self, path: Path) -> None:
        """Takes an unlisted file as one of ours that may have been edited."""
        self._digests.setdefault(self._key(path), "")

    def remove(self, path: Path) -> None:
        """Deletes a file that is just as we wrote it, and the folders that this leaves empty."""
        if self._key(path) in self._digests and self.is_replaceable(path):
            path.unlink(missing_ok=True)
            del self._digests[self._key(path)]
            for folder in itertools.takewhile(lambda one: one != self.folder, path.parents):
                if folder.is_dir() and not any(folder.iterdir()):
                    folder.rmdir()

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Yields a scratch path that becomes `path`. An edited file of ours is kept, and any other refused."""
        self.check_ours(path)
        with replacing(path) as scratch:
            yield scratch
            if not self.is_replaceable(path):
                path.rename(edited_name(path))
        self.record(path)
        self.save()

    def _key(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()


def _checked(content: Any) -> dict[str, Any]:
    if not isinstance(content, dict) or (content.get("format"), content.get("version")) != (FORMAT, VERSION):
        raise InputError(f"it is not version {VERSION} of {FORMAT}")
    return content
