"""The same labels, written in every layout and encoding, come back the same."""

import json
import unicodedata

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco
from scenes import (
    COLOURS,
    blocks,
    examples_of,
    labels_of,
    paletted,
    photo,
    save,
    splits_of,
    write_folder,
)

SPLITS = ("train", "train", "train", "val", "val", "test")
VOC = [(0, 0, 0), (128, 0, 0), (0, 128, 0), (128, 128, 0), *[(9, 9, 9)] * 251, (224, 224, 192)]

# Where image number {n} of split {s} and its mask lie.
LAYOUTS = {
    "beside": ("images/{n}.png", "masks/{n}.png"),
    "any case": ("Images/{n}.PNG", "Ground Truth/{n}.png"),
    "other words": ("img/{n}.bmp", "annotations/{n}.png"),
    "splits above": ("{s}/images/{n}.png", "{s}/labels/{n}.png"),
    "splits below": ("img_dir/{s}/{n}.png", "ann_dir/{s}/{n}.png"),
    "splits in names": ("{s}_images/{n}.png", "{s}_masks/{n}.png"),
    "unnamed image folders": ("{s}/{n}.png", "{s}annot/{n}.png"),
    "nested, with repeated names": ("Tile {n}/images/part.png", "Tile {n}/gt/part.png"),
    "subfolders": ("images/day {n}/a.png", "masks/day {n}/a.png"),
    "flat": ("все {n}.png", "все {n}_mask.png"),
    "flat, with a prefix": ("face mask set/{n}.png", "face mask set/gt_{n}.png"),
    "flat for each patient": ("p{n}/scan.tif", "p{n}/scan_seg.png"),
    "prefixes and suffixes": ("images/IMG_00{n}.png", "masks/label-{n}.png"),
    "unknown affixes": ("images/{n}_training.tif", "1st_manual/outline_{n}_v1.png"),
    "two extensions": ("images/{n}.bmp", "masks/{n}.bmp.png"),
    "accents from macOS": (unicodedata.normalize("NFD", "images/é{n}.png"), "masks/é{n}.png"),
    "voc": ("VOC2012/JPEGImages/{n}.png", "VOC2012/SegmentationClass/{n}.png"),
    "csv": ("a/{n}.png", "b/x{n}y{s}.png"),
}


def shuffled_palette(labels, rng):
    order = rng.permutation(len(COLOURS))
    return paletted(np.argsort(order)[labels], COLOURS[order])


def clear_background(labels, rng):
    return np.dstack([np.where(labels[..., None], COLOURS[labels], 255), (labels > 0) * 255])


