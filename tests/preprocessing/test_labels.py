import json

import cv2
import numpy as np
import pytest
from PIL import Image
from scenes import COLOURS, blocks, labels_of, paletted, photo, save, write_folder

NAMES = ["ground", "tree", "deep water", "roof"]
HEX = ["#000000", "#14C828", "#5A1EFA", "#F0780A"]
RGB = COLOURS.tolist()

BY_ID = {
    "classes.txt": "\r\n".join(NAMES) + "\r\n\r\n",
    "labels.txt": "\n".join(["__ignore__", *NAMES]),
    "class_names.txt": "\n".join(f"{at} {name}" for at, name in enumerate(NAMES)),
    "classes.json": json.dumps({name: at for at, name in enumerate(NAMES)}),
    "labels.json": "\ufeff" + json.dumps(dict(enumerate(NAMES))),
    "classes.yaml": "names:\n" + "".join(f"  {at}: {name}\n" for at, name in enumerate(NAMES)),
    "classes.csv": "\ufeffID;Name\r\n"
    + "\r\n\r\n".join(f"{at};{name}" for at, name in enumerate(NAMES)),
    "labels.csv": "Classes,\nDraft 2,\nid,name\n"
    + "\n".join(f"{at},{name}" for at, name in enumerate(NAMES)),
    "label_map.csv": "grey level,name\n" + "\n".join(f"{at},{NAMES[at]}" for at in range(4)),
    "_classes.csv": "Pixel Value, Class\n"
    + "\n".join(f"{at}, {name}" for at, name in enumerate(NAMES)),
}
BY_COLOUR = {
    "classes.json": json.dumps(
        {"classes": [{"title": n, "color": c} for n, c in zip(NAMES, HEX, strict=True)]}
    ),
    "labels.json": json.dumps(dict(zip(NAMES, RGB, strict=True))),
    "classes.yml": "".join(f"'{c}': {n}\n" for n, c in zip(NAMES, HEX, strict=True)),
    "class_dict.csv": "name,r,g,b\n"
    + "".join(f"{n},{r},{g},{b}\n" for n, (r, g, b) in zip(NAMES, RGB, strict=True)),
    "label_colors.txt": "".join(
        f"{r} {g} {b}\t{n}\n" for n, (r, g, b) in zip(NAMES, RGB, strict=True)
    ),
    "labelmap.txt": "# label:color_rgb:parts:actions\n"
    + "".join(f"{n}:{r},{g},{b}::\n" for n, (r, g, b) in zip(NAMES, RGB, strict=True)),
}
MASKS = {
    "ids": lambda labels, _: labels,
    "palette": lambda labels, _: paletted(labels, COLOURS),
    "colours": lambda labels, _: COLOURS[labels],
}


@pytest.mark.parametrize(
    ("masks", "name", "text"),
    [(masks, *file) for masks in ("ids", "palette") for file in BY_ID.items()]
    + [(masks, *file) for masks in ("colours", "palette") for file in BY_COLOUR.items()],
    ids=lambda value: value[:16],
)
def test_class_files_are_found_and_name_the_classes(root, inspect, masks, name, text):
    truth = write_folder(root, mask=MASKS[masks])
    save(root / name, text)
    dataset, problems = inspect(root)
    assert (dataset.legend.names, problems) == (NAMES, [])
    np.testing.assert_equal(labels_of(dataset), truth)


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("code,name\n1,tree\n0,ground", [(1, "tree"), (0, "ground")]),
        ("Grade 3\nGrade 4", [(0, "Grade 3"), (1, "Grade 4")]),
    ],
)
def test_a_number_in_a_class_file_means_what_its_author_meant(root, load, text, classes):
    write_folder(root, classes=2)
    save(root / "classes.csv", text)
    assert [(each.id, each.name) for each in load(root).legend.classes] == classes


def test_a_list_that_forgot_the_background_is_not_trusted_however_rare_the_last_class(
    root, inspect
):
    def rare(labels, index):
        labels = labels % 2
        labels[:4, :4] = 2 if index == 0 else 0
        return labels

    write_folder(root, count=12, mask=rare)
    save(root / "classes.txt", "cat\ndog")
    dataset, problems = inspect(root)
    assert (dataset.legend.names, problems[0].kind) == (["0", "1", "2"], "class file")


