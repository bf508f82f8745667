"""A gaze source for Player. Pupil's own post-hoc calibration needs a world video, and drops the eyes' positions."""

from pathlib import Path
from typing import Any, Dict, List, Mapping, Optional, Tuple

import data_changed
import file_methods
import numpy as np
import player_methods
from background_helper import IPC_Logging_Task_Proxy
from gaze_producer.gaze_producer_base import GazeProducerBase
from pyglui import ui

from eyetrack_vr.calibration.store import ProfileStore
from eyetrack_vr.capture.settings import Settings, changed, load_settings, own_folder, save_settings
from eyetrack_vr.errors import InputError
from eyetrack_vr.files import read_json, write_json
from eyetrack_vr.protocol import OURS, Message

from .guard import guarded
from .menus import DETECTOR_LABELS, EYES_LABELS, Controls
from .player_export import HeadsetExporter
from .player_job import AS_CALIBRATED, AUTOMATIC, RECORDED, Job, map_recording
from .pupil_host import our_gazers

CACHE, PUPIL_CACHE, CACHE_VERSION = f"{OURS}_gaze", f"{OURS}_pupil", 2  # gaze of version 1 is mapped again
EVER = (-np.inf, np.inf)
POST_HOC_DETECTION, DETECT_AGAIN = "Offline_Pupil_Detection", f"{OURS}.player.detect_again"


