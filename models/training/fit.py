"""The training loop, for teachers and students alike."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from augment import augment, mix
from muon import Muon
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import AdamW

ON_GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda" if ON_GPU else "cpu")
WARM_UP_SHARE = 0.02
CHECKPOINTS = 10

Network = Callable[[Tensor], Tensor]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.05
    mixup_chance: float = 0.0
    balance: float = 0.0  # 0 draws emotions as often as they occur, 1 draws them equally often
    teacher_share: float = 0.0  # of each target; the votes are the rest

    def learning_rate_at(self, step: int) -> float:
        progress = (step + 0.5) / self.steps
        return self.learning_rate * min(progress / WARM_UP_SHARE, 1 - progress)


def accelerated(model: nn.Module) -> Network:
    model.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return torch.compile(model, dynamic=False) if ON_GPU else model


def optimisers_for(model: nn.Module, learning_rate: Tensor, decay: float) -> tuple[Muon, AdamW]:
    """Muon for the convolutions that mix channels, AdamW for the rest."""
    mixing = [p for p in model.parameters() if p.ndim == 4 and p.shape[1] > 3]
    rest = [p for p in model.parameters() if not any(p is kernel for kernel in mixing)]
    groups = [
        {"params": [p for p in rest if p.ndim > 1], "weight_decay": decay},
        {"params": [p for p in rest if p.ndim == 1], "weight_decay": 0.0},
    ]
    adam = AdamW(groups, learning_rate, betas=(0.9, 0.99), fused=True, capturable=ON_GPU)
    return Muon(mixing, learning_rate, decay), adam


def replayed(step: Callable[[], None]) -> Callable[[], None]:
    """`step` as a CUDA graph: launching its small kernels one by one costs more than they do."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


@torch.no_grad()
def opinion(teachers: Sequence[Network], batch: Tensor) -> Tensor:
    """Each teacher scores its own part of the batch.

    Cross-entropy is linear in its target, so over many steps this teaches the ensemble's mean for
    the cost of one teacher.
    """
    parts = zip(teachers, batch.tensor_split(len(teachers)), strict=True)
    return torch.cat([teacher(part) for teacher, part in parts]).float().softmax(1)


def fit(
    model: nn.Module,
    pictures: Tensor,
    targets: Tensor,
    schedule: Schedule,
    checkpoint: Path,
    teachers: Sequence[nn.Module] = (),
) -> None:
    """Trains `model` towards the distributions in `targets`, saving it as it goes."""
    pictures, targets = pictures.to(DEVICE), targets.to(DEVICE)
    learner = accelerated(model.train())
    advisers = [accelerated(teacher.eval()) for teacher in teachers]
    learning_rate = torch.zeros((), device=DEVICE)
    optimisers = optimisers_for(model, learning_rate, schedule.weight_decay)
    draw_weights = targets @ targets.mean(0) ** -schedule.balance
    draws = draw_weights.multinomial(schedule.steps * schedule.batch_size, replacement=True)
    chosen = draws[: schedule.batch_size].clone()
    recent_loss = torch.zeros((), device=DEVICE)

    def step() -> None:
        batch, wanted = mix(augment(pictures[chosen]), targets[chosen], schedule.mixup_chance)
        with torch.autocast(DEVICE.type, torch.bfloat16, cache_enabled=False):
            if advisers:
                wanted = wanted.lerp(opinion(advisers, batch), schedule.teacher_share)
            loss = functional.cross_entropy(learner(batch).float(), wanted)
        model.zero_grad()
        torch.autograd.backward(loss)
        for optimiser in optimisers:
            optimiser.step()
        recent_loss.lerp_(loss.detach(), 0.02)

    advance = replayed(step) if ON_GPU else step
    for index, drawn in enumerate(draws.split(schedule.batch_size)):
        chosen.copy_(drawn)
        learning_rate.fill_(schedule.learning_rate_at(index))
        advance()
        if (schedule.steps - 1 - index) % math.ceil(schedule.steps / CHECKPOINTS) == 0:
            torch.save(model.state_dict(), checkpoint)
            log.info("step %d of %d: loss %.4f", index + 1, schedule.steps, recent_loss.item())
    model.eval()


@torch.no_grad()
def predict(model: nn.Module, pictures: Tensor) -> Tensor:
    device = next(model.parameters()).device
    return torch.cat([model(batch.to(device)).cpu() for batch in pictures.split(256)])
