"""Networks to and from ONNX files that onnxruntime 1.10 can run."""

import json
import warnings
from pathlib import Path

import onnx
import torch
from google.protobuf.message import DecodeError
from onnx import numpy_helper
from torch import nn

from eyetrack_vr.errors import InputError
from eyetrack_vr.features.maps import V1_CHANNEL_OF, WEIGHTS_VERSION
from eyetrack_vr.files import replacing
from eyetrack_vr.optics.rig import Rig, rig_to_dict

OPSET, IR_VERSION = 13, 8


def export_onnx(network: nn.Module, path: Path, rig: Rig, architecture: str) -> None:
    """Batch normalisation stays unfolded, so that the file can be trained further. onnxruntime folds it on loading."""
    with replacing(path) as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # the newer exporter cannot write so old an opset
        torch.onnx.export(
            network.eval().cpu(),
            (torch.zeros(1, 1, 80, 80),),
            scratch,
            dynamo=False,
            opset_version=OPSET,
            do_constant_folding=False,
            input_names=["gray"],
            output_names=["maps"],
            dynamic_axes={"gray": {2: "height", 3: "width"}, "maps": {2: "rows", 3: "columns"}},
        )
        model = onnx.load(scratch)
        model.ir_version = IR_VERSION
        metadata = {"version": str(WEIGHTS_VERSION), "architecture": architecture, "rig": json.dumps(rig_to_dict(rig))}
        onnx.helper.set_model_props(model, metadata)
        onnx.save(model, scratch)


def load_onnx_weights(network: nn.Module, path: Path) -> None:
    try:
        model = onnx.load(path)
    except DecodeError as error:
        raise InputError(f"{path} is not an ONNX model") from error
    stored = {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in model.graph.initializer}
    metadata, state = {entry.key: entry.value for entry in model.metadata_props}, network.state_dict()
    if any(name not in stored for name, weights in state.items() if weights.ndim == 4):
        raise InputError(f"{path} was not trained with this architecture")
    if metadata.get("architecture") == "unet" and "version" not in metadata:
        for name in ("head.weight", "head.bias"):  # the channels that version 1 lacks start afresh
            state[name][list(V1_CHANNEL_OF)] = stored.pop(name)[list(V1_CHANNEL_OF.values())]
    for name, weights in stored.items():
        if name in state and state[name].shape == weights.shape:
            state[name].copy_(weights)
