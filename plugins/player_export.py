"""Adds our own fields to Player's export, whose own files hold only Pupil's columns."""

import csv
import logging
from pathlib import Path
from typing import Any, Iterable, List, Sequence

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
        gaze = _ours(self.g_pool.gaze_positions.by_ts_window(window_s))
        pupils = _ours(self.g_pool.pupil_positions[..., "3d"].by_ts_window(window_s))
        corneal = [datum for datum in gaze if "profile" in datum[OURS]]
        if corneal:
            _write(folder / f"{OURS}_gaze.csv", GAZE_COLUMNS, map(gaze_row, corneal))
        if pupils:
            leds = max(len(datum[OURS]["glints_px"]) for datum in pupils)
            _write(folder / f"{OURS}_pupil.csv", pupil_columns(leds), (pupil_row(datum, leds) for datum in pupils))


def _ours(datums: Iterable[Any]) -> List[Any]:
    return [datum for datum in datums if OURS in datum]


def _write(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(rows)
    logger.info(f"Created '{path.name}' file.")
