"""The loop that anyone would write around a Keras model.

    python benchmarks/peers/plain_loop.py MODEL IMAGES OUT

It takes the cheap way wherever there is one: no antialiasing, and labels resized, not scores.
"""

import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.transform import resize

import segbench


def main(address: str, images: Path, out: Path) -> None:
    predictor = segbench.load(address)
    model, (width, height) = predictor.model.model, predictor.manifest.intake.size
    out.mkdir()
    paths, started = sorted(images.iterdir()), time.perf_counter()
    for path in paths:
        image = Image.open(path).convert("RGB")
        reduced = resize(np.asarray(image), (height, width), anti_aliasing=False)
        labels = model.predict(reduced[None].astype(np.float32), verbose=0)[0].argmax(axis=-1)
        mask = Image.fromarray(predictor.ids[labels]).resize(image.size, Image.Resampling.NEAREST)
        mask.save(out / f"{path.stem}.png")
    print(f"at {len(paths) / (time.perf_counter() - started):.3g} a second")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
