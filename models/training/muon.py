"""Muon (Jordan et al. 2024): momentum descent whose update matrices are made orthogonal.

PyTorch's own takes neither convolution kernels nor a learning rate that a CUDA graph can vary.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

MOMENTUM = 0.95
# Updates are as large as AdamW's typically are, so that the two share a learning rate.
UPDATE_RMS = 0.2


def orthogonalised(matrix: Tensor) -> Tensor:
    """Pushes every singular value towards one, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = (matrix / (matrix.norm() + 1e-7)).bfloat16()
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = gram.addmm(gram, gram, beta=-4.775, alpha=2.0315)
        matrix = matrix.addmm(polynomial, matrix, beta=3.4445)
    return matrix


class Muon:
    def __init__(self, kernels: Sequence[Tensor], learning_rate: Tensor, decay: float) -> None:
        self.velocities = {kernel: torch.zeros_like(kernel) for kernel in kernels}
        self.learning_rate = learning_rate
        self.decay = decay

    @torch.no_grad()
    def step(self) -> None:
        kept = 1 - self.learning_rate * self.decay
        for kernel, velocity in self.velocities.items():
            if kernel.grad is None:
                continue
            velocity.lerp_(kernel.grad, 1 - MOMENTUM)
            update = orthogonalised(kernel.grad.lerp(velocity, MOMENTUM).flatten(1))
            size = UPDATE_RMS * math.sqrt(max(update.shape))
            kernel.mul_(kept).addcmul_(update.reshape_as(kernel), self.learning_rate, value=-size)
