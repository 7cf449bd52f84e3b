"""What an export tells those who run it without Python: its recipe, and test vectors."""

import inspect
from pathlib import Path
from typing import Any

import numpy as np

from ...preprocessing.rasters import decode
from ...preprocessing.text_files import write_json
from ...tracking.examples import example_image, suffix_of
from ..predictor import Predictor
from .pictures import write_png

FORMAT_VERSION = 1
TEST_VECTORS = "test_vectors"

_REDUCTIONS = {
    "bilinear": "Bilinear with half-pixel centres and no antialiasing: OpenCV's INTER_LINEAR.",
    "mean": "The mean of the covered area: OpenCV's INTER_AREA.",
    "gaussian": "A Gaussian blur of deviation (factor - 1) / 2, then OpenCV's INTER_LINEAR.",
    "median": "The median of each window, after sampling up to a whole factor.",
}


def describe(predictor: Predictor, folder: Path) -> None:
    manifest, intake = predictor.manifest, predictor.manifest.intake
    channels, exported = predictor.variant.channels(intake.bands), manifest.deployment.export_format
    sides = [1, intake.size.height, intake.size.width]
    tensors = {
        "layout": "NHWC, float32. Other heights and widths work once the input is reshaped.",
        "input": {"name": "channels", "shape": [*sides, len(channels)], "channels": channels},
        "output": {"name": "scores", "shape": [*sides, len(manifest.classes)]},
    }
    description = {
        "version": FORMAT_VERSION,
        "files": exported.files if exported else sorted(p.name for p in folder.glob("forest.*")),
        **(tensors if exported else {"channels": channels}),
        "classes": [each.model_dump() for each in manifest.classes],
        "before_the_model": _before(predictor),
        "after_the_model": _after(predictor),
        TEST_VECTORS: _write_vectors(predictor, folder / TEST_VECTORS),
    }
    write_json(folder / "description.json", description)


def _before(predictor: Predictor) -> list[dict[str, Any]]:
    intake = predictor.manifest.intake
    if intake.value_range:
        scale = "Map each band's low and high to 0 and 1, set NaN to 0, and clip to -1 and 4."
    else:
        scale = "Divide by 255."
    return [
        {
            "do": "Decode, turn upright by EXIF and drop alpha. Colour is in RGB order. Grey is "
            "repeated for a model of three bands, and colour becomes luma for a model of one.",
            "bands": intake.bands,
            "bands_to_pick_counted_from_1": intake.channels or None,
        },
        {
            "do": "Resize, keeping the file's number type. Swap width and height if one of image "
            "and size is portrait and the other landscape.",
            "method": _REDUCTIONS[intake.reduction],
            **intake.size._asdict(),
        },
        {"do": f"Convert to float32. {scale}", "low_and_high": intake.value_range},
        {
            "do": "Apply each step to that image, and stack their channels. The model does any "
            "further standardising itself.",
            "steps": [_step(predictor, name) for name in predictor.manifest.variant.split("_")],
        },
    ]


def _step(predictor: Predictor, name: str) -> dict[str, Any]:
    step = predictor.variant.steps[name]
    stages = (inspect.getdoc(each) or "" for each in (step.segment, step.derive) if each)
    fitted = {"fitted_array": f"{name} in steps.npz"} if step.fit else {}
    what = " ".join(" ".join(stages).split())
    arguments = predictor.variant.arguments(name)
    return {"name": name, "what": what, "arguments": arguments, **fitted, **step.origin}


def _after(predictor: Predictor) -> list[dict[str, Any]]:
    deployment = predictor.manifest.deployment
    optional = {
        "do": "Postprocess the scores. The export's score includes this, and the model's file "
        "does not.",
        **deployment.model_dump(exclude={"runtime"}),
    }
    return [
        *([optional] if deployment.postprocess_steps else []),
        {"do": "Resize the scores, which are logits, to the image's size as INTER_LINEAR does."},
        {"do": "Take each pixel's highest score. Its position in `classes` gives the id."},
    ]


def _write_vectors(predictor: Predictor, folder: Path) -> dict[str, str]:
    """From a made-up image, at a size that makes the resizing count."""
    intake = predictor.manifest.intake
    file = example_image(intake, intake.size.width * 4 // 3, intake.size.height * 4 // 3)
    pixels = predictor.pixels(decode(file))
    channels = predictor.variant(intake(pixels))
    folder.mkdir()
    (folder / (name := f"image{suffix_of(file)}")).write_bytes(file)
    np.save(folder / "channels.npy", channels[None])
    np.save(folder / "scores.npy", predictor.model.predict_scores(channels)[None])
    write_png(folder / "mask.png", predictor.segment(pixels, "never").ids)
    return {
        name: "A made-up image.",
        "channels.npy": "The model's input for it: a header of 128 bytes, then little-endian "
        "float32 in row order.",
        "scores.npy": "The model's output for that input. Int8 scores vary a little by processor.",
        "mask.png": "The class ids at the end.",
    }
