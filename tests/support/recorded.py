"""Studies written straight into a tracking store, as real ones are but with no training."""

import json
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

import numpy as np
from scenes import blocks, photo, save
from segbench.models.metrics import Scores
from segbench.pipelines.evaluation import Evaluation
from segbench.tracking import pictures
from segbench.tracking.runs import Run
from segbench.tracking.store import Store

TAGS = {
    "segbench.dataset": "made up",
    "segbench.synthetic": "false",
    "segbench.protocol": "standard",
    "segbench.objective": json.dumps({"measure": "miou", "classes": []}),
    "segbench.machine": "a laptop",
    **{f"segbench.{part}_digest": part for part in ("images", "split", "classes")},
}


@dataclass
class Combination:
    variant: str = "rgb"
    model: str = "unet"
    right: float = 0.8
    """The chance that a pixel is labelled right."""
    latency: float = 20
    seeds: int = 2
    folds: int = 0
    classes: tuple[str, ...] = ("sky", "road", "car")
    axes: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)
    params: dict = field(default_factory=dict)
    finals: list[str] = field(default_factory=list)
    """Those to reuse, or else those that were written."""
    val: list[Evaluation] = field(default_factory=list)
    uri: str = field(default_factory=lambda: f"models:/m-{uuid4().hex}")
    key: str = field(default_factory=lambda: uuid4().hex)


def record(*combinations, name="study", tags=None, **settings):
    with Run.open_study(Store.current(), name, TAGS | (tags or {})) as study:
        study.log(params={f"settings.{key}": value for key, value in settings.items()})
        for position, each in enumerate(combinations):
            _record(study, each, position, settings.get("seed", 0))
    return study


def write_timings(*latencies):
    """What `segbench time` writes, from a model's URI, its milliseconds and any other fields."""
    stages = dict.fromkeys(("read_ms", "preprocess_ms", "inference_ms", "postprocess_ms"), 1)
    models = [
        {"model_uri": uri, "format": "onnx", "latency_ms": ms, **stages, **dict(*other)}
        for uri, ms, *other in latencies
    ]
    content = {"version": 1, "machine": "a Pi", "threads": 4, "models": models}
    return save("timings.json", json.dumps(content))


def _record(study, own, position, seed):
    rng, place = np.random.default_rng([position, seed]), {"segbench.position": position}
    with study.child("combination", f"{own.variant} {own.model}", place) as run:
        if not own.finals:
            shape = own.seeds, own.folds or 1
            own.finals = [_final(run, own, *slot, rng) for slot in np.ndindex(shape)]
        axes = {"variant": own.variant, "model": own.model, **own.axes}
        tags = {f"segbench.final.{at}": final for at, final in enumerate(own.finals)}
        tags |= {"segbench.axes": json.dumps(axes), "segbench.model_uri": own.uri}
        scores = dict.fromkeys(("train_miou", "val_miou", "test_miou"), own.right)
        stages = {"read_ms": 8, "preprocess_ms": 1, "postprocess_ms": 1, "train_seconds": 1}
        run.log(
            params=own.params | ({"folds": own.folds} if own.folds else {}),
            tags=tags | {"segbench.key": own.key} | own.tags,
            metrics=scores | stages | {"inference_ms": own.latency - 10, "latency_ms": own.latency},
        )


def _final(parent, own, repeat, fold, rng):
    images = {
        "train": range(2),
        "val": range(10, 34)[fold :: own.folds or 1],
        "test": range(40, 46),
    }
    with parent.child("final", "final") as run, tempfile.TemporaryDirectory() as scratch:
        run.log(params={"repeat": repeat})
        for split, numbers in images.items():
            evaluation = _evaluation(numbers, own, rng)
            evaluation.save(Path(scratch, f"confusion_{split}.npz"), own.classes)
            own.val += [evaluation] if split == "val" else []
        labels = blocks(0, len(own.classes))
        scene = pictures.Scene.shrunk("0.png", 0.2, photo(labels), labels, labels)
        pictures.Pictures([scene], [scene], {}).save(Path(scratch, pictures.FILE))
        run.attach(Path(scratch))
    return run.id


def _evaluation(numbers, own, rng):
    count, rows = len(own.classes), []
    scores = Scores.empty(count)
    for image, number in enumerate(numbers):
        true = blocks(number, count).astype(np.int32)
        predicted = np.where(rng.random(true.shape) < own.right, true, (true + 1) % count)
        counts = scores.add(true, predicted)
        rows += [(image, *cell, pixels) for cell, pixels in np.ndenumerate(counts) if pixels]
    names = [f"{number}.png" for number in numbers]
    return Evaluation(scores, names, names, np.array(rows))
