"""Trains the network that tells how much of the eyes and of the mouth is hidden.

python cover.py $FER/train.npz ../weights/face-cover.onnx
"""

import argparse
import math
from pathlib import Path

import torch
from augment import expose, pixel_centres, reframe, relight, soften, sometimes, uniform
from export import write_onnx
from fer import SIDE_PX, Faces, split
from networks import Standardise
from torch import Tensor, nn
from torch.nn import functional

STEPS = 5000
BATCH = 128
# The rows and columns of a FER2013 picture that usually hold the eyes, and the mouth.
PARTS = ((slice(15, 23), slice(9, 39)), (slice(33, 42), slice(15, 33)))


def blotches(batch: Tensor, cells: int) -> Tensor:
    coarse = torch.randn(len(batch), 1, cells, cells)
    return functional.interpolate(coarse, SIDE_PX, mode="bilinear")


def own_axes(batch: Tensor, angle: Tensor) -> tuple[Tensor, Tensor]:
    """Pixel centres as seen from a random place on the face, turned by `angle`."""
    x, y = pixel_centres(batch)
    x, y = x - uniform(batch, -0.8, 0.8) * uniform(batch, 0, 1), y - uniform(batch, -0.9, 1.1)
    return x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos()


def thing(batch: Tensor) -> tuple[Tensor, Tensor]:
    """The outline and the look of a mask, a book or a toy."""
    u, v = own_axes(batch, uniform(batch, 0, math.tau) * sometimes(batch, 0.5))
    u, v = (u / uniform(batch, 0.3, 1.6)).abs(), (v / uniform(batch, 0.15, 0.8)).abs()
    reach = torch.where(sometimes(batch, 0.5), u.maximum(v), u.hypot(v))
    tone = uniform(batch, -30, 285) + blotches(batch, 3) * uniform(batch, -20, 30).relu()
    pattern = blotches(batch, 4 + int(torch.randint(44, ()))) * uniform(batch, -70, 70).relu()
    clutter = functional.interpolate(batch.roll(1, 0)[..., :20, :20].mT, SIDE_PX, mode="bilinear")
    return (reach < 1).float(), torch.where(sometimes(batch, 0.2), clutter, tone + pattern)


def hand(batch: Tensor) -> tuple[Tensor, Tensor]:
    """The outline and the look of four fingers and a palm, in about the face's own tone."""
    u, v = own_axes(batch, uniform(batch, 0, math.tau))
    fingers = v / uniform(batch, 0.17, 0.3) + 0.1 * blotches(batch, 3)
    roundness = (fingers * math.pi).sin().abs().sqrt()
    tips = uniform(batch, 0.4, 0.9) + 0.12 * roundness - 0.06 * fingers**2
    outline = (fingers.abs() < 2) & (u < tips)
    creases = (1 - roundness) * uniform(batch, 0.1, 0.8) * (4 * u + 2).sigmoid()
    skin = batch[..., 24:32, 10:38].mean((2, 3), keepdim=True) * uniform(batch, 0.75, 1.3)
    return outline.float(), skin * (1 - creases + 0.08 * blotches(batch, 5))


def groomed(batch: Tensor) -> Tensor:
    """Gives some faces a beard or glasses, which darken the face and hide nothing of it."""
    x, y = pixel_centres(batch)
    ragged = 0.12 * blotches(batch, 9)
    mouth = y - uniform(batch, 0.5, 0.65)
    chin = (x / uniform(batch, 0.4, 1)).hypot((mouth - 0.25) / uniform(batch, 0.45, 0.6))
    lips = (x / uniform(batch, 0.22, 0.35)).hypot((mouth - 0.04) / uniform(batch, 0.06, 0.13))
    hair = (8 * (1 - chin + ragged)).sigmoid() * (5 * (lips - 1)).sigmoid()
    hair = hair * (1 + uniform(batch, 0, 0.25) * torch.randn_like(batch))
    beard = hair * uniform(batch, 0.3, 0.85) * sometimes(batch, 0.25)

    across = (x.abs() - uniform(batch, 0.37, 0.45)) / uniform(batch, 0.3, 0.4)
    down = (y + uniform(batch, 0.12, 0.25)) / uniform(batch, 0.15, 0.28)
    lens = (across**4 + down**4) ** 0.25
    rim = (-(((lens - 1) / uniform(batch, 0.1, 0.3)) ** 2)).exp() * uniform(batch, 0.4, 0.9)
    glasses = (rim + (lens < 1) * uniform(batch, 0, 0.3)) * sometimes(batch, 0.25)
    return batch * (1 - beard.clamp(0, 1)) * (1 - glasses.clamp(0, 1))


def covered(batch: Tensor, chance: float) -> tuple[Tensor, Tensor]:
    """Camera-like pictures, some partly hidden, and the hidden share of each of `PARTS`."""
    batch, is_hand = groomed(batch), sometimes(batch, 0.4)
    outline, look = (
        is_hand * a + ~is_hand * b for a, b in zip(hand(batch), thing(batch), strict=True)
    )
    outline *= sometimes(batch, chance)
    shares = torch.stack([outline[:, 0, *part].mean((1, 2)) for part in PARTS], 1)
    return expose(soften(relight(reframe(batch.lerp(look.clamp(0, 255), outline))))), shares


def network() -> nn.Sequential:
    layers: list[nn.Module] = [Standardise()]
    for inputs, outputs in ((1, 16), (16, 16), (16, 32), (32, 48)):
        convolution = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
    head = [nn.Flatten(), nn.Linear(48 * 3 * 3, 32), nn.ReLU(), nn.Linear(32, len(PARTS))]
    return nn.Sequential(*layers, *head)


def train(pictures: Tensor) -> nn.Sequential:
    model = network()
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 8e-3, total_steps=STEPS, pct_start=0.1
    )
    for _ in range(STEPS):
        batch, shares = covered(pictures[torch.randint(len(pictures), (BATCH,))], 0.7)
        optimiser.zero_grad()
        loss = functional.binary_cross_entropy_with_logits(model(batch), shares)
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
    return model.eval()


@torch.no_grad()
def report(model: nn.Module, pictures: Tensor) -> None:
    batch, shares = covered(pictures, 1)
    groups = {
        "as they are": pictures,
        "altered": covered(pictures, 0)[0],
        "eyes or mouth 80% hidden": batch[shares.amax(1) > 0.8],
    }
    for name, group in groups.items():
        withheld = model(group).sigmoid().amax(1) > 0.5
        print(f"{name}: {withheld.float().mean():.1%} of {len(group)} are called covered")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path)
    parser.add_argument("onnx", type=Path)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    training, validation = split(Faces.load(arguments.faces))
    model = train(training.readable().pictures)
    report(model, validation.readable().pictures)
    write_onnx(
        nn.Sequential(model, nn.Sigmoid()), "hidden", validation.pictures[:1], arguments.onnx
    )


if __name__ == "__main__":
    main()
