"""FER2013 pictures with their FER+ votes, and the validation slice."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

EMOTIONS = ("neutral", "happy", "surprised", "sad", "angry", "disgusted", "scared", "contempt")
MAIN_EMOTIONS = 7  # all but contempt
SIDE_PX = 48

# FER2013 orders its labels angry, disgust, fear, happy, sad, surprise, neutral.
EMOTION_FROM_LABEL = (4, 5, 6, 1, 3, 2, 0)
VALIDATION_SHARE = 0.1
LOOK_ALIKE_CORRELATION = 0.92


@dataclass(frozen=True)
class Faces:
    """Pictures and what people said of them, with emotions in the order of `EMOTIONS`."""

    pictures: Tensor  # f32 [N,1,48,48], 0 to 255
    votes: Tensor  # f32 [N,10]: the emotions, then "unknown" and "not a face"
    original_labels: Tensor  # i64 [N]

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            return cls(
                torch.from_numpy(arrays["images"]).float().unsqueeze(1),
                torch.from_numpy(arrays["votes"]).float(),
                torch.tensor(EMOTION_FROM_LABEL)[torch.from_numpy(arrays["label"]).long()],
            )

    def __len__(self) -> int:
        return len(self.pictures)

    def where(self, keep: Tensor) -> Self:
        return type(self)(self.pictures[keep], self.votes[keep], self.original_labels[keep])

    def agreed_votes(self) -> Tensor:
        """Each emotion's share of the votes, once those cast by a single tagger are dropped."""
        agreed = self.votes * (self.votes > 1)
        return (agreed / agreed.sum(1, keepdim=True).clamp(min=1))[:, : len(EMOTIONS)]

    def with_majority(self) -> Self:
        """The pictures that FER+ accuracy is scored on."""
        return self.where(self.agreed_votes().amax(1) > 0.5)

    def majority_labels(self) -> Tensor:
        return self.agreed_votes().argmax(1)

    def readable(self) -> Self:
        """The pictures that most taggers gave an emotion."""
        return self.where(self.agreed_votes().sum(1) > 0.5)

    def vote_distributions(self) -> Tensor:
        """Training targets. A single vote is often a slip, so it counts half."""
        votes = self.votes[:, : len(EMOTIONS)]
        return functional.normalize(torch.where(votes == 1, 0.5, votes), p=1)


def split(faces: Faces) -> tuple[Faces, Faces]:
    """Training and validation pictures: the same whatever a run's seed.

    FER2013 repeats many pictures, some mirrored or retouched. Those stay in training, so that
    validation does not reward memory.
    """
    drawn = torch.rand(len(faces), generator=torch.Generator().manual_seed(0)) < VALIDATION_SHARE
    thumbnails = functional.avg_pool2d(faces.pictures, 3)
    thumbnails -= thumbnails.mean((2, 3), keepdim=True)
    upright = functional.normalize(thumbnails.flatten(1))
    mirrored = functional.normalize(thumbnails.flip(3).flatten(1))
    correlation = torch.maximum(upright[drawn] @ upright.T, mirrored[drawn] @ upright.T)
    held_out = drawn.clone()
    held_out[drawn] = (correlation > LOOK_ALIKE_CORRELATION).sum(1) == 1
    return faces.where(~held_out), faces.where(held_out)


def without_copies(faces: Faces, of: Faces) -> Faces:
    """`faces`, less the pictures that are exact copies of one in `of`."""
    seen = {picture.tobytes() for picture in of.pictures.byte().numpy()}
    pictures = faces.pictures.byte().numpy()
    return faces.where(torch.tensor([picture.tobytes() not in seen for picture in pictures]))
