"""The two networks of Chugh 2020, chapters 4 and 5, with their losses and augmentations."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from eyetrack_vr.arrays import Array
from eyetrack_vr.training.unet import convolution

WIDTHS = (32, 64, 128, 256)
GLINT_RADIUS_PX = 2.5  # 5 px in the 640×480 frame, which the networks see at half size
BOUNDARY_WEIGHT = 10.0  # the thesis gives no value


class ThesisUNet(nn.Module):
    """Four blocks down and four up, with one convolution in each."""

    def __init__(self, maps: int, *, for_pupil: bool) -> None:
        super().__init__()
        self.for_pupil = for_pupil
        skips = (1, *WIDTHS[:-1]) if for_pupil else WIDTHS
        inputs, outputs = (WIDTHS[-1], *WIDTHS[-2::-1]), (*WIDTHS[-2::-1], WIDTHS[0])
        self.down = nn.ModuleList(
            nn.Sequential(nn.Conv2d(a, a, 3, 2, 1, groups=a, bias=False), convolution(a, b, 1))
            if for_pupil
            else convolution(a, b)
            for a, b in zip((1, *WIDTHS), WIDTHS)
        )
        self.enlarge = nn.ModuleList(
            nn.ConvTranspose2d(a, b, 2, 2) if for_pupil else nn.Upsample(scale_factor=2.0, mode="bilinear")
            for a, b in zip(inputs, outputs)
        )
        self.up = nn.ModuleList(
            convolution((b if for_pupil else a) + skip, b, dilation=1 if for_pupil else 2)
            for a, b, skip in zip(inputs, outputs, skips[::-1])
        )
        self.head = nn.Conv2d(WIDTHS[0], maps, 1)
        nn.init.constant_(self.head.get_parameter("bias"), -4.0)

    def forward(self, gray: Tensor) -> Tensor:
        features, skips = gray / 255, []
        for block in self.down:
            skips.append(features if self.for_pupil else block(features))
            features = block(features) if self.for_pupil else functional.max_pool2d(skips[-1], 2)
        for enlarge, block in zip(self.enlarge, self.up):
            features = block(torch.cat([enlarge(features), skips.pop()], dim=1))
        logits: Tensor = self.head(features)
        return logits


def thesis_augment(rng: np.random.Generator, image: Array) -> Array:
    """Section 4.5. Its false reflections are already in every sample stream."""
    if rng.random() < 0.2:
        image = cv2.GaussianBlur(image, (5, 5), np.sqrt(rng.uniform(2, 7)))
    if rng.random() < 0.2:
        image = cv2.blur(image, (1, 5))
    if rng.random() < 0.5:
        image = cv2.createCLAHE(2.0, (7, 7)).apply(image.astype(np.uint8))
    return image


def glint_loss(logits: Tensor, labels: dict[str, Tensor]) -> Tensor:
    x, y = _offsets_px(logits, labels["glints_px"][:, : logits.shape[1]])
    on_rig = torch.where(labels["on_rig"] > 0, 1.0, torch.nan)
    present = (labels["glint_present"][:, : logits.shape[1]] * on_rig[:, None])[..., None, None]
    masks = (torch.hypot(x, y) <= GLINT_RADIUS_PX) * present.nan_to_num()
    return _cross_entropy_plus_dice(logits, masks, present.isfinite(), torch.ones_like(masks))


def pupil_loss(logits: Tensor, labels: dict[str, Tensor]) -> Tensor:
    x, y = _offsets_px(logits, labels["pupil_px"][:, None, :2])
    xx, xy, yy = labels["pupil_px"][:, 2:, None, None, None].unbind(dim=1)
    inside = torch.hypot(yy * x - xy * y, xx * y - xy * x) <= xx * yy - xy * xy
    masks = (inside & (labels["pupil_visible"] > 0.5)[:, None, None, None]).float()
    boundary = functional.max_pool2d(masks, 3, 1, 1) + functional.max_pool2d(-masks, 3, 1, 1)
    return _cross_entropy_plus_dice(logits, masks, xx.isfinite(), 1 + BOUNDARY_WEIGHT * boundary)


def _offsets_px(logits: Tensor, points_px: Tensor) -> tuple[Tensor, Tensor]:
    rows, columns = (torch.arange(size, device=logits.device) for size in logits.shape[2:])
    return columns - points_px[..., 0, None, None], rows[:, None] - points_px[..., 1, None, None]


def _cross_entropy_plus_dice(logits: Tensor, masks: Tensor, known: Tensor, weights: Tensor) -> Tensor:
    chances = logits.sigmoid() * known
    dice = 2 * (chances * masks).sum() / (chances.square().sum() + masks.square().sum() + 1e-6)
    return functional.binary_cross_entropy_with_logits(logits, masks, weights * known) + 1 - dice
