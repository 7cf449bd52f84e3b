"""Real data sets, against counts made with Pillow alone."""

import json
import re
import shutil
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from scenes import labels_of
from scipy.io import loadmat
from segbench.preprocessing.datasets import camvid, nyuv2
from segbench.preprocessing.datasets.download import pixel_checksum

import segbench

pytestmark = pytest.mark.real_data

AERIAL = {
    "building": "#3C1098",
    "land": "#8429F6",
    "road": "#6EC1E4",
    "vegetation": "#FEDD3A",
    "water": "#E2A929",
    "unlabelled": "#9B9B9B",
}


def count(paths, mode):
    counts = Counter()
    for path in paths:
        counts.update(
            {value: pixels for pixels, value in Image.open(path).convert(mode).getcolors()}
        )
    return counts


def count_aerial(folder):
    counts = count(folder.glob("*/masks/*.png"), "RGB")
    return {f"#{bytes(colour).hex().upper()}": pixels for colour, pixels in counts.items()}


def test_aerial_untouched(real_data):
    report = segbench.check(data=real_data / "aerial")
    assert report["pixels"] == count_aerial(real_data / "aerial")
    assert set(report["pixels"]) == set(AERIAL.values())
    assert [problem["kind"] for problem in report["problems"]] == ["class file"]


def test_aerial_with_a_corrected_class_file(real_data, root):
    shutil.copytree(real_data / "aerial", root)
    (root / "classes.json").write_text(json.dumps(AERIAL))
    counts = count_aerial(root)
    expected = {name: counts[colour] for name, colour in AERIAL.items() if name != "unlabelled"}
    assert segbench.check(data=root)["pixels"] == expected


def test_camvid(real_data):
    report = segbench.check(data=real_data / "camvid")
    counts = count((real_data / "camvid").glob("*annot/*.png"), "L")
    assert list(report["pixels"].values()) == [counts[label] for label in range(11)]
    assert (report["dataset"], report["images"]) == ("camvid", {"train": 367, "val": 101})
    remote = camvid.PUBLIC_COPY
    assert pixel_checksum(real_data / "camvid", remote.checked) == remote.checksum


def test_msrc(real_data):
    report = segbench.check(data=real_data / "msrc")
    page = (real_data / "msrc/ClickMe.html").read_text("latin-1")
    words = " ".join(re.sub(r"<[^>]*>|&nbsp;", " ", page).split())
    legend = {
        name: tuple(map(int, rgb))
        for name, *rgb in re.findall(r"([a-z]+) (\d+) (\d+) (\d+)", words)
    }
    counts = count((real_data / "msrc/GroundTruth").glob("*.bmp"), "RGB")
    scored = legend.keys() - {"void", "horse", "mountain"}
    assert len(scored) == 21
    assert report["pixels"] == {name: counts[legend[name]] for name in scored}
    assert report["images"] == {"train": 276, "val": 59, "test": 256}


def test_nyuv2_maps_40_classes_to_13(real_data, load):
    folder = real_data / "nyuv2"
    published = loadmat(folder / "class13Mapping.mat", simplify_cells=True)["classMapping13"]
    assert published["labels13"].tolist() == list(nyuv2.FROM_40_TO_13)
    names = loadmat(folder / "classMapping40.mat", simplify_cells=True)["className"]
    assert load(folder, classes="40").legend.names == [
        name.replace("fridg", "frig") for name in names
    ]
    found = labels_of(load(folder))
    assert len(found) == 4
    for name, labels in found.items():
        np.testing.assert_array_equal(
            labels + 1, Image.open(folder / f"labels13/new_nyu_class13_{name}.png")
        )
