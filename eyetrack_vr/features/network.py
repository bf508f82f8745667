"""Runs the UNet with onnxruntime."""

import enum
import json
import zlib
from pathlib import Path
from typing import Any, Optional

import cv2
import numpy as np
from eyetrack_vr_models import EXTRACTOR_ONNX

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.maps import CHANNELS, CROP_PX, V1_CHANNEL_OF, V1_FIRST_LED, WEIGHTS_VERSION, Map
from eyetrack_vr.optics.rig import rig_from_dict


class Provider(enum.Enum):
    CPU = "CPUExecutionProvider"
    CUDA = "CUDAExecutionProvider"
    DIRECTML = "DmlExecutionProvider"


class Network:
    """A GPU provider that fails, at the start or later, gives way to the CPU and leaves `fallback_reason`."""

    def __init__(self, path: Path = EXTRACTOR_ONNX, *, provider: Provider = Provider.CPU) -> None:
        self.path, self.provider = path, provider
        self.fallback_reason: Optional[str] = None
        if not path.is_file():
            raise InputError(f"the weights are missing: {path}")
        self.checksum = f"{zlib.crc32(path.read_bytes()):08x}"  # recorded with the features
        try:
            self._session = open_session(path, provider)
        except InputError as error:
            self._fall_back(error)
        metadata = self._session.get_modelmeta().custom_metadata_map
        if metadata.get("architecture") != "unet":
            raise InputError(f"{path} is not an extractor written by eyetrack-vr train with --architecture unet")
        self._version = metadata.get("version", "1")
        if self._version not in ("1", str(WEIGHTS_VERSION)):
            raise InputError(f"{path} has version {self._version} and this release reads up to {WEIGHTS_VERSION}")
        self.rig = rig_from_dict(json.loads(metadata["rig"]))  # the ring whose glints get their numbers at once
        self.maps(np.zeros((CROP_PX, CROP_PX), np.float32))

    def maps(self, image: Array) -> Array:
        """Takes a float32 image, its sides multiples of 16, to the (channels, rows, columns) of `Map`."""
        maps = self._run(image)
        return _from_version_1(maps) if self._version == "1" else maps

    def _run(self, image: Array) -> Array:
        try:
            maps: Array = self._session.run(["maps"], {"gray": image[None, None]})[0][0]
        except Exception as error:  # onnxruntime's errors share no base class
            self._fall_back(error)
            return self._run(image)
        return maps

    def _fall_back(self, error: Exception) -> None:
        if self.provider is Provider.CPU:
            raise error
        self.fallback_reason = f"{self.provider.name} failed, so the CPU is used: {error}"
        self.provider = Provider.CPU
        self._session = open_session(self.path, Provider.CPU)


def _from_version_1(old: Array) -> Array:
    """Merges the maps of single LEDs into the one of all glints. Such weights do not say which way is up."""
    maps = np.zeros((CHANNELS, *old.shape[1:]), np.float32)
    maps[list(V1_CHANNEL_OF)] = old[list(V1_CHANNEL_OF.values())]
    odds = np.exp(np.minimum(old[V1_FIRST_LED:], 60))
    shares = (odds / (1 + odds.sum(axis=(1, 2), keepdims=True))).sum(axis=0)
    # A glint is shared between four cells, so a quarter of it may be all that lies under it.
    chances = np.clip(3 * cv2.resize(shares, None, fx=2, fy=2), 1e-6, 0.99)
    logits = np.log(chances / (1 - chances))
    maps[Map.GLINTS :] = [logits[row::2, column::2] for row in range(2) for column in range(2)]
    return maps


def open_session(path: Path, provider: Provider = Provider.CPU) -> Any:
    import onnxruntime  # late, because Pupil imports plugins in processes that never detect

    if provider.value not in onnxruntime.get_available_providers():
        raise InputError(f"this onnxruntime was built without {provider.name}")
    options = onnxruntime.SessionOptions()
    # With one thread there is no pool, so nothing spins between frames.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = provider is not Provider.DIRECTML  # DirectML forbids it
    options.log_severity_level = 3
    try:
        session = onnxruntime.InferenceSession(path.read_bytes(), options, providers=[provider.value])
    except Exception as error:
        raise InputError(f"onnxruntime cannot load {path}: {error}") from error
    if provider.value not in session.get_providers():
        raise InputError(f"onnxruntime could not start {provider.name}; its drivers or libraries may be missing")
    session.disable_fallback()
    return session
