from dataclasses import replace

import cv2
import numpy as np
import pytest
from commands import FOREST
from scenes import blocks, photo, save
from segbench.pipelines.inference.framing import is_framed, usual_framing
from segbench.preprocessing.options import Size

import segbench


def street(seed):
    """Labels and image: a bright sky, and below it a road with one car."""
    rng = np.random.default_rng(seed)
    labels = np.zeros((32, 48), np.uint8)
    labels[rng.integers(10, 20) :] = 1
    left = rng.integers(36)
    labels[22:30, left : left + 12] = 2
    colours = np.array([(220, 220, 235), (60, 60, 60), (150, 30, 30)])
    return labels, (colours[labels] + rng.integers(-20, 20, (32, 48, 3))).astype(np.uint8)


def mosaic(images, columns):
    rows = range(0, len(images), columns)
    return np.vstack([np.hstack(images[start : start + columns]) for start in rows])


@pytest.mark.slow
def test_a_sharper_frame_is_shrunk_whole_and_a_mosaic_is_tiled(root):
    for seed in range(16):
        for folder, content in zip(("masks", "images"), street(seed), strict=True):
            save(root / folder / f"{seed}.png", content)
    model = segbench.load(segbench.run(data=root, trials=0, **FOREST).model_uri[0])
    sharper = cv2.resize(street(99)[1], (384, 216))
    assert np.array_equal(model(sharper), model(sharper, "never"))
    assert not np.array_equal(model(sharper), model(sharper, "always"))
    frames = [street(seed)[1] for seed in range(25)]
    assert model.is_tiled(mosaic(frames, 5))
    assert model.is_tiled(mosaic(frames[:5], 5))
    unknown = replace(model, manifest=model.manifest.model_copy(update={"framing": ()}))
    assert unknown.is_tiled(sharper)


def test_unrelated_images_or_too_few_share_no_framing():
    assert usual_framing(photo(blocks(seed)) for seed in range(10)) == ()
    assert usual_framing(np.ones((4, 4, 1)) for _ in range(10)) == ()
    assert usual_framing(street(seed)[1] for seed in range(9)) == ()


@pytest.mark.real_data
def test_street_frames_are_told_from_their_mosaics_and_maps_have_no_framing(real_data):
    def read(pattern, step=1):
        return [
            cv2.imread(path)[::2, ::2, ::-1] for path in sorted(real_data.glob(pattern))[::step]
        ]

    train, size = read("camvid/train/*", 8), Size(480, 360)
    framing, rng = usual_framing(train), np.random.default_rng(0)
    assert all(is_framed(frame, framing, size) for frame in read("camvid/val/*", 5))
    for side in (3, 4, 8):
        frames = [train[at] for at in rng.integers(len(train), size=side * side)]
        assert not is_framed(mosaic(frames, side), framing, size)
    assert usual_framing(read("aerial/*/images/*")) == ()
