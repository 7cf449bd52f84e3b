"""HOG, the filter bank and textons, against independent references."""

import dataclasses

import numpy as np
import pytest
from scenes import blocks, photo, write_folder
from scipy import ndimage
from scipy.cluster.vq import vq
from segbench.preprocessing.feed import Feed
from segbench.preprocessing.options import FeedOptions, StepOptions
from segbench.preprocessing.steps import hog, textons, tone
from segbench.preprocessing.variants import Variant
from skimage import feature

IMAGE = photo(blocks(0, side=33))[:123, :171].astype(np.float32) / 255


@pytest.mark.parametrize(
    ("side", "bins", "first"), [(5, 6, 0), (20, 6, 24), (40, 12, 48)], ids=["5", "20", "40"]
)
@pytest.mark.parametrize("levels", [None, 4], ids=["noisy", "with ties"])
def test_hog_gives_each_pixel_the_nearest_of_scikit_images_blocks(side, bins, first, levels):
    grey = tone.grey(IMAGE)
    grey = np.floor(grey * levels) / levels if levels else grey
    expected = feature.hog(grey[..., 0], bins, (side, side), (2, 2), "L2", feature_vector=False)
    channels = Variant("hog")(grey)[..., first : first + 4 * bins]
    assert len(hog.CHANNELS) == 96
    for row, column in np.ndindex(expected.shape[:2]):
        top, left = (at * side + side // 2 for at in (row, column))
        around_its_centre = channels[top : top + side, left : left + side]
        assert np.abs(around_its_centre - expected[row, column].ravel()).max() < 1e-4


@pytest.mark.parametrize("image", [IMAGE, IMAGE[30:37, 20:40]], ids=["wide", "within one filter"])
def test_the_filter_bank_matches_scipy(image):
    lab = Variant("lab")(image).astype(float)
    lightness = lab[..., 0]
    expected = [
        *(ndimage.gaussian_filter(lab[..., band], s) for s in (1, 2, 4) for band in range(3)),
        *(0.5 + s**2 / 2 * ndimage.gaussian_laplace(lightness, s) for s in (1, 2, 4, 8)),
        *(
            0.5 + s * ndimage.gaussian_filter(lightness, s, order)
            for s in (2, 4)
            for order in ((0, 1), (1, 0))
        ),
    ]
    np.testing.assert_allclose(Variant("f17")(image), np.dstack(expected), atol=2e-6)


def test_each_pixel_takes_the_texton_nearest_to_its_patch():
    variant = Variant("textons", StepOptions(texton_count=7))
    variant.fit("textons", [IMAGE])
    padded = np.pad(IMAGE[:20, :30], ((1, 1), (1, 1), (0, 0)), mode="edge")
    patches = [
        padded[y : y + 3, x : x + 3].transpose(2, 0, 1).ravel() for y, x in np.ndindex(20, 30)
    ]
    nearest, _ = vq(np.array(patches), variant.state["textons"].reshape(7, 27))
    np.testing.assert_array_equal(variant(IMAGE[:20, :30]), np.eye(7)[nearest.reshape(20, 30)])


def test_the_vocabulary_finds_the_patches_that_there_are():
    flat = [np.full((9, 9, 1), level, np.float32) for level in (0.1, 0.5, 0.9)]
    centres = textons.fit_vocabulary(flat, 3)
    np.testing.assert_allclose(np.sort(centres.mean(axis=(1, 2, 3))), [0.1, 0.5, 0.9], atol=1e-4)
    assert np.isfinite(textons.fit_vocabulary(flat[:1], 30)).all()


@pytest.mark.parametrize("size", [(1, 1), (1, 50), (7, 2)])
def test_any_size_of_tile_has_features(size):
    variant = Variant("rgb_lab_f17_hog_textons")
    variant.fit("textons", [IMAGE])
    channels = variant(IMAGE[: size[0], : size[1]])
    assert channels.shape == (*size, 149)
    assert np.isfinite(channels).all()


def test_textons_are_fitted_on_train_alone_and_their_cost_is_recalled(root, load):
    write_folder(root, count=12)
    dataset = load(root)
    train, val = dataset.splits["train"], dataset.splits["val"]

    def fitted(variant="textons", **splits):
        own = dataclasses.replace(dataset, splits=dataset.splits | splits)
        feed = Feed(own, Variant(variant), FeedOptions(), seed=len(splits))
        return feed.prepare(), feed.variant.state.get("textons")

    seconds, vocabulary = fitted()
    by_content = sorted(train, key=lambda example: example.image.digest)
    np.testing.assert_array_equal(
        vocabulary, textons.fit_vocabulary(map(dataset.image, by_content), 30)
    )
    assert seconds == fitted()[0] > fitted("rgb")[0]
    np.testing.assert_array_equal(fitted(train=train[::-1], val=val[:1])[1], vocabulary)
    assert not np.array_equal(fitted(train=train[1:])[1], vocabulary)
