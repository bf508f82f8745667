"""What the shipped network learns to minimise. Labels that are NaN add nothing."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from eyetrack_vr.features.maps import CELL_CENTRE_PX, CROP_IRIS_PX, STRIDE_PX, TYPICAL_PUPIL_RADIUS_PX, Map
from eyetrack_vr.training.samples import Sample

HIDDEN_BELOW, SHOWN_ABOVE = 0.1, 0.3  # shares of the pupil's area; in between, either answer will do


def collate(samples: Sequence[Sample], device: torch.device) -> dict[str, Tensor]:
    columns = zip(Sample._fields, zip(*samples))
    return {name: torch.from_numpy(np.array(column, np.float32)).to(device) for name, column in columns}


def eye_unet_loss(maps: Tensor, labels: dict[str, Tensor]) -> Tensor:
    maps = maps.contiguous()
    height, width = maps.shape[2:]
    cells = (torch.cat([labels["pupil_px"][:, None, :2], labels["glints_px"]], dim=1) - CELL_CENTRE_PX) / STRIDE_PX
    to_x = cells[..., 0, None, None] - torch.arange(width, device=maps.device)
    to_y = cells[..., 1, None, None] - torch.arange(height, device=maps.device)[:, None]
    # Each point is shared between its four cells, so that their weighted mean is the point again.
    shares = (1 - to_x.abs()).clamp(min=0) * (1 - to_y.abs()).clamp(min=0)

    visible = labels["pupil_visible"]
    shown = torch.where(visible < HIDDEN_BELOW, 0.0, torch.where(visible < SHOWN_ABOVE, torch.nan, 1.0))
    present = torch.cat([shown[:, None], labels["glint_present"]], dim=1)
    shares = shares * present.nan_to_num()[..., None, None]
    logits = maps[:, Map.PUPIL :]
    normaliser = functional.softplus(logits.flatten(2).logsumexp(dim=2))
    surprise = (normaliser - (shares * logits).sum(dim=(2, 3))) * present.isfinite()
    loss = surprise[:, 0].mean() + 0.7 * surprise[:, 1:].sum(dim=1).mean()

    # Cross-entropy is nearly flat around its minimum, so the position that tracking reads out is pulled in too.
    nearby = logits[:, 1:] - 1e4 * (torch.maximum(to_x[:, 1:].abs(), to_y[:, 1:].abs()) > 1.5)
    chances = nearby.flatten(2).softmax(dim=2).reshape(nearby.shape)
    stray_x, stray_y = ((chances * to[:, 1:]).sum(dim=(2, 3)) for to in (to_x, to_y))
    strays_px = STRIDE_PX * torch.sqrt(stray_x**2 + stray_y**2 + 1e-4) * shares[:, 1:].sum(dim=(2, 3))
    loss = loss + 0.3 * strays_px.sum(dim=1).mean()

    def at_pupil(errors: Tensor) -> Tensor:
        return (errors * shares[:, 0]).sum(dim=(1, 2)).mean()

    def absolute_error(channel: Map, truth: Tensor) -> Tensor:
        truth = truth[:, None, None]
        return at_pupil((maps[:, channel] - truth.nan_to_num()).abs() * truth.isfinite())

    miss_x, miss_y = maps[:, Map.OFFSET_X] - to_x[:, 0], maps[:, Map.OFFSET_Y] - to_y[:, 0]
    miss_px = STRIDE_PX * torch.sqrt(miss_x**2 + miss_y**2 + 1e-4)
    log_error = maps[:, Map.LOG_ERROR].clamp(-4, 4)
    xx, xy, yy = labels["pupil_px"][:, 2:].unbind(dim=1)
    loss = loss + 1.2 * at_pupil(miss_px) + 0.15 * at_pupil(miss_px.detach() * torch.exp(-log_error) + log_error)
    loss = loss + 6 * absolute_error(Map.LOG_RADIUS, torch.log((xx + yy) / (2 * TYPICAL_PUPIL_RADIUS_PX)))
    loss = loss + 5 * absolute_error(Map.STRETCH_AXIAL, (xx - yy) / (xx + yy))
    loss = loss + 5 * absolute_error(Map.STRETCH_OBLIQUE, 2 * xy / (xx + yy))
    loss = loss + 2 * absolute_error(Map.LOG_IRIS, torch.log(labels["iris_px"] / CROP_IRIS_PX))
    loss = loss + absolute_error(Map.OPENNESS, labels["openness"]) + 2 * absolute_error(Map.VISIBLE, visible)
    loss = loss + 0.5 * at_pupil(_cross_entropy(maps[:, Map.SWAPPED], labels["swapped"][:, None, None]))
    return loss + 2 * _cross_entropy(maps[:, Map.OPENING], labels["opening"]).mean()


def _cross_entropy(logits: Tensor, truth: Tensor) -> Tensor:
    return (functional.softplus(logits) - logits * truth.nan_to_num()) * truth.isfinite()
