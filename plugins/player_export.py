"""Adds our own fields to Player's export, whose own files hold only Pupil's columns."""

import csv
import logging
from pathlib import Path
from typing import Any, Iterator, List, Sequence

from plugin import Plugin

from eyetrack_vr.files import replacing
from eyetrack_vr.protocol import OURS, Message
from eyetrack_vr.protocol.columns import GAZE_COLUMNS, gaze_row, pupil_columns, pupil_row

from .guard import guarded

logger = logging.getLogger(__name__)


class HeadsetExporter(Plugin):
    @classmethod
    def parse_pretty_class_name(cls) -> str:
        return "eyetrack_vr Exporter"

    @guarded
    def on_notify(self, notification: Message) -> None:
        if notification["subject"] != "should_export":
            return
        folder, window_s = Path(notification["export_dir"]), notification["ts_window"]
        gaze, pupils = self.g_pool.gaze_positions, self.g_pool.pupil_positions[..., "3d"]
        export(folder, gaze.by_ts_window(window_s), pupils.by_ts_window(window_s))


class _LargerRing(Exception):
    """A datum has more glints than the table has columns for."""


def export(folder: Path, gaze: Sequence[Any], pupils: Sequence[Any]) -> None:
    """Goes through the datums once, because Player unpacks each of them again on every visit."""
    corneal = (datum for datum in gaze if OURS in datum and "profile" in datum[OURS])
    _write(folder / f"{OURS}_gaze.csv", GAZE_COLUMNS, map(gaze_row, corneal))
    leds = next((len(datum[OURS]["glints_px"]) for datum in pupils if OURS in datum), None)
    while leds is not None:
        try:
            _write(folder / f"{OURS}_pupil.csv", pupil_columns(leds), _pupil_rows(pupils, leds))
            return
        except _LargerRing as larger:
            (leds,) = larger.args


def _pupil_rows(pupils: Sequence[Any], leds: int) -> Iterator[List[Any]]:
    for datum in (datum for datum in pupils if OURS in datum):
        if len(datum[OURS]["glints_px"]) > leds:
            raise _LargerRing(len(datum[OURS]["glints_px"]))
        yield pupil_row(datum, leds)


def _write(path: Path, columns: Sequence[str], rows: Iterator[Sequence[Any]]) -> None:
    """Writes no file if there is no row."""
    first = next(rows, None)
    if first is None:
        return
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerows([columns, first])
        writer.writerows(rows)
    logger.info(f"Created '{path.name}' file.")
