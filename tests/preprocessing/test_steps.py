import cv2
import numpy as np
import pytest
from scenes import blocks, photo
from segbench.preprocessing.options import StepOptions
from segbench.preprocessing.steps import (
    STEPS,
    THESIS_VARIANTS,
    cielab,
    colour,
    lbp,
    superpixels,
    tone,
)
from segbench.preprocessing.steps.stacking import stack
from segbench.preprocessing.variants import Variant
from skimage import color, exposure, feature, filters, segmentation

from segbench import InputError

IMAGE = photo(blocks(0))[:31, :45].astype(np.float32) / 255


@pytest.mark.parametrize("method", ["default", "ror", "uniform", "nri_uniform"])
@pytest.mark.parametrize(
    ("points", "radius"), [(8, 1), (4, 1), (5, 1.5), (16, 2), (24, 3), (6, 0.4), (8, 30)]
)
@pytest.mark.parametrize("levels", [3, 256], ids=["with ties", "noisy"])
def test_lbp_gives_scikit_images_codes(method, points, radius, levels):
    grey = (
        np.random.default_rng(points).integers(levels, size=(23, 37)) * (255 // (levels - 1))
    ).astype(np.uint8)
    expected = feature.local_binary_pattern(grey, points, radius, method)
    np.testing.assert_array_equal(lbp.local_binary_pattern(grey, points, radius, method), expected)


def test_lbp_of_a_peak_is_zero_and_of_a_pit_is_full():
    grey = np.full((3, 3), 5, np.uint8)
    grey[1, 1] = 9
    assert lbp.local_binary_pattern(grey)[1, 1] == 0
    grey[1, 1] = 1
    assert lbp.local_binary_pattern(grey)[1, 1] == 255


def test_colour_spaces_match_scikit_image():
    np.testing.assert_allclose(colour.hsv(IMAGE), color.rgb2hsv(IMAGE), atol=1e-4)
    expected = (color.rgb2lab(IMAGE) + np.array([0, 128, 128])) / [100, 255, 255]
    np.testing.assert_allclose(colour.lab(IMAGE), expected, atol=4e-3)


def test_colour_spaces_keep_the_values_that_stored_models_learned():
    """Those are OpenCV's, also for greys, ties between bands, and values out of range."""
    rng = np.random.default_rng(0)
    levels = np.array([0, 1, 2, 127, 128, 254, 255], np.float32) / 255
    image = np.vstack([rng.uniform(-0.1, 1.1, (300, 333, 3)), rng.choice(levels, (20, 333, 3))])
    image = image.astype(np.float32)[:, ::-1]
    np.testing.assert_array_equal(cielab.to_lab(image), cv2.cvtColor(image, cv2.COLOR_RGB2Lab))
    expected = cv2.cvtColor(image.clip(0, 1), cv2.COLOR_RGB2HSV) / [360, 1, 1]
    np.testing.assert_allclose(colour.hsv(image), expected, atol=1e-6)


def test_lab_of_a_value_that_is_no_number_stays_in_its_tables():
    image = np.array([[[np.nan, -np.inf, np.nan], [np.inf] * 3]], np.float32)
    np.testing.assert_array_equal(cielab.to_lab(image), [[[0, 0, 0], [100, 0, 0]]])


def test_superpixels_are_painted_as_scikit_image_paints_them():
    regions = segmentation.slic(IMAGE, 20, 10, start_label=0)
    expected = color.label2rgb(regions, IMAGE, kind="avg", bg_label=-1)
    np.testing.assert_allclose(superpixels.paint_means(IMAGE, regions), expected, atol=1e-5)


def test_gamma_and_edges_match_scikit_image():
    np.testing.assert_allclose(tone.gamma(IMAGE, 0.5), exposure.adjust_gamma(IMAGE, 0.5), atol=1e-6)
    expected = filters.sobel(tone.grey(IMAGE)[..., 0])
    np.testing.assert_allclose(tone.edges(IMAGE)[..., 0], expected, atol=1e-5)


def test_clahe_spreads_a_dull_image_and_keeps_its_colours():
    dull = 0.45 + IMAGE / 10
    spread = tone.clahe(dull, limit=4, tile=16)
    assert tone.grey(spread).std() > 2 * tone.grey(dull).std()
    np.testing.assert_allclose(np.diff(spread), np.diff(dull), atol=1e-5)


@pytest.mark.parametrize("name", [*STEPS, *THESIS_VARIANTS, "hsv_lbp"])
@pytest.mark.parametrize("bands", [1, 3, 5])
def test_a_variant_gives_the_channels_that_it_names(name, bands):
    variant = Variant(name)
    if variant.needs_colour and bands != 3:
        bands = 3
    image = np.ascontiguousarray(np.dstack([IMAGE, IMAGE])[..., :bands])
    for step in variant.unfitted_steps:
        variant.fit(step, [image])
    channels = variant(image)
    assert channels.shape == (31, 45, len(variant.channels(bands)))
    assert channels.dtype == np.float32
    assert 0 <= channels.min() < channels.max() <= 1.001


def test_a_variant_stacks_its_steps_in_order_with_their_settings():
    stacked = Variant("hsv_lbp", StepOptions(lbp_points=12, lbp_radius=2, lbp_method="ror"))(IMAGE)
    np.testing.assert_array_equal(stacked[..., :3], colour.hsv(IMAGE))
    np.testing.assert_array_equal(stacked[..., 3:], lbp.lbp_channel(IMAGE, 12, 2, "ror"))


def test_narrow_wide_and_shared_channels_are_stacked_across_bands_of_rows():
    image, steps = np.tile(IMAGE, (3, 2, 1)), ("hog", "grey", "f17", "rgb")
    apart = np.dstack([Variant(step)(image) for step in steps])
    np.testing.assert_array_equal(Variant("_".join(steps))(image), apart)


def test_channels_of_different_sizes_are_refused():
    with pytest.raises(ValueError, match="different sizes"):
        stack([IMAGE[:, 1:], IMAGE])


def test_a_mistyped_step_gets_the_nearest_match():
    with pytest.raises(InputError, match="Did you mean 'superpixels'"):
        Variant("rgb_superpixel")
