import numpy as np
import pytest
from PIL import ImageEnhance
from PIL.Image import fromarray
from scenes import COLOURS, blocks, photo, save, write_folder
from segbench.preprocessing.augmentation import disturb
from segbench.preprocessing.feed import Feed
from segbench.preprocessing.options import FeedOptions
from segbench.preprocessing.variants import Variant

EVERYTHING = {
    "crop": 24,
    "turns": True,
    "scale": 2,
    "jitter": 0.3,
    "noise": 0.02,
    "rare_crops": 0.5,
}


@pytest.fixture
def feed(root, load):
    write_folder(root, count=12)
    dataset = load(root)
    return lambda variant="rgb", seed=0, **options: Feed(
        dataset, Variant(variant), FeedOptions(**options), seed
    )


def test_a_batch_depends_on_the_seed_and_the_step_alone(feed):
    batches = feed("rgb_superpixels", **EVERYTHING).batches()
    in_order = [next(batches) for _ in range(6)]
    np.testing.assert_equal(feed("rgb_superpixels", **EVERYTHING).batch(5), in_order[5])
    assert not np.array_equal(feed("rgb_superpixels", 1, **EVERYTHING).batch(5)[0], in_order[5][0])


def test_every_variant_is_shown_the_same_crops(feed):
    plain, with_lbp = feed(**EVERYTHING).batch(3), feed("rgb_lbp", **EVERYTHING).batch(3)
    np.testing.assert_equal(plain, (with_lbp[0][..., :3], with_lbp[1]))


def test_channels_are_derived_after_augmentation(feed):
    augmented = feed("rgb_hsv_lbp_hog_f17_textons", **EVERYTHING | {"scale": 1})
    augmented.prepare()
    derived = Variant("hsv_lbp_hog_f17_textons", state=augmented.variant.state)
    for crop in augmented.batch(0)[0]:
        np.testing.assert_array_equal(crop[..., 3:], derived(crop[..., :3].copy()))


@pytest.mark.parametrize("crop", [0, 20, 40])
def test_labels_stay_on_their_pixels(root, load, crop):
    for index in range(6):
        labels = np.rot90(blocks(index), index % 2)
        save(root / f"images/{index}.png", COLOURS[labels])
        save(root / f"masks/{index}.png", labels)
    feed = Feed(load(root), Variant("rgb"), FeedOptions(crop=crop, turns=True, scale=1.7), 0)
    for step in range(20):
        image, labels = feed.batch(step)
        is_pure = (np.rint(image * 255)[..., None, :] == COLOURS).all(axis=-1)
        checked = is_pure.any(axis=-1) & (labels >= 0)
        assert checked.mean() > 0.15
        np.testing.assert_array_equal(is_pure.argmax(axis=-1)[checked], labels[checked])


def test_an_epoch_of_whole_images_shows_each_once(feed):
    whole = feed(crop=0, flip=False, batch_size=2, rare_crops=0)
    seen = {
        image.tobytes() for step in range(whole.steps_per_epoch) for image in whole.batch(step)[0]
    }
    assert (whole.steps_per_epoch, len(seen)) == (4, 8)


def test_rare_crops_find_a_rare_class(root, load):
    def one_spot(labels, index):
        labels = labels % 2
        labels[16:20, 8:12] = 2 if index < 3 else 0
        return labels

    write_folder(root, count=12, mask=one_spot)

    def share(rare_crops):
        options = FeedOptions(crop=8, batch_size=200, rare_crops=rare_crops)
        return (
            (Feed(load(root), Variant("rgb"), options, 0).batch(0)[1] == 2).any(axis=(1, 2)).mean()
        )

    assert share(0) < 0.1 < 0.7 < share(1)


def test_jitter_is_pillows_brightness_contrast_and_saturation():
    pixels = photo(blocks(0)) // 2 + 40
    expected = fromarray(pixels)
    factors = 1 + 0.3 * np.random.default_rng(5).uniform(-1, 1, 3)
    for change, factor in zip(
        (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color), factors, strict=True
    ):
        expected = change(expected).enhance(factor)
    jittered = disturb(pixels / np.float32(255), FeedOptions(jitter=0.3), np.random.default_rng(5))
    assert jittered.dtype == np.float32
    np.testing.assert_allclose(jittered * 255, expected, atol=3)


def test_final_scores_meet_the_labels_at_their_own_size(root, load):
    write_folder(root)
    dataset = load(root, size="24x16")

    def truth(final, **options):
        feed = Feed(dataset, Variant("rgb"), FeedOptions(**options), 0)
        return next(feed.scored(dataset.splits["val"], final))[2]

    assert truth(final=True).shape == (32, 48)
    assert truth(final=False).shape == truth(True, score_size="working").shape == (16, 24)
    np.testing.assert_array_equal(truth(True, score_crop=10), truth(False)[3:13, 7:17])


def test_whole_images_come_once_and_then_mirrored_before_their_channels_are_derived(feed):
    images = [(number, *load()) for number, load in feed("rgb_lbp").train_images()]
    assert [number for number, *_ in images] == [*range(8)] * 2
    assert len({channels.tobytes() for _, channels, _ in images}) == 16
    for (_, channels, labels), (_, mirrored, mirrored_labels) in zip(
        images[:8], images[8:], strict=True
    ):
        np.testing.assert_array_equal(mirrored_labels, labels[:, ::-1])
        np.testing.assert_array_equal(mirrored, Variant("rgb_lbp")(channels[:, ::-1, :3].copy()))
    assert len(list(feed(flip=False).train_images())) == 8


def test_the_first_whole_images_hold_every_class(root, load):
    write_folder(root, count=30, mask=lambda labels, index: labels % (3 if index < 4 else 2))
    dataset = load(root)
    for seed in range(5):
        images = Feed(dataset, Variant("rgb"), FeedOptions(), seed).train_images()
        assert any(2 in next(images)[1]()[1] for _ in range(2))
