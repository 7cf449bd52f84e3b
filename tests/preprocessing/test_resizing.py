import numpy as np
import pytest
from segbench.preprocessing.options import Size
from segbench.preprocessing.resizing import default_size, oriented, reduce_image, resize_labels
from skimage import measure, transform


@pytest.mark.parametrize("bands", [1, 3, 7])
def test_reductions_match_scikit_image(bands):
    image = np.random.default_rng(0).random((48, 64, bands), np.float32)
    expected = {
        "bilinear": transform.resize(image, (12, 16), order=1, anti_aliasing=False),
        "mean": transform.downscale_local_mean(image, (4, 4, 1)),
        "gaussian": transform.resize(image, (12, 16), order=1, anti_aliasing=True),
        "median": measure.block_reduce(image, (4, 4, 1), np.median),
    }
    for reduction, reference in expected.items():
        np.testing.assert_allclose(
            reduce_image(image, Size(16, 12), reduction), reference, atol=1e-4
        )


@pytest.mark.parametrize("reduction", ["bilinear", "mean", "gaussian", "median"])
@pytest.mark.parametrize("size", [Size(13, 9), Size(70, 50)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_any_factor_keeps_the_type_and_a_flat_value(reduction, size, dtype):
    reduced = reduce_image(np.full((37, 53, 1), 77, dtype), size, reduction)
    assert (reduced.shape, reduced.dtype) == ((size.height, size.width, 1), dtype)
    assert (reduced == 77).all()


@pytest.mark.parametrize("seed", range(10))
def test_labels_are_never_interpolated(seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice([0, 7, 300], rng.integers(8, 60, 2)).astype(np.int32)
    assert set(resize_labels(labels, Size(*rng.integers(8, 60, 2).tolist())).ravel()) <= {0, 7, 300}


def test_the_default_size_follows_the_data():
    assert default_size([Size(2048, 1024)]) == Size(512, 256)
    assert default_size([Size(480, 360)]) == Size(480, 360)
    assert default_size([Size(320, 213), Size(213, 320), Size(320, 213)]) == Size(320, 213)
    assert oriented(Size(320, 213), Size(600, 900)) == Size(213, 320)
