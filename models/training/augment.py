"""Makes tidy web pictures look like crops from a robot's camera, a whole batch at a time.

Nothing here branches on a value or leaves the device, so a CUDA graph can replay it.
"""

import math

import torch
from fer import SIDE_PX
from torch import Tensor
from torch.nn import functional


def uniform(batch: Tensor, low: float, high: float) -> Tensor:
    """One number for each picture, shaped to broadcast over it."""
    return torch.empty(len(batch), 1, 1, 1, device=batch.device).uniform_(low, high)


def sometimes(batch: Tensor, chance: float) -> Tensor:
    return uniform(batch, 0, 1) < chance


def pixel_centres(batch: Tensor) -> tuple[Tensor, Tensor]:
    """x and y, from -1 at one edge of the picture to 1 at the other."""
    axis = (torch.arange(SIDE_PX, device=batch.device) * 2 + 1) / SIDE_PX - 1
    return axis.view(1, 1, 1, -1), axis.view(1, 1, -1, 1)


def reframe(batch: Tensor) -> Tensor:
    """Mirrors, tilts, scales, stretches and shifts the crop."""
    strength = uniform(batch, 0.2, 1)
    tilt = strength * uniform(batch, -1, 1) * math.radians(25)
    scale = (strength * uniform(batch, -0.25, 0.22)).exp()
    stretch = (strength * uniform(batch, -0.1, 0.1)).exp()
    x, y = pixel_centres(batch)
    x = torch.where(sometimes(batch, 0.5), -x, x) * scale * stretch
    y = y * scale / stretch
    source_x = x * tilt.cos() - y * tilt.sin() + strength * uniform(batch, -0.2, 0.2)
    source_y = x * tilt.sin() + y * tilt.cos() + strength * uniform(batch, -0.2, 0.2)
    grid = torch.stack((source_x[:, 0], source_y[:, 0]), 3)
    return functional.grid_sample(batch, grid, "bicubic", "border", False).clamp(0, 255)


def cover(batch: Tensor) -> Tensor:
    """Hides a rectangle behind flat grey or a part of another picture."""
    x, y = pixel_centres(batch)
    within_x = (x - uniform(batch, -1, 1)).abs() < uniform(batch, 0.15, 0.5)
    within_y = (y - uniform(batch, -1, 1)).abs() < uniform(batch, 0.15, 0.5)
    clutter = batch.roll(2, 0).transpose(2, 3)
    patch = torch.where(sometimes(batch, 0.5), clutter, uniform(batch, 0, 255))
    return torch.where(within_x & within_y & sometimes(batch, 0.3), patch, batch)


def relight(batch: Tensor) -> Tensor:
    """Bends the tone curve and throws one side into shadow."""
    x, y = pixel_centres(batch)
    direction = uniform(batch, 0, math.tau)
    across = x * direction.cos() + y * direction.sin() + uniform(batch, -0.4, 0.4)
    shadow = (across * uniform(batch, 1.5, 10)).sigmoid() * uniform(batch, 0, 0.85)
    toned = 255 * (batch / 255) ** uniform(batch, -0.5, 0.5).exp()
    return toned * (1 - shadow * sometimes(batch, 0.3))


def soften(batch: Tensor) -> Tensor:
    """Loses detail to distance, defocus or motion: samples a coarser grid, then enlarges it."""
    fine = torch.arange(SIDE_PX, device=batch.device) + 0.5
    pitch_px = uniform(batch, 1, 2.6)
    coarse = (fine.view(-1, 1) - uniform(batch, 0, 1)) * pitch_px
    enlarge = functional.normalize((1 - (fine - coarse).abs() / pitch_px).relu().mT, p=1, dim=3)

    def along_one_axis() -> Tensor:
        blur_px = pitch_px * uniform(batch, 0.2, 0.6)
        return enlarge @ (-0.5 * ((fine - coarse) / blur_px) ** 2).softmax(3)

    softened = along_one_axis() @ batch @ along_one_axis().mT
    return torch.where(sometimes(batch, 0.25), softened, batch)


def expose(batch: Tensor) -> Tensor:
    """Underexposes with sensor noise, or burns the highlights out, and rounds to grey levels."""
    gain = uniform(batch, -2, 0.4).exp()
    noise = torch.randn_like(batch) * uniform(batch, 0, 9) * gain.sqrt()
    return torch.where(sometimes(batch, 0.3), batch * gain + noise, batch).clamp(0, 255).round()


def augment(batch: Tensor) -> Tensor:
    return expose(soften(relight(cover(reframe(batch)))))


def mix(batch: Tensor, targets: Tensor, chance: float) -> tuple[Tensor, Tensor]:
    """Mixup: blends some pictures, and their targets, with their neighbour in the batch."""
    share = uniform(batch, 0, 0.5) * sometimes(batch, chance)
    return batch.lerp(batch.roll(1, 0), share), targets.lerp(targets.roll(1, 0), share.flatten(1))
