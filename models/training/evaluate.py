"""Scores an exported emotion network on FER2013's test set: one crop, no augmentation."""

import argparse
import os
import sys
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read when ONNX Runtime loads.

import onnxruntime
import torch
from fer import Faces, split, without_copies
from metrics import measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of train.npz and public_test.npz")
    parser.add_argument("model", type=Path)
    parser.add_argument("--original", action="store_true", help="score FER2013's own labels")
    arguments = parser.parse_args()

    session = onnxruntime.InferenceSession(arguments.model)
    known = Faces.load(arguments.data / "train.npz")
    test = Faces.load(arguments.data / "public_test.npz")
    training, validation = split(known)
    sets = {
        "training": training,
        "validation": validation,
        "test": test,
        "test without copies": without_copies(test, of=known),
    }
    for name, faces in sets.items():
        scored = faces if arguments.original else faces.with_majority()
        labels = scored.original_labels if arguments.original else scored.majority_labels()
        batches = scored.pictures.split(64)
        scores = [torch.from_numpy(session.run(None, {"face": b.numpy()})[0]) for b in batches]
        sys.stdout.write(f"{name}: {measure(torch.cat(scores), labels)}\n")


if __name__ == "__main__":
    main()