class HeadsetGazeSource(GazeProducerBase):
    @classmethod
    def plugin_menu_label(cls) -> str:
        return "eyetrack_vr (Post-Hoc)"

    def __init__(self, g_pool: Any) -> None:
        super().__init__(g_pool)
        self._cache_dir, self._folder = Path(g_pool.rec_dir, "offline_data"), own_folder(g_pool.user_dir)
        # The choice is kept with the recording: the next one may be another person's.
        self._job, self._settings, self._status = Job(), Settings(), ui.Info_Text("")
        self._task: Optional[Any] = None
        self._mapped: List[Tuple[float, Any]] = []
        self._solved_again: List[Tuple[float, Any]] = []
        self._detected: Optional[Any] = None  # Pupil's own pupil data, while ours stand in for them
        self._published: Optional[Any] = None
        self._due = True
        g_pool.gaze_positions = player_methods.Bisector()
        self._restore()
        self._pupil_listener = data_changed.Listener("pupil_positions", g_pool.rec_dir, plugin=self)
        self._pupil_listener.add_observer("on_data_changed", self.choose)
        self.notify_all({"subject": "start_plugin", "name": HeadsetExporter.__name__})

    def choose(self, **choices: str) -> None:
        self._job, self._due = self._job._replace(**choices), True

    @guarded
    def recent_events(self, events: Dict[str, Any]) -> None:
        super().recent_events(events)
        if self._due:
            self._start()
        elif self._published is not self.g_pool.pupil_positions and not self._task:
            self._publish_pupils()  # from the cache, once Player has loaded its own
        for progress in self._task.fetch() if self._task else ():
            self._mapped += progress.gaze
            self._solved_again += progress.pupils
            self._status.text, self.menu_icon.indicator_stop = progress.status, progress.share
            if progress.succeeded:
                self._publish()
                self._save()

    @guarded
    def on_notify(self, notification: Message) -> None:
        if notification["subject"] == DETECT_AGAIN:
            detection = next(plugin for plugin in self.g_pool.plugins if type(plugin).__name__ == POST_HOC_DETECTION)
            if not any(detection.eye_video_loc):  # or it has just begun by itself
                detection.redetect()

    def on_drop(self, paths: List[str]) -> bool:
        profiles = [path for path in paths if path.lower().endswith(".json")]
        if profiles:
            self.choose(source=profiles[0])
        return bool(profiles)

    def cleanup(self) -> None:
        if self._task:
            self._task.cancel()
        if self._published is self.g_pool.pupil_positions:
            self.g_pool.pupil_positions = self._detected

    def init_ui(self) -> None:
        super().init_ui()
        job = Controls(lambda: self._job, lambda choices: self.choose(**choices))
        settings = Controls(lambda: self._settings, self._change_settings)
        self.menu.extend(
            [
                ui.Selector("source", label="Calibration", selection_getter=self._sources, **job.bound("source")),
                job.selector("eyes", "Eyes", {AS_CALIBRATED: "As calibrated", **EYES_LABELS}),
                ui.Info_Text("For a profile that is not listed, drop its file on this window."),
                ui.Button("Map again", self.choose),
                self._status,
                ui.Separator(),
                settings.selector("detector", "Post-hoc detector", DETECTOR_LABELS),
                *settings.network(),
                ui.Button("Detect pupils again", self._detect_again),
            ]
        )

    def _sources(self) -> Tuple[List[str], List[str]]:
        labels = {AUTOMATIC: "Recorded, or else a new fit", RECORDED: "Recorded"}
        labels.update({name: f"New fit: {gazer.label}" for name, gazer in our_gazers().items()})
        own_dir = Path(self.g_pool.user_dir)
        for app in ("capture", "service"):
            store = ProfileStore(own_folder(str(own_dir.with_name(own_dir.name.replace("player", app)))))
            labels.update({str(store.path(name)): f"{app.title()} profile: {name}" for name in store.names()})
        labels.setdefault(self._job.source, f"Profile: {Path(self._job.source).stem}")
        return list(labels), list(labels.values())

    def _detect_again(self) -> None:
        if not any(type(plugin).__name__ == POST_HOC_DETECTION for plugin in self.g_pool.plugins):
            self.notify_all({"subject": "start_plugin", "name": POST_HOC_DETECTION})
        self.notify_all({"subject": DETECT_AGAIN})

    def _change_settings(self, changes: Mapping[str, Any]) -> None:
        try:
            save_settings(self._folder, changed(self._settings, changes))
            self._settings = load_settings(self._folder)
        except (InputError, OSError) as error:
            self._status.text = str(error)

    def _start(self) -> None:
        self.cleanup()
        self._due, self._mapped, self._solved_again = False, [], []
        self._publish()  # gaze from another choice must not be exported as this one's
        self._write_note(complete=False)
        pupils = self.g_pool.pupil_positions[..., "3d"]
        given = (self.g_pool.rec_dir, list(pupils.data), np.array(pupils.timestamps), self.g_pool.capture.intrinsics)
        self._task = IPC_Logging_Task_Proxy("eyetrack_vr gaze", map_recording, args=(self._job, *given))

    def _publish(self) -> None:
        times_s, datums = [time_s for time_s, _ in self._mapped], [datum for _, datum in self._mapped]
        self.g_pool.gaze_positions = player_methods.Bisector(datums, times_s)
        self._publish_pupils()
        self._gaze_changed_announcer.announce_new()

    def _publish_pupils(self) -> None:
        """Gives each pupil one size in Player's export, also before its calibration. Nothing on disk changes."""
        if not self._solved_again:
            return
        self._detected, data = self.g_pool.pupil_positions, self.g_pool.pupil_positions.init_dict_for_window(EVER)
        again = {(datum["topic"], time_s): datum for time_s, datum in self._solved_again}
        data["data"] = [again.get(key, datum) for datum, key in zip(data["data"], zip(data["topics"], data["data_ts"]))]
        self._published = self.g_pool.pupil_positions = player_methods.PupilDataBisector.from_init_dict(data)

    @guarded
    def _save(self) -> None:
        for name, topic, datums in ((CACHE, "gaze", self._mapped), (PUPIL_CACHE, "pupil", self._solved_again)):
            with file_methods.PLData_Writer(str(self._cache_dir), name) as writer:
                for time_s, datum in datums:
                    writer.append_serialized(time_s, topic, datum.serialized)
        self._write_note(complete=True)

    @guarded
    def _write_note(self, *, complete: bool) -> None:
        note = {"version": CACHE_VERSION, "job": self._job, "complete": complete, "status": self._status.text}
        write_json(self._cache_dir / f"{CACHE}.json", note)

    @guarded
    def _restore(self) -> None:
        self._settings = load_settings(self._folder)
        path = self._cache_dir / f"{CACHE}.json"
        note = read_json(path, dict, "cache") if path.exists() else {}
        if note.get("version") in (1, CACHE_VERSION):
            self._job = Job(*note["job"])
            if note["complete"] and note["version"] == CACHE_VERSION:
                cached = file_methods.load_pldata_file(str(self._cache_dir), CACHE)
                self.g_pool.gaze_positions = player_methods.Bisector(cached.data, cached.timestamps)
                pupils = file_methods.load_pldata_file(str(self._cache_dir), PUPIL_CACHE)
                self._solved_again = list(zip(pupils.timestamps, pupils.data))
                self._gaze_changed_announcer.announce_existing()
                self._status.text, self._due = note["status"], False
