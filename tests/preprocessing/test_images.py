import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps
from scenes import blocks, examples_of, labels_of, photo, save, write_folder
from segbench.preprocessing.images import select_bands
from segbench.preprocessing.sources import File

LABELS = blocks(0)
PIXELS = photo(LABELS)


def read(path, channels=()):
    return select_bands(File(str(path)).read(), channels)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.png", "RGB", {}),
        ("a.png", "RGBA", {}),
        ("a.bmp", "RGB", {}),
        ("a.tif", "RGB", {"compression": "tiff_lzw"}),
        ("a.tif", "RGBA", {}),
        ("a.tif", "CMYK", {}),
        ("a.webp", "RGB", {"lossless": True}),
        ("a.jpg", "RGB", {"format": "PNG"}),
    ],
)
def test_lossless_files_give_the_same_pixels(name, mode, options):
    path = save(name, Image.fromarray(PIXELS).convert(mode), **options)
    np.testing.assert_array_equal(read(path), PIXELS)


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_jpeg_is_read_as_rgb(mode):
    path = save("a.jpg", Image.fromarray(PIXELS).convert(mode), quality=100, subsampling=0)
    assert np.abs(read(path).astype(int) - PIXELS).max() < 6


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "P"])
def test_grey_has_one_band_however_it_was_saved(mode):
    path = save("a.png", Image.fromarray(PIXELS[..., 0]).convert(mode))
    np.testing.assert_array_equal(read(path), PIXELS[..., :1])


def test_a_16_bit_colour_png_keeps_its_depth():
    deep = PIXELS.astype(np.uint16) * 13
    cv2.imwrite("a.png", deep[..., ::-1])
    np.testing.assert_array_equal(read("a.png"), deep)


@pytest.mark.parametrize("planar", ["contig", "separate"])
def test_a_tiffs_fourth_band_is_data(planar):
    bands = np.dstack([PIXELS, PIXELS[..., :1] // 2])
    stored = bands if planar == "contig" else bands.transpose(2, 0, 1)
    tifffile.imwrite("a.tif", stored, photometric="rgb", planarconfig=planar)
    np.testing.assert_array_equal(read("a.tif"), bands)
    np.testing.assert_array_equal(read("a.tif", (4, 1)), bands[..., [3, 0]])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_an_image_as_pillow_does(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = save("a.jpg", PIXELS, exif=exif)
    np.testing.assert_array_equal(read(path), ImageOps.exif_transpose(Image.open(path)))


@pytest.mark.parametrize("drawn_on", ["upright", "stored"])
def test_a_mask_follows_its_turned_image(root, load, drawn_on):
    write_folder(root)
    exif = Image.Exif()
    exif[0x0112] = 6
    save(root / "images/x.jpg", np.rot90(PIXELS), exif=exif)
    save(root / "masks/x.png", LABELS if drawn_on == "upright" else np.rot90(LABELS))
    np.testing.assert_array_equal(labels_of(load(root))["images/x.jpg"], LABELS)


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_deep_images_are_scaled_by_the_training_split_alone(root, load, dtype):
    for split, gain in (("train", 10), ("val", 20)):
        for index in range(2):
            save(root / split / f"masks/{index}.png", LABELS)
            (root / split / "images").mkdir(exist_ok=True)
            grey = photo(LABELS, index)[..., 0].astype(dtype) * gain
            tifffile.imwrite(root / split / f"images/{index}.tif", grey)
    dataset = load(root)
    train, val = (dataset.image(dataset.splits[split][0]) for split in ("train", "val"))
    assert (train.min(), train.max()) == pytest.approx((0, 1), abs=0.02)
    assert val.max() > 1.5


def test_portrait_and_grey_images_join_landscape_colour_ones(root, load):
    write_folder(root)
    save(root / "images/x.png", np.rot90(PIXELS)[..., 0].repeat(2, 0).repeat(2, 1))
    save(root / "masks/x.png", np.rot90(LABELS).repeat(2, 0).repeat(2, 1))
    dataset = load(root)
    odd = examples_of(dataset)["images/x.png"]
    assert dataset.image(odd).shape == (48, 32, 3)
    np.testing.assert_array_equal(dataset.labels(odd), np.rot90(LABELS))
    assert dataset.full_size_labels(odd).shape == (96, 64)