# The number of classes, whether -1 can be written, and the mask.
ENCODINGS = {
    "ids": (4, False, lambda labels, rng: labels),
    "ids with gaps": (4, False, lambda labels, rng: np.array([0, 3, 7, 42])[labels]),
    "ids with 255": (4, True, lambda labels, rng: labels % 256),
    "grey levels": (4, False, lambda labels, rng: labels * 85),
    "0 and 255": (2, False, lambda labels, rng: labels * 255),
    "1-bit": (2, False, lambda labels, rng: Image.fromarray(labels > 0)),
    "16-bit": (4, False, lambda labels, rng: np.array([0, 255, 256, 40000], np.uint16)[labels]),
    "300 classes": (300, False, lambda labels, rng: labels.astype(np.uint16)),
    "grey as RGB": (4, True, lambda labels, rng: np.dstack([labels % 256] * 3)),
    "RGB": (4, False, lambda labels, rng: COLOURS[labels]),
    "RGBA": (4, False, lambda labels, rng: Image.fromarray(COLOURS[labels]).convert("RGBA")),
    "on a clear layer": (
        4,
        False,
        lambda labels, rng: (
            clear_background(labels, rng) if rng.random() < 0.9 else COLOURS[labels]
        ),
    ),
    "a palette for each file": (4, False, shuffled_palette),
    "palette or RGB": (
        4,
        False,
        lambda labels, rng: (
            shuffled_palette(labels, rng) if rng.random() < 0.5 else COLOURS[labels]
        ),
    ),
    "a padded palette with 255": (
        4,
        True,
        lambda labels, rng: paletted(labels % 256, [*COLOURS, *[(0, 0, 0)] * 252]),
    ),
    "a palette with white at 255": (
        4,
        True,
        lambda labels, rng: paletted(labels % 256, [*COLOURS, *[(255, 255, 255)] * 252]),
    ),
    "a palette that is too short": (
        4,
        False,
        lambda labels, rng: paletted(labels, [COLOURS[1], *[(0, 0, 0)] * 255]),
    ),
    "VOC's palette": (4, True, lambda labels, rng: paletted(labels % 256, VOC)),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_and_encoding_gives_the_same_arrays(root, inspect, layout, encoding):
    seed = list(LAYOUTS).index(layout) * len(ENCODINGS) + list(ENCODINGS).index(encoding)
    rng = np.random.default_rng(seed)
    classes, can_ignore, encode = ENCODINGS[encoding]
    truth, rows = {}, []
    for number, split in enumerate(SPLITS):
        labels = blocks(rng.integers(1 << 30), classes, rows=15, columns=20, side=4)
        image, mask = (path.format(n=number, s=split) for path in LAYOUTS[layout])
        pixels = photo(labels)
        labels[:2] = -1 if can_ignore else labels[:2]
        save(root / image, pixels)
        save(root / mask, encode(labels, rng))
        truth[image] = pixels, labels, split
        rows.append((image, mask, split))
    for clutter in (
        "images/._0.png",
        "__MACOSX/images/0.png",
        "masks/Thumbs.db",
        ".cache/masks/0.png",
    ):
        save(root / clutter, b"not an image")
    if layout == "csv":
        save(root / "pairs.csv", "image,mask,split\n" + "\n".join(map(",".join, rows)))
    if layout == "voc":
        save(root / "VOC2012/JPEGImages/boxes only.png", pixels)
        save(root / "VOC2012/SegmentationObject/0.png", labels * 0)
        for name in ("train", "val", "test"):
            numbers = "\n".join(str(n) for n, split in enumerate(SPLITS) if split == name)
            save(root / f"VOC2012/ImageSets/Segmentation/{name}.txt", numbers)
            save(root / f"VOC2012/ImageSets/Main/{name}.txt", "0")

    dataset, problems = inspect(root)

    assert problems == []
    assert examples_of(dataset).keys() == truth.keys()
    for name, example in examples_of(dataset).items():
        pixels, labels, split = truth[name]
        np.testing.assert_array_equal(np.rint(dataset.image(example) * 255), pixels)
        np.testing.assert_array_equal(dataset.labels(example), labels)
        if "{s}" in LAYOUTS[layout][1] or layout == "voc":
            assert splits_of(dataset)[name] == split


def rectangles(labels):
    """Each square of `blocks` that is not background, as its label and corners."""
    for (row, column), label in np.ndenumerate(labels[::8, ::8]):
        if label:
            yield int(label), 8 * column, 8 * row, 8 * column + 8, 8 * row + 8


def as_polygons(labels):
    return [(label, [[x, y, x2, y, x2, y2, x, y2]]) for label, x, y, x2, y2 in rectangles(labels)]


def as_compressed_runs(labels):
    runs = {label: coco.encode(np.asfortranarray(labels == label, np.uint8)) for label in (1, 2, 3)}
    return [(label, each | {"counts": each["counts"].decode()}) for label, each in runs.items()]


def as_plain_runs(labels):
    def runs(label):
        flat = np.concatenate([[0], (labels == label).ravel("F"), [2]])
        return np.diff(np.flatnonzero(np.diff(flat)), prepend=0).tolist()

    return [(label, {"size": list(labels.shape), "counts": runs(label)}) for label in (1, 2, 3)]


@pytest.mark.parametrize("shapes", [as_polygons, as_compressed_runs, as_plain_runs])
@pytest.mark.parametrize(
    "paths",
    [
        ("{s}/{n}.png", "{s}/_annotations.coco.json"),
        ("{s}2017/{n}.png", "annotations/instances_{s}2017.json"),
    ],
)
def test_coco_json(root, load, shapes, paths):
    truth = {}
    for offset, split in enumerate(("train", "val")):
        # The two files number their categories differently, and repeat their file names.
        categories = [{"id": at + 10 * offset, "name": name} for at, name in enumerate("-abc")]
        content = {"images": [], "annotations": [], "categories": categories}
        for number in range(2):
            name = paths[0].format(s=split, n=number)
            truth[name] = labels = blocks(len(truth))
            save(root / name, photo(labels))
            content["images"].append(
                {"id": number, "file_name": f"{number}.png", "width": 48, "height": 32}
            )
            content["annotations"] += [
                {"image_id": number, "category_id": label + 10 * offset, "segmentation": shape}
                for label, shape in shapes(labels)
            ]
        save(root / paths[1].format(s=split), json.dumps(content))
    dataset = load(root)
    assert dataset.legend.names == ["background", "a", "b", "c"]
    np.testing.assert_equal(labels_of(dataset), truth)
    assert [len(dataset.splits[split]) for split in ("train", "val")] == [2, 2]


@pytest.mark.parametrize("kind", ["rectangle", "polygon"])
def test_labelme_json(root, load, kind):
    truth = {}
    for number in range(3):
        truth[f"{number}.png"] = labels = blocks(number)
        save(root / f"{number}.png", photo(labels))
        shapes = []
        for label, x, y, x2, y2 in rectangles(labels):
            corners = [[x2 - 1, y2 - 1], [x, y2 - 1], [x, y], [x2 - 1, y]]
            points = corners if kind == "polygon" else corners[::2]
            shapes.append({"label": "-abc"[label], "points": points, "shape_type": kind})
        content = {
            "shapes": shapes,
            "imagePath": "..\\old\\name.png",
            "imageWidth": 48,
            "imageHeight": 32,
        }
        save(root / f"{number}.json", json.dumps(content))
    dataset = load(root)
    assert dataset.legend.names == ["background", "a", "b", "c"]
    np.testing.assert_equal(labels_of(dataset), truth)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace("/", "\\"),
        lambda text: "sep=;\n" + text.replace(",", ";"),
        lambda text: text.replace("image,mask,split,group", " Image Path , MASK ,Split,Group"),
        lambda text: "\n" + text.replace("\n", "\n,,,\n\n").replace("val", "Validation"),
        lambda text: text.replace(",", "\t"),
        lambda text: "Our masks;;;\nExported: today\n" + text.replace(",", ";"),
    ],
)
def test_a_csv_list_as_spreadsheets_save_it(root, load, spoil):
    truth = write_folder(root)
    rows = [f"images/{n}.png,masks/{n}.png,{split},g{n}" for n, split in enumerate(SPLITS)]
    dataset = load(save(root / "list.csv", spoil("\n".join(["image,mask,split,group", *rows]))))
    np.testing.assert_equal(labels_of(dataset), truth)
    assert splits_of(dataset) == dict(zip(truth, SPLITS, strict=True))
    assert examples_of(dataset)["images/2.png"].sample.group == "g2"


def test_orphans_are_reported_and_never_paired_with_each_other(root, inspect):
    truth = write_folder(root)
    save(root / "images/cat_7.png", photo(blocks(7)))
    save(root / "masks/dog_7.png", blocks(8))
    dataset, problems = inspect(root)
    assert labels_of(dataset).keys() == truth.keys()
    assert [(each.kind, each.file[-9:]) for each in problems] == [
        ("image without mask", "cat_7.png"),
        ("mask without image", "dog_7.png"),
    ]
