"""How well probabilities agree with labels."""

from dataclasses import dataclass

import torch
from fer import EMOTIONS, MAIN_EMOTIONS
from torch import Tensor

CONFIDENCE_BINS = 15


@dataclass(frozen=True)
class Figures:
    accuracy: float
    mean_recall: float  # over the main emotions
    calibration_error: float  # expected, of the top score
    recall: dict[str, float]
    pictures: dict[str, int]

    def __str__(self) -> str:
        recalls = (
            f"{name} {self.recall[name]:.1%} of {n}" for name, n in self.pictures.items() if n
        )
        return (
            f"{sum(self.pictures.values())} pictures, accuracy {self.accuracy:.2%}, "
            f"mean recall {self.mean_recall:.2%}, calibration error {self.calibration_error:.2%}\n"
            f"  {', '.join(recalls)}"
        )


def measure(scores: Tensor, labels: Tensor) -> Figures:
    confidence, predicted = scores.max(1)
    right = (predicted == labels).float()
    pictures = labels.bincount(minlength=len(EMOTIONS))
    recall = labels.bincount(right, minlength=len(EMOTIONS)) / pictures
    bins = torch.bucketize(confidence, torch.linspace(0, 1, CONFIDENCE_BINS + 1))
    return Figures(
        accuracy=right.mean().item(),
        mean_recall=recall[:MAIN_EMOTIONS].mean().item(),
        calibration_error=bins.bincount(right - confidence).abs().sum().item() / len(labels),
        recall=dict(zip(EMOTIONS, recall.tolist(), strict=True)),
        pictures=dict(zip(EMOTIONS, pictures.tolist(), strict=True)),
    )