def test_a_found_file_that_contradicts_the_masks_is_reported_and_not_used(root, inspect):
    write_folder(root, mask=MASKS["colours"])
    save(root / "classes.json", json.dumps({"void": HEX[0], "tree": "#00FF00"}))
    dataset, [problem] = inspect(root)
    assert dataset.legend.names == HEX
    assert "classes.json does not list" in problem.message


@pytest.mark.parametrize("name", ["void", "Unlabeled", "unlabelled"])
def test_a_class_named_void_is_ignored_and_ids_are_kept(root, load, name):
    truth = write_folder(root)
    dataset = load(root, classes=str(save("mine.txt", "\n".join([name, *NAMES[1:]]))))
    assert [(each.id, each.name) for each in dataset.legend.classes] == list(enumerate(NAMES))[1:]
    np.testing.assert_equal(labels_of(dataset), {key: labels - 1 for key, labels in truth.items()})


@pytest.mark.parametrize("ignore", ["0", "ground"])
def test_class_0_is_a_class_until_the_user_says_otherwise(root, load, ignore):
    write_folder(root)
    save(root / "classes.txt", BY_ID["classes.txt"])
    assert load(root).legend.names == NAMES
    assert load(root, ignore=ignore).legend.names == NAMES[1:]


def test_255_is_decided_once_for_the_data_set(root, load):
    truth = write_folder(root, mask=lambda labels, index: labels if index else (labels > 0) * 255)
    np.testing.assert_array_equal(
        labels_of(load(root))["images/0.png"], -1 * (truth["images/0.png"] > 0)
    )


def test_two_names_fit_masks_of_0_and_255(root, load):
    truth = write_folder(root, classes=2, mask=lambda labels, _: labels * 255)
    save(root / "classes.txt", "wall\ncrack")
    dataset = load(root)
    assert [(each.name, each.id) for each in dataset.legend.classes] == [
        ("wall", 0),
        ("crack", 255),
    ]
    np.testing.assert_equal(labels_of(dataset), truth)


def test_thin_lines_and_rare_ids_stay_classes(root, load):
    def lines(labels, index):
        mask = np.zeros_like(labels)
        mask[5], mask[9], mask[20, index] = 1, 2, 3
        return mask

    write_folder(root, mask=lines)
    assert load(root).legend.names == ["0", "1", "2", "3"]


def disc(index, smooth):
    canvas = np.zeros((96, 128), np.uint8)
    return cv2.circle(
        canvas, (50 + 5 * index, 48), 30, 255, -1, cv2.LINE_AA if smooth else cv2.LINE_8
    )


@pytest.mark.parametrize("classes", [None, "binary"])
@pytest.mark.parametrize("colour", [None, (255, 0, 0)])
@pytest.mark.parametrize("blur", ["jpg", "antialiased"])
def test_blurred_binary_masks_have_one_reading(root, load, blur, colour, classes):
    for index in range(4):
        mask = disc(index, smooth=blur == "antialiased")
        painted = mask if colour is None else (mask[..., None] / 255 * colour).astype(np.uint8)
        save(root / f"images/{index}.png", photo(mask // 128, index))
        save(root / f"masks/{index}.{'jpg' if blur == 'jpg' else 'png'}", painted)
    dataset = load(root, classes=classes)
    assert dataset.legend.names == ["background", "foreground"]
    expected = disc(0, smooth=blur == "antialiased") > 127
    assert np.mean(labels_of(dataset)["images/0.png"] == expected) > 0.997


def test_a_class_file_settles_jpeg_colour_masks(root, load):
    def large(index):
        return blocks(index, side=32)[3:, 5:]

    for index in range(4):
        save(root / f"images/{index}.png", photo(large(index)))
        save(root / f"masks/{index}.jpg", COLOURS[large(index)], quality=90)
    save(root / "labels.json", BY_COLOUR["labels.json"])
    labels = labels_of(load(root))["images/0.png"]
    assert np.mean(labels == large(0)) > 0.9
    assert np.mean((labels != large(0)) & (labels >= 0)) < 0.002


def test_binary_makes_one_class_of_numbered_objects(root, load):
    truth = write_folder(root, mask=lambda labels, index: labels * (index + 1))
    found = labels_of(load(root, classes="binary"))
    np.testing.assert_equal(found, {name: labels > 0 for name, labels in truth.items()})


def test_a_float_tiff_of_whole_numbers_is_a_mask(root, load):
    truth = write_folder(
        root, mask=lambda labels, _: Image.fromarray(labels.astype(np.float32)), suffix="tif"
    )
    np.testing.assert_equal(labels_of(load(root)), truth)
