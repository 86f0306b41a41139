"""Trains the emotion network: teachers first, then the student, then its ONNX file."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import torch
from export import calibrate, write_onnx
from fer import EMOTIONS, Faces, split
from fit import Schedule, fit, predict
from metrics import measure
from networks import Student, Teacher
from torch import nn
from torch.nn import functional

SCHEDULES = {
    "teacher": Schedule(3000, 256, learning_rate=1e-3, balance=0.3, mixup_chance=0.5),
    "distil": Schedule(
        44000, 512, learning_rate=4e-3, balance=0.3, mixup_chance=0.5, teacher_share=0.6
    ),
    "votes": Schedule(24000, 64, learning_rate=4e-3, balance=0.25),
    "original": Schedule(9000, 64, learning_rate=4e-3),
}

Model = TypeVar("Model", bound=nn.Module)

log = logging.getLogger(__name__)


def parse_arguments() -> argparse.Namespace:
    files = argparse.ArgumentParser(add_help=False)
    files.add_argument("data", type=Path, help="FER2013's train.npz, with the FER+ votes")
    files.add_argument("output", type=Path)
    run = argparse.ArgumentParser(add_help=False, parents=[files])
    run.add_argument("--seed", type=int, default=0)
    run.add_argument("--steps", type=int, help="shortens or lengthens the schedule")

    parser = argparse.ArgumentParser(description=__doc__)
    stages = parser.add_subparsers(dest="stage", required=True)
    teacher = stages.add_parser("teacher", parents=[run], help="fine-tunes a ResNet-18")
    teacher.add_argument("--imagenet", type=Path, required=True, help="its safetensors file")
    distil = stages.add_parser("distil", parents=[run], help="trains the student from teachers")
    distil.add_argument("--teachers", type=Path, nargs="+", required=True)
    stages.add_parser("votes", parents=[run], help="trains it on the votes alone: suits a CPU")
    stages.add_parser("original", parents=[run], help="trains it on FER2013's own labels")
    export = stages.add_parser("export", parents=[files], help="calibrates it and writes ONNX")
    export.add_argument("--student", type=Path, required=True)
    export.add_argument("--uncalibrated", action="store_true")
    return parser.parse_args()


def restored(model: Model, checkpoint: Path) -> Model:
    model.load_state_dict(torch.load(checkpoint, map_location="cpu"))
    return model.eval()


def train(arguments: argparse.Namespace, training: Faces, validation: Faces) -> None:
    torch.manual_seed(arguments.seed)
    torch.backends.cudnn.benchmark = True
    model = Teacher(arguments.imagenet) if arguments.stage == "teacher" else Student()
    teachers = [restored(Teacher(), path) for path in getattr(arguments, "teachers", [])]
    schedule = SCHEDULES[arguments.stage]
    schedule = replace(schedule, steps=arguments.steps or schedule.steps)
    if arguments.stage == "original":
        targets = functional.one_hot(training.original_labels, len(EMOTIONS)).float()
        labels = validation.original_labels
    else:
        training, validation = training.readable(), validation.with_majority()
        targets, labels = training.vote_distributions(), validation.majority_labels()
    fit(model, training.pictures, targets, schedule, arguments.output, teachers)
    log.info("validation: %s", measure(predict(model, validation.pictures).softmax(1), labels))


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    arguments = parse_arguments()
    training, validation = split(Faces.load(arguments.data))
    if arguments.stage != "export":
        train(arguments, training, validation)
        return
    student = restored(Student(), arguments.student)
    if not arguments.uncalibrated:
        calibrate(student, training, validation)
    write_onnx(
        nn.Sequential(student, nn.Softmax(1)), "scores", validation.pictures[:1], arguments.output
    )


if __name__ == "__main__":
    main()
