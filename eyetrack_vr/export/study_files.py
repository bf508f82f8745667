"""Writes what a study gets beside its recordings' own results."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from eyetrack_vr.errors import InputError
from eyetrack_vr.export.bids import write_bids
from eyetrack_vr.export.ledger import Ledger
from eyetrack_vr.export.study import STUDY_TABLES, Member, write_study_table
from eyetrack_vr.export.summary_table import write_summary
from eyetrack_vr.report.study_page import render_study_page

STUDY_PAGE = "index.html"


def write_study_files(
    ledger: Ledger,
    members: Sequence[Member],
    failures: Mapping[str, Mapping[str, str]],
    bids: Path | None,
    warn: Callable[[str], None],
) -> None:
    """Writes the tables, the page and the BIDS data set. One that cannot be written costs only itself."""

    @contextmanager
    def named_if_failing() -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            warn(str(error))

    with named_if_failing():
        write_summary(ledger, failures)
    for name in (name for name in STUDY_TABLES if any((member.folder / name).is_file() for member in members)):
        with named_if_failing():
            write_study_table(ledger, members, name)
    with named_if_failing(), ledger.writing(ledger.folder / STUDY_PAGE) as scratch:
        page = render_study_page(
            [(one.identity, one.report) for one in members], [one["message"] for one in failures.values()]
        )
        scratch.write_text(page, encoding="utf-8", errors="replace")
    if bids:
        with named_if_failing():
            write_bids(members, bids, warn)
