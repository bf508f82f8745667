"""Muon (Jordan et al. 2024) for convolution kernels.

PyTorch's own takes matrices only and iterates in bfloat16, which most CPUs emulate slowly.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class KernelMuon(torch.optim.Optimizer):
    def __init__(self, kernels: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})

    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for kernel in group["params"]:
                velocity = self.state[kernel].setdefault("velocity", torch.zeros_like(kernel.data))
                velocity.lerp_(kernel.grad, 1 - MOMENTUM)
                update = _orthogonalise(kernel.grad.lerp(velocity, MOMENTUM).flatten(1))
                kernel.data.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.data.add_(update.reshape(kernel.shape), alpha=-group["lr"])


def _orthogonalise(matrix: Tensor) -> Tensor:
    a, b, c = NEWTON_SCHULZ
    matrix = matrix / (matrix.square().sum().sqrt() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix
