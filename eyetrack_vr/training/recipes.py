"""Each architecture that the trainer offers: its network, optimisers, batches and loss."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from eyetrack_vr.features.maps import CROP_PX
from eyetrack_vr.training import thesis_networks
from eyetrack_vr.training.losses import eye_unet_loss
from eyetrack_vr.training.muon import KernelMuon
from eyetrack_vr.training.samples import Sample, SampleStream
from eyetrack_vr.training.unet import EyeUNet

WHOLE_FRAME_EVERY = 7
THESIS_IRIS_RANGE_PX = (55, 105)  # in a frame of any camera, scaled to 320×240


class Recipe(NamedTuple):
    network: nn.Module
    optimisers: list[torch.optim.Optimizer]
    batch: Callable[[SampleStream, int], list[Sample]]
    loss: Callable[[Tensor, dict[str, Tensor]], Tensor]


def make_recipe(architecture: str, leds: int, device: torch.device) -> Recipe:
    if architecture == "unet":
        unet = EyeUNet().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        kernels = [weights for name, weights in unet.named_parameters() if weights.ndim == 4 and "head" not in name]
        others = [weights for name, weights in unet.named_parameters() if weights.ndim < 4 or "head" in name]
        optimisers = [KernelMuon(kernels, 0.012, 0.02), torch.optim.AdamW(others, 3e-3, weight_decay=0)]
        return Recipe(unet, optimisers, _unet_batch, eye_unet_loss)
    for_pupil = architecture == "thesis-pupil"
    network = thesis_networks.ThesisUNet(1 if for_pupil else leds, for_pupil=for_pupil).to(device)
    # The thesis's rate of 0.001 suits its 600,000 steps. Budgets that a CPU can afford need a higher one.
    descent = torch.optim.SGD(network.parameters(), lr=0.05, momentum=0.9)
    return Recipe(
        network, [descent], _thesis_batch, thesis_networks.pupil_loss if for_pupil else thesis_networks.glint_loss
    )


def _unet_batch(stream: SampleStream, step: int) -> list[Sample]:
    if step % WHOLE_FRAME_EVERY == WHOLE_FRAME_EVERY - 1:
        return stream.batch(step, 16, 128, whole_frame=True)
    return stream.batch(step, 32, CROP_PX)


def _thesis_batch(stream: SampleStream, step: int) -> list[Sample]:
    rng = np.random.default_rng(step)
    samples = stream.batch(step, 8, 96, iris_px=rng.uniform(*THESIS_IRIS_RANGE_PX), upright=True)
    return [sample._replace(image=thesis_networks.thesis_augment(rng, sample.image)) for sample in samples]
