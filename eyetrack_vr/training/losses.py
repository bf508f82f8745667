"""What the shipped network learns to minimise. Labels that are NaN add nothing."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from eyetrack_vr.features.maps import (
    CELL_CENTRE_PX,
    CROP_IRIS_PX,
    GLINT_STRIDE_PX,
    STRIDE_PX,
    TYPICAL_PUPIL_RADIUS_PX,
    Map,
)
from eyetrack_vr.training.samples import Sample

HIDDEN_BELOW, SHOWN_ABOVE = 0.1, 0.3  # shares of the pupil's area; in between, either answer will do
ABSENT_WEIGHT = 1.5  # a pupil that is not there does more harm than one that is missed
GLINT_RADIUS_CELLS, GLINT_WEIGHT = 1.1, 0.14


def collate(samples: Sequence[Sample], device: torch.device) -> dict[str, Tensor]:
    columns = zip(Sample._fields, zip(*samples))
    return {name: torch.from_numpy(np.array(column, np.float32)).to(device) for name, column in columns}


def eye_unet_loss(maps: Tensor, labels: dict[str, Tensor]) -> Tensor:
    maps = maps.contiguous()
    height, width = maps.shape[2:]
    cell = (labels["pupil_px"][:, :2] - CELL_CENTRE_PX) / STRIDE_PX
    to_x = cell[:, 0, None, None] - torch.arange(width, device=maps.device)
    to_y = cell[:, 1, None, None] - torch.arange(height, device=maps.device)[:, None]
    visible = labels["pupil_visible"]
    shown = torch.where(visible < HIDDEN_BELOW, 0.0, torch.where(visible < SHOWN_ABOVE, torch.nan, 1.0))
    # The centre is shared between its four cells, so that their weighted mean is the centre again.
    shares = (1 - to_x.abs()).clamp(min=0) * (1 - to_y.abs()).clamp(min=0) * shown.nan_to_num()[:, None, None]
    logits = maps[:, Map.PUPIL]
    surprise = functional.softplus(logits.flatten(1).logsumexp(dim=1)) - (shares * logits).sum(dim=(1, 2))
    loss = (surprise * torch.where(shown == 0, ABSENT_WEIGHT, shown.nan_to_num())).mean() + _glint_loss(maps, labels)

    def at_pupil(errors: Tensor) -> Tensor:
        return (errors * shares).sum(dim=(1, 2)).mean()

    def absolute_error(channel: Map, truth: Tensor) -> Tensor:
        truth = truth[:, None, None]
        return at_pupil((maps[:, channel] - truth.nan_to_num()).abs() * truth.isfinite())

    miss_x, miss_y = maps[:, Map.OFFSET_X] - to_x, maps[:, Map.OFFSET_Y] - to_y
    miss_px = STRIDE_PX * torch.sqrt(miss_x**2 + miss_y**2 + 1e-4)
    log_error = maps[:, Map.LOG_ERROR].clamp(-4, 4)
    xx, xy, yy = labels["pupil_px"][:, 2:].unbind(dim=1)
    loss = loss + 1.2 * at_pupil(miss_px) + 0.15 * at_pupil(miss_px.detach() * torch.exp(-log_error) + log_error)
    loss = loss + 6 * absolute_error(Map.LOG_RADIUS, torch.log((xx + yy) / (2 * TYPICAL_PUPIL_RADIUS_PX)))
    loss = loss + 5 * absolute_error(Map.STRETCH_AXIAL, (xx - yy) / (xx + yy))
    loss = loss + 5 * absolute_error(Map.STRETCH_OBLIQUE, 2 * xy / (xx + yy))
    loss = loss + 2 * absolute_error(Map.LOG_IRIS, torch.log(labels["iris_px"] / CROP_IRIS_PX))
    loss = loss + 6 * absolute_error(Map.OPENNESS, labels["openness"]) + 2 * absolute_error(Map.VISIBLE, visible)
    upwards = (maps[:, Map.UP_X : Map.UP_Y + 1] * labels["up"].nan_to_num()[..., None, None]).sum(dim=1)
    loss = loss + 0.6 * at_pupil(functional.softplus(-upwards) * labels["up"][:, :1, None].isfinite())
    return loss + 2 * _cross_entropy(maps[:, Map.OPENING], labels["opening"]).mean()


def _glint_loss(maps: Tensor, labels: dict[str, Tensor]) -> Tensor:
    """Cross-entropy against a small disc on each true glint. Around a doubtful one, either answer will do."""
    logits = functional.pixel_shuffle(maps[:, Map.GLINTS :], STRIDE_PX // GLINT_STRIDE_PX)[:, 0]
    cells = (labels["glints_px"] - (GLINT_STRIDE_PX - 1) / 2) / GLINT_STRIDE_PX
    rows, columns = (torch.arange(size, device=maps.device) for size in logits.shape[1:])
    present = labels["glint_present"]

    def discs(weights: Tensor, radius_cells: float) -> Tensor:
        across = torch.exp(-(((cells[..., :1] - columns) / radius_cells) ** 4))
        down = torch.exp(-(((cells[..., 1:] - rows) / radius_cells) ** 4))
        return ((down * weights[..., None]).transpose(1, 2) @ across).clamp(max=1)

    known = (1 - discs(present.isnan().float(), 2.0)) * present.isfinite().any(dim=1)[:, None, None]
    errors = _cross_entropy(logits, discs(present.nan_to_num(), GLINT_RADIUS_CELLS)) * known
    return GLINT_WEIGHT * errors.sum(dim=(1, 2)).mean()


def _cross_entropy(logits: Tensor, truth: Tensor) -> Tensor:
    return (functional.softplus(logits) - logits * truth.nan_to_num()) * truth.isfinite()
