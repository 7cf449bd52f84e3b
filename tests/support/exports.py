"""An exported model whose answers are known: each pixel gets the class of the nearest colour."""

from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from scenes import blocks
from segbench.pipelines.deployment import DeploymentOptions
from segbench.pipelines.inference.manifest import Manifest
from segbench.pipelines.predictor import Predictor
from segbench.preprocessing.images import Intake
from segbench.preprocessing.labels.classes import SemanticClass
from segbench.preprocessing.options import Size, StepOptions

TINTS = np.array([(200, 30, 30), (30, 200, 30), (30, 30, 200)], np.uint8)
NAMES = "=1+1", "Road sign", "sky"
IDS = np.array([0, 3, 7])
SIZE = Size(48, 32)


def scene(seed, **shape):
    """Labels, and the image in which the model finds exactly those."""
    labels = blocks(seed, 3, **shape)
    return labels, TINTS[labels]


def manifest_of(ids=IDS, size=SIZE, **deployment):
    classes = zip(NAMES, map(int, ids), TINTS.tolist(), strict=True)
    return Manifest(
        model="unet3",
        variant="rgb",
        steps=StepOptions(),
        intake=Intake(size=size, reduction="bilinear"),
        classes=[SemanticClass(name=name, id=id, colour=colour) for name, id, colour in classes],
        typical_size=SIZE,
        longest_sides=sorted(SIZE),
        deployment=DeploymentOptions(**deployment),
    )


def write_export(folder, **settings):
    def tensor(name):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "height", "width", 3])

    weights = numpy_helper.from_array(TINTS.T / np.float32(32), "weights")
    product = helper.make_node("MatMul", ["channels", "weights"], ["scores"])
    graph = helper.make_graph([product], "g", [tensor("channels")], [tensor("scores")], [weights])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    folder = Path(folder)
    Predictor(manifest_of(runtime="onnx", **settings), None, {}).save_preprocessing(folder)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder
