"""Small data sets for tests to read."""

import struct
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

COLOURS = np.array([(0, 0, 0), (20, 200, 40), (90, 30, 250), (240, 120, 10)], np.uint8)


def blocks(seed, classes=4, rows=4, columns=6, side=8):
    """Labels in squares, with every class present."""
    cells = np.random.default_rng(seed).permutation(np.arange(rows * columns) % classes)
    return cells.reshape(rows, columns).repeat(side, 0).repeat(side, 1)


def photo(labels, seed=0):
    """An image from which the labels can be learned."""
    palette = np.random.default_rng(1).integers(30, 220, (labels.max() + 1, 3))
    noise = np.random.default_rng(seed).integers(-20, 20, (*labels.shape, 3))
    return (palette[labels] + noise).astype(np.uint8)


def save(path, content, **options):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        content = Image.fromarray(
            content if content.dtype != np.int64 else content.astype(np.uint8)
        )
    if isinstance(content, Image.Image):
        content.save(path, **options)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def paletted(indices, colours):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(np.asarray(colours, np.uint8).tobytes())
    return image


def write_folder(
    root, count=6, mask=lambda labels, index: labels, classes=4, suffix="png", first=0
):
    """images/ beside masks/. Returns the labels by their images' names."""
    written = {}
    for index in range(first, first + count):
        written[f"images/{index}.png"] = labels = blocks(index, classes)
        save(root / "images" / f"{index}.png", photo(labels, index))
        save(root / "masks" / f"{index}.{suffix}", mask(labels, index))
    return written


def examples_of(dataset):
    return {each.sample.name: each for split in dataset.splits.values() for each in split}


def labels_of(dataset):
    return {name: dataset.full_size_labels(each) for name, each in examples_of(dataset).items()}


def splits_of(dataset):
    return {each.sample.name: split for split, own in dataset.splits.items() for each in own}


def png_of_size(width, height):
    """The start of a black PNG, without ever holding its pixels."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    return (
        b"\x89PNG\r\n\x1a\n"
        + header
        + chunk(b"IDAT", zlib.compress(bytes(width + 1)))
        + chunk(b"IEND", b"")
    )
