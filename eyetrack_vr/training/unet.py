"""The shipped architecture: one small UNet with outputs at a quarter of the resolution."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from eyetrack_vr.features.maps import CHANNELS, Map


def convolution(inputs: int, outputs: int, kernel: int = 3, *, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    padding = dilation * (kernel - 1) // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def standardise(gray: Tensor) -> Tensor:
    """The root keeps glints from drowning a dark eye's contrast."""
    root = torch.sqrt(gray + 4)
    centred = root - root.mean(dim=(2, 3), keepdim=True)
    return centred / torch.sqrt((centred * centred).mean(dim=(2, 3), keepdim=True) + 0.05)


class EyeUNet(nn.Module):
    """Takes grey levels of 0 to 255 and returns the maps of `Map`."""

    def __init__(self) -> None:
        super().__init__()
        self.quarter = nn.Sequential(convolution(1, 16, 4, stride=2), convolution(16, 24, stride=2))
        self.quarter_block = convolution(24, 24)
        self.eighth, self.eighth_block = convolution(24, 48, stride=2), convolution(48, 48)
        self.sixteenth = convolution(48, 72, stride=2)
        self.sixteenth_block = nn.Sequential(convolution(72, 72), convolution(72, 72))
        self.to_eighth, self.eighth_merge = convolution(72, 48, 1), convolution(48, 48)
        self.to_quarter, self.quarter_merge = convolution(48, 24, 1), convolution(24, 32)
        self.head = nn.Conv2d(32, CHANNELS, 1)
        with torch.no_grad():
            self.head.get_parameter("bias")[Map.PUPIL :] = -5.0

    def forward(self, gray: Tensor) -> Tensor:
        quarter = self.quarter(standardise(gray).contiguous(memory_format=torch.channels_last))
        quarter = quarter + self.quarter_block(quarter)
        eighth = self.eighth(quarter)
        eighth = eighth + self.eighth_block(eighth)
        sixteenth = self.sixteenth(eighth)
        sixteenth = sixteenth + self.sixteenth_block(sixteenth)
        eighth = self.eighth_merge(eighth + functional.interpolate(self.to_eighth(sixteenth), scale_factor=2.0))
        quarter = self.quarter_merge(quarter + functional.interpolate(self.to_quarter(eighth), scale_factor=2.0))
        maps: Tensor = self.head(quarter)
        return maps
