"""Data that must be refused. Each function spoils a good folder, and returns the words that the
message must hold: the file, the cause and the fix. Some also return settings."""

import json

import cv2
import numpy as np
import tifffile
from scenes import COLOURS, blocks, photo, png_of_size, save, write_folder

CASES = {}


def case(**settings):
    return lambda spoil: CASES.setdefault(spoil.__name__, (spoil, settings))


def remove(root, pattern):
    for path in root.glob(pattern):
        path.unlink()


@case()
def no_images(root):
    remove(root, "*/*")
    return root.name, "no images", "images/"


@case()
def no_masks(root):
    remove(root, "masks/*")
    return "images/0.png", "no masks", "CSV"


@case()
def one_image(root):
    remove(root, "*/[1-9].png")
    return "two different images", "Add images"


@case()
def two_masks_for_an_image(root):
    save(root / "masks/0.bmp", blocks(9))
    return "masks/0.bmp", "more than one way", "CSV"


@case()
def two_folders_of_masks(root):
    for index in range(6):
        save(root / f"labels/{index}.png", blocks(9))
    return "labels/0.png", "masks/0.png", "more than one way"


@case()
def size_mismatch(root):
    save(root / "masks/2.png", blocks(2)[:20])
    return "masks/2.png", "48x20", "48x32", "Export"


@case()
def truncated_image(root):
    save(root / "images/2.png", (root / "images/2.png").read_bytes()[:900])
    return "images/2.png", "truncated", "again"


@case()
def truncated_jpeg(root):
    (root / "images/2.png").unlink()
    path = save(root / "images/2.jpg", photo(blocks(2)), quality=100)
    save(path, path.read_bytes()[:1200])
    return "images/2.jpg", "truncated", "again"


@case()
def empty_file(root):
    save(root / "masks/2.png", b"")
    return "masks/2.png", "not a PNG", "again"


@case()
def too_many_pixels(root):
    save(root / "images/2.png", png_of_size(60_000, 60_000))
    return "images/2.png", "200,000,000", "tiles"


@case()
def too_many_classes(root):
    for index in range(6):
        save(root / f"images/{index}.png", photo(blocks(index, side=12)))
        save(root / f"masks/{index}.png", np.arange(48 * 72, dtype=np.uint16).reshape(48, 72) * 2)
    return "masks/0.png", "limit of 2,000", "classes=binary"


@case()
def jpeg_colours(root):
    remove(root, "masks/*")
    write_folder(root, mask=lambda labels, _: COLOURS[labels], suffix="jpg")
    return ".jpg", "lossy compression", "classes=FILE"


@case(classes="names.txt")
def jpeg_ids(root):
    remove(root, "masks/*")
    write_folder(root, suffix="jpg")
    save(root / "names.txt", "a\nb\nc\nd")
    return ".jpg", "lossy compression", "PNG"


@case()
def antialiased_colours(root):
    write_folder(root, mask=lambda labels, _: cv2.blur(COLOURS[labels], (2, 2)))
    return "masks/", "antialiased", "classes=FILE"


@case()
def instances_numbered_in_each_file(root):
    write_folder(root, mask=lambda labels, index: blocks(index, classes=4 + 3 * index))
    return "masks/5.png", "number objects", "classes=binary"


@case()
def instances_numbered_across_files(root):
    write_folder(root, mask=lambda labels, index: (labels > 0) * (blocks(index, 9) + 1 + 9 * index))
    return "masks/", "number objects", "classes=binary"


@case()
def instances_as_in_cityscapes(root):
    ids = np.array([7, 24000, 24001, 24002, 26000, 26001, 26002], np.uint16)
    write_folder(root, classes=7, mask=lambda labels, _: ids[labels])
    return "masks/", "number objects", "classes=binary"


@case()
def ones_in_some_files_and_255_in_others(root):
    write_folder(root, classes=2, mask=lambda labels, index: labels * (255 if index else 1))
    return "masks/0.png", "masks/1.png", "classes=binary"


