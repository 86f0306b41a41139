"""Calibrates a trained network and writes it as ONNX."""

import logging
from pathlib import Path

import onnx
import torch
from fer import EMOTIONS, MAIN_EMOTIONS, Faces
from fit import predict
from metrics import measure
from networks import Student
from torch import Tensor, nn
from torch.nn import functional

# A point of mean recall is worth this many points of accuracy.
RECALL_WORTH = 0.15
# The newest that ONNX Runtime builds for older robots' computers can load.
IR_VERSION = 8
OPSET = 17

log = logging.getLogger(__name__)


def lift_for_rare_emotions(training: Faces) -> Tensor:
    """Logit offsets under which the top score maximises accuracy + RECALL_WORTH * mean recall."""
    labels = training.with_majority().majority_labels()
    prior = labels.bincount()[:MAIN_EMOTIONS] / len(labels)
    lift = torch.zeros(len(EMOTIONS))
    lift[:MAIN_EMOTIONS] = (RECALL_WORTH / MAIN_EMOTIONS / prior).log1p()
    return lift


def likeliest_temperature(logits: Tensor, labels: Tensor) -> float:
    return min(
        (hundredths / 100 for hundredths in range(20, 300)),
        key=lambda candidate: functional.cross_entropy(logits / candidate, labels).item(),
    )


@torch.no_grad()
def calibrate(student: Student, training: Faces, validation: Faces) -> None:
    """Folds the logit adjustment and the temperature into the last layer."""
    scored = validation.with_majority()
    logits, labels = predict(student, scored.pictures), scored.majority_labels()
    lift = lift_for_rare_emotions(training) * likeliest_temperature(logits, labels)
    temperature = likeliest_temperature(logits + lift, labels)
    student[-1].get_parameter("bias").add_(lift).div_(temperature)
    student[-1].get_parameter("weight").div_(temperature)
    log.info("temperature %.2f", temperature)
    log.info("validation: %s", measure(predict(student, scored.pictures).softmax(1), labels))


def write_onnx(network: nn.Module, output: str, example: Tensor, path: Path) -> None:
    """The exporter folds each batch normalisation into its convolution."""
    torch.onnx.export(
        network.eval(),
        (example,),
        path,
        input_names=["face"],
        output_names=[output],
        dynamic_axes={"face": {0: "N"}, output: {0: "N"}},
        opset_version=OPSET,
        dynamo=False,  # the newer exporter starts at opset 18
    )
    model = onnx.load(path)
    model.ir_version = IR_VERSION
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, path)
