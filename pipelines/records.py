"""What a finished training leaves in its MLflow run."""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from ..models.metrics import Objective
from ..preprocessing.dataset import Dataset, evenly_spaced
from ..preprocessing.images import Intake
from ..tracking import figures
from ..tracking.runs import Run, class_keys
from .tasks import Trained

_EXAMPLE_SIDE = 32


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
        run.attach(folder)


def _sample_cells(trained: Trained, dataset: Dataset) -> Iterator[tuple[str, np.ndarray]]:
    examples = evenly_spaced(dataset.splits["val"], len(trained.samples))
    for example, predicted in zip(examples, trained.samples, strict=True):
        yield example.sample.name, figures.picture(dataset.image(example))
        yield "truth", dataset.legend.paint(dataset.labels(example))
        yield "predicted", dataset.legend.paint(predicted)


def example_image(intake: Intake) -> bytes:
    """A file of the kind that a model takes. It is made up: models get shared, and data may not."""
    shape = _EXAMPLE_SIDE, _EXAMPLE_SIDE, max((intake.bands, *intake.channels))
    noise, file = np.random.default_rng(0).random(shape, np.float32), io.BytesIO()
    pixels = noise if intake.value_range else (255 * noise).astype(np.uint8)
    pixels = pixels[..., 0] if shape[2] == 1 else pixels
    if shape[2] in (1, 3) and not intake.value_range:
        Image.fromarray(pixels).save(file, "PNG")
    else:
        layout = "contig" if shape[2] > 1 else None
        tifffile.imwrite(file, pixels, photometric="minisblack", planarconfig=layout)
    return file.getvalue()
