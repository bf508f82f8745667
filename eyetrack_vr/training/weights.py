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
        onnx.helper.set_model_props(model, {"architecture": architecture, "rig": json.dumps(rig_to_dict(rig))})
        onnx.save(model, scratch)


def load_onnx_weights(network: nn.Module, path: Path) -> None:
    try:
        stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in onnx.load(path).graph.initializer}
    except DecodeError as error:
        raise InputError(f"{path} is not an ONNX model") from error
    state = network.state_dict()
    if any(name not in stored for name, weights in state.items() if weights.ndim == 4):
        raise InputError(f"{path} was not trained with this architecture")
    for name, weights in stored.items():
        # Another number of LEDs changes the last layer, which then starts afresh.
        if name in state and state[name].shape == weights.shape:
            state[name].copy_(torch.tensor(weights))
