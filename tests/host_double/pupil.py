"""Pupil's three loops in one thread. Every message crosses msgpack, and no exception is caught."""

import time
from collections import deque
from pathlib import Path
from types import SimpleNamespace

import calibration_choreography.hmd_plugin
import eyetrack_vr_plugins
import file_methods
import gaze_mapping
import msgpack
import numpy as np
from plugin import Plugin
from pupil_detector_plugins import EVENT_KEY, Detector2DPlugin, Pye3DPlugin


def intrinsics(size_px, focal_px=None):
    matrix = np.array([[focal_px or 1e3, 0, size_px[0] / 2], [0, focal_px or 1e3, size_px[1] / 2], [0, 0, 1]])
    kind = "radial" if focal_px else "dummy"
    return SimpleNamespace(cam_type=kind, focal_length=matrix[0, 0], K=matrix, D=np.zeros(5), resolution=size_px)


class Process:
    """A process's `g_pool`, which is its plugin list too."""

    def __init__(self, app, user_dir, send, clock):
        self.app, self.user_dir, self.send = app, str(user_dir), send
        self.get_now = self.get_timestamp = clock
        self.plugins = self.ipc_pub = self
        self.inbox, self._running = deque(), []

    def __iter__(self):
        return iter(self._running)

    def notify(self, notification):
        self.send({**notification, "topic": "notify." + notification["subject"]})

    def add(self, kind, args=None):
        for plugin in self._running:
            plugin.alive &= (plugin.family or type(plugin)) != (kind.family or kind)
        self.clean()
        plugin = kind(self, **(args or {}))
        if plugin.alive:
            self._running.append(plugin)
            self._running.sort(key=lambda plugin: plugin.order)

    def clean(self):
        for plugin in [plugin for plugin in reversed(self._running) if not plugin.alive]:
            plugin.cleanup()
            self._running.remove(plugin)

    def close(self):
        for plugin in self._running:
            plugin.alive = False
        self.clean()


class Eye(Process):
    def __init__(self, eye_id, app, user_dir, send, clock, rec_dir=""):
        super().__init__(app, user_dir, send, clock)
        self.eye_id, self.flip = eye_id, eye_id == 0
        self.capture = SimpleNamespace(intrinsics=intrinsics((192, 192)), source_path=str(Path(rec_dir, "eye.mp4")))
        for kind in (Detector2DPlugin, Pye3DPlugin, eyetrack_vr_plugins.CornealDetector):
            self.add(kind)

    def turn(self, gray=None, timestamp_s=0.0):
        while self.inbox:
            notification = self.inbox.popleft()
            for plugin in self:
                plugin.on_notify(notification)
        events = {} if gray is None else {"frame": SimpleNamespace(gray=gray, timestamp=timestamp_s)}
        for plugin in self:
            plugin.recent_events(events)
        for datum in events.get(EVENT_KEY, ()) if gray is not None else ():
            self.send(datum)


class World(Process):
    def __init__(self, *process):
        super().__init__(*process)
        self.pupil_inbox, self.active_gaze_mapping_plugin = deque(), None
        members = [
            *vars(calibration_choreography).values(),
            *vars(calibration_choreography.hmd_plugin).values(),
            *vars(gaze_mapping).values(),
            *vars(eyetrack_vr_plugins).values(),
        ]
        self.plugin_by_name = {
            kind.__name__: kind for kind in members if isinstance(kind, type) and issubclass(kind, Plugin)
        }
        if self.app == "capture":
            self.capture = SimpleNamespace(intrinsics=intrinsics((1280, 720)))
        self._saved = Path(self.user_dir, "user_settings_world")
        first = "ScreenMarkerChoreographyPlugin" if self.app == "capture" else "HMD3DChoreographyPlugin"
        for name, args in file_methods.load_object(self._saved) if self._saved.exists() else [(first, {})]:
            self.add(self.plugin_by_name[name], args)
        if self.app == "service":
            self.active_gaze_mapping_plugin = None

    def turn(self):
        for notification in [self.inbox.popleft() for _ in range(len(self.inbox))]:
            if notification["subject"] == "start_plugin":
                self.add(self.plugin_by_name[notification["name"]], notification.get("args"))
            for plugin in self:
                plugin.on_notify(notification)
        events = {"pupil": [self.pupil_inbox.popleft() for _ in range(len(self.pupil_inbox))], "gaze": []}
        for datum in events["pupil"] if self.active_gaze_mapping_plugin else ():
            events["gaze"] += self.active_gaze_mapping_plugin.map_pupil_to_gaze([datum])
        for datum in events["gaze"]:
            self.send(datum)
        for plugin in self:
            plugin.recent_events(events)
        self.clean()

    def close(self):
        saved = []
        for plugin in self:
            try:
                saved.append((type(plugin).__name__, plugin.get_init_dict()))
            except NotImplementedError:
                continue
        file_methods.save_object(saved, self._saved)
        super().close()


class Pupil:
    """`publish` gets the topic and bytes of all that a client could subscribe to."""

    def __init__(self, app, user_dir, publish, clock=time.monotonic):
        self._publish, self._early, self.eyes, self.world = publish, deque(), [], None
        self.world = World(app, user_dir, self.send, clock)
        self.world.inbox.extend(self._early)
        for eye_id in (0, 1):
            self.eyes.append(Eye(eye_id, app, user_dir, self.send, clock))

    def send(self, message):
        topic, packed = message["topic"], msgpack.packb(message)
        self._publish(topic, packed)
        if topic.startswith("pupil."):
            self.world.pupil_inbox.append(msgpack.unpackb(packed))
        elif topic.startswith("notify."):
            for inbox in [self.world.inbox if self.world else self._early, *(eye.inbox for eye in self.eyes)]:
                inbox.append(msgpack.unpackb(packed))

    def close(self):
        for process in (self.world, *self.eyes):
            process.close()