@case()
def ids_among_colours(root):
    write_folder(root, mask=lambda labels, index: COLOURS[labels] if index else labels)
    return "masks/0.png", "holds class ids", "one way"


@case()
def probabilities(root):
    (root / "masks/1.png").unlink()
    tifffile.imwrite(root / "masks/1.tif", (blocks(1) / 4).astype(np.float32))
    return "masks/1.tif", "fractions", "Threshold"


@case()
def one_class(root):
    write_folder(root, mask=lambda labels, _: labels * 0)
    return "masks/0.png", "two classes", "Check the export"


@case(classes="names.txt")
def a_named_file_that_contradicts_the_masks(root):
    save(root / "names.txt", "a\nb\nc")
    return "names.txt", "does not list 3", "void"


@case(classes="names.csv")
def a_class_table_with_a_title_and_no_header(root):
    save(root / "names.csv", "Our classes\n0,a\n1,b\n2,c\n3,d")
    return "names.csv", "'Our classes' is unlike", "a name, and a value"


@case()
def a_folder_that_is_in_no_split(root):
    write_folder(root / "train", first=10)
    return "images/0.png", "in no split", "train, val or test"


@case()
def a_damaged_labelme_file(root):
    remove(root, "masks/*")
    save(root / "images/0.json", json.dumps({"shapes": [3], "imagePath": "0.png"}))
    return "images/0.json", "not complete", "Export it again"


@case(classes="names.yaml")
def a_colour_that_yaml_reads_as_a_comment(root):
    save(root / "names.yaml", "road: #6EC1E4\n")
    return "names.yaml", "not a class file", '"#6EC1E4"'


@case(classes="names.txt")
def a_class_file_that_is_not_utf8(root):
    save(root / "names.txt", "a\nb\nforêt\nd".encode("cp1252"))
    return "names.txt", "not UTF-8", "Save it again"


@case()
def a_stack_of_pages(root):
    (root / "images/1.png").unlink()
    tifffile.imwrite(root / "images/1.tif", np.stack([photo(blocks(1))[..., 0]] * 5))
    return "images/1.tif", "stack of 5", "channels="


@case(channels="4")
def a_band_that_is_not_there(root):
    return "images/0.png", "3 band(s)", "band 4"


@case()
def mixed_bands(root):
    (root / "images/1.png").unlink()
    tifffile.imwrite(
        root / "images/1.tif", np.dstack([photo(blocks(1))] * 2), planarconfig="contig"
    )
    return "images/1.tif", "6 band(s)", "channels="


@case()
def mixed_depths(root):
    save(root / "images/1.png", photo(blocks(1))[..., 0].astype(np.uint16) * 200)
    return "images/1.png", "uint16", "one depth"


@case()
def a_list_with_a_missing_file(root):
    rows = [f"images/{at}.png,masks/{at}.png" for at in range(7)]
    save(root / "list.csv", "\n".join(["image,mask", *rows]))
    return "images/6.png", "cannot be read"


@case()
def a_list_with_an_unknown_split(root):
    rows = [f"images/{at}.png,masks/{at}.png,{'train' if at else 'spare'}" for at in range(6)]
    save(root / "list.csv", "\n".join(["image,mask,split", *rows]))
    return "list.csv", "'spare'", "train, val or test"


@case()
def coco_with_boxes_only(root):
    remove(root, "masks/*")
    content = {
        "images": [{"id": 0, "file_name": "0.png", "width": 48, "height": 32}],
        "annotations": [
            {"image_id": 0, "category_id": 1, "bbox": [0, 0, 5, 5], "segmentation": []}
        ],
        "categories": [{"id": 1, "name": "a"}],
    }
    save(root / "coco.json", json.dumps(content))
    return "coco.json", "boxes", "segmentations"


@case(group="patient\\d+")
def a_group_that_matches_nothing(root):
    return "images/0.png", "matches nothing", "regular expression"
