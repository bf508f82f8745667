"""Capture or Service, as the session sees it."""

from typing import Any, Dict, Optional, Type

from gaze_mapping import registered_gazer_classes
from gaze_mapping.gazer_base import GazerBase

from eyetrack_vr.capture.host import Host
from eyetrack_vr.capture.settings import STOCK_GAZER
from eyetrack_vr.pipeline.mappers import Mapper
from eyetrack_vr.protocol import Message, Received, subjects
from eyetrack_vr.protocol.runs import Run

from .headset_gazer import HeadsetGazer
from .last_calibration import announce, forget_last_calibration


def our_gazers() -> Dict[str, Type[HeadsetGazer]]:
    return {gazer.__name__: gazer for gazer in registered_gazer_classes() if issubclass(gazer, HeadsetGazer)}


class PupilHost(Host):
    def __init__(self, g_pool: Any) -> None:
        self._g_pool, self._gazers = g_pool, our_gazers()
        self.gazer_names = (*self._gazers, STOCK_GAZER)

    def now_s(self) -> float:
        return float(self._g_pool.get_now())

    def pupil_time_s(self) -> float:
        return float(self._g_pool.get_timestamp())

    def send(self, subject: str, **fields: object) -> None:
        self._g_pool.ipc_pub.notify({"subject": subject, "timestamp": self._g_pool.get_timestamp(), **fields})

    def activate(self, gazer_name: str, params: Message, mapper: Mapper, run: Optional[Run] = None) -> None:
        self._g_pool.plugins.add(self._gazers[gazer_name], {"params": params, "mapper": mapper})
        announce(self._g_pool.active_gaze_mapping_plugin, run)

    def deactivate(self) -> None:
        if self._g_pool.active_gaze_mapping_plugin:
            self.send(subjects.GAZE_STOPPED, record=True)
        forget_last_calibration(self._g_pool.user_dir)
        for plugin in self._g_pool.plugins:
            if isinstance(plugin, GazerBase):
                plugin.alive = False
        self._g_pool.active_gaze_mapping_plugin = None

    def active_params(self) -> Received:
        return dict(self._g_pool.active_gaze_mapping_plugin.get_params())

    def active_gazer_name(self) -> str:
        gazer = self._g_pool.active_gaze_mapping_plugin
        return type(gazer).__name__ if gazer else ""

    def restore_gazer(self) -> None:
        """Makes the loaded gazer the active one again: Service forgets it right after loading."""
        for plugin in self._g_pool.plugins:
            if isinstance(plugin, GazerBase) and plugin.alive and self._g_pool.active_gaze_mapping_plugin is None:
                self._g_pool.active_gaze_mapping_plugin = plugin

    def spare_accuracy_visualizer(self) -> None:
        """Keeps Pupil's Accuracy Visualizer from scoring our calibration.

        It would stall the window to replay the calibration, and then show a figure that is wrong for headsets.
        """
        for plugin in self._g_pool.plugins:
            if type(plugin).__name__ == "Accuracy_Visualizer":
                plugin.accuracy = plugin.precision = plugin.error_lines = plugin.calibration_area = None
                plugin.recalculate = lambda plugin=plugin: _skip_once(plugin)


def _skip_once(visualizer: Any) -> None:
    del visualizer.recalculate
    visualizer.recent_input.clear()
