import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from segbench.preprocessing.steps.regions import connected
from segbench.preprocessing.steps.superpixels import paint_means, slic
from skimage import measure, segmentation


def pieces(regions):
    return measure.label(regions + 1, connectivity=1) - 1


def achievable_accuracy(regions, truth):
    counts = np.zeros((regions.max() + 1, truth.max() + 1))
    np.add.at(counts, (regions, truth), 1)
    return counts.max(axis=1).sum() / truth.size


@pytest.mark.parametrize("seed", range(40))
def test_regions_of_any_image_are_connected_numbered_and_painted_in_their_mean(seed):
    rng = np.random.default_rng(seed)
    shape = *rng.integers(1, 50, 2), rng.choice([1, 3, 5])
    image = ndimage.gaussian_filter(rng.random(shape, np.float32), (1, 1, 0))
    regions = slic(image, rng.choice([1, 7, 100, 5000]), rng.choice([0.1, 10]))
    np.testing.assert_array_equal(regions, pieces(regions))
    means = np.dstack([ndimage.mean(band, regions, regions) for band in np.moveaxis(image, 2, 0)])
    np.testing.assert_allclose(paint_means(image, regions), means, atol=1e-5)


@pytest.mark.parametrize("seed", range(20))
def test_pieces_are_scikit_images_and_small_ones_are_absorbed_whole(seed):
    rng = np.random.default_rng(seed)
    clusters = rng.integers(0, 3, rng.integers(4, 30, 2), np.int32)
    planes = rng.random((2, *clusters.shape), np.float32)
    np.testing.assert_array_equal(connected(clusters, planes, 0), pieces(clusters))
    merged = connected(clusters, planes, 9)
    assert np.bincount(merged.ravel()).min() >= 9
    assert achievable_accuracy(pieces(clusters), merged) == 1


def test_a_small_piece_joins_the_neighbour_of_its_colour():
    clusters = np.array([[0, 0, 0, 1, 2, 2, 2]], np.int32)
    planes = np.array([[[0, 0, 0, 8, 9, 9, 9]]], np.float32)
    assert connected(clusters, planes, 2).tolist() == [[0, 0, 0, 1, 1, 1, 1]]


def test_a_flat_image_gives_a_grid():
    regions = slic(np.full((40, 60, 3), 0.5, np.float32), 24, 10)
    assert regions.max() == 23
    assert np.ptp(np.bincount(regions.ravel())) < 60


@pytest.mark.real_data
def test_street_scenes_are_cut_no_worse_than_by_scikit_image(real_data):
    for path in sorted((real_data / "camvid/val").iterdir())[::25]:
        image = np.asarray(Image.open(path), np.float32) / 255
        truth = np.asarray(Image.open(real_data / "camvid/valannot" / path.name))
        ours, theirs = slic(image, 400, 10), segmentation.slic(image, 500, 10, start_label=0)
        assert ours.max() <= theirs.max()
        assert achievable_accuracy(ours, truth) > achievable_accuracy(theirs, truth)
