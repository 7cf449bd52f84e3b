"""What a finished training leaves in its MLflow run."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..models.metrics import Objective
from ..preprocessing.dataset import Dataset
from ..tracking import figures, pictures
from ..tracking.runs import Run, class_keys
from .assessment import Trained


def summarise(trained: Trained, objective: Objective) -> dict[str, float]:
    metrics = {
        f"{split}_{name}": value
        for split, evaluation in trained.evaluations.items()
        for name, value in evaluation.scores.summary().items()
    }
    return metrics | trained.costs | {"val_objective": objective(trained.evaluations["val"].scores)}


def log_details(run: Run, trained: Trained, dataset: Dataset) -> None:
    """A final training's scores by class and by image, and its pictures."""
    names = dataset.legend.names
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for split, evaluation in trained.evaluations.items():
            scores = evaluation.scores
            by_class = {
                f"{split}_class_{measure}/{key}": values[label]
                for measure, values in (
                    ("iou", scores.class_iou),
                    ("accuracy", scores.class_accuracy),
                )
                for label, key in enumerate(class_keys(names))
                if not np.isnan(values[label])
            }
            absent = ", ".join(np.array(names)[~scores.present])[:2000]
            run.log(metrics=by_class, tags={f"segbench.absent.{split}": absent} if absent else {})
            evaluation.save(folder / f"confusion_{split}.npz", names)
        confusion = trained.evaluations["val"].scores.confusion
        figures.draw_confusion(confusion, names, "Val", folder / "confusion_val.png")
        cells = list(_sample_cells(trained, dataset))
        figures.draw_sheet(cells, 3, dataset.legend, folder / "predictions_val.png")
        _pictures(trained, dataset).save(folder / pictures.FILE)
        run.attach(folder)


def _pictures(trained: Trained, dataset: Dataset) -> pictures.Pictures:
    wrong_shares = trained.evaluations["val"].wrong_shares

    def scene(position: int, predicted: np.ndarray) -> pictures.Scene:
        example = dataset.splits["val"][position]
        rgb, truth = figures.picture(dataset.image(example)), dataset.labels(example)
        name, share = example.sample.name, wrong_shares[position]
        return pictures.Scene.shrunk(name, share, rgb, truth, predicted)

    return pictures.Pictures(
        [scene(*each) for each in trained.samples.items()],
        [scene(*each) for each in trained.worst.items()],
        pictures.channel_pictures(trained.channels),
    )


def _sample_cells(trained: Trained, dataset: Dataset) -> Iterator[tuple[str, np.ndarray]]:
    for position, predicted in trained.samples.items():
        example = dataset.splits["val"][position]
        yield example.sample.name, figures.picture(dataset.image(example))
        yield "truth", dataset.legend.paint(dataset.labels(example))
        yield "predicted", dataset.legend.paint(predicted)
