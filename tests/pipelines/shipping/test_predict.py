import json
import re
import subprocess
import sys
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import cv2
import numpy as np
import pytest
from commands import CHECKOUT, call, rows_of
from exports import IDS, NAMES, TINTS, scene, write_export
from PIL import Image
from scenes import png_of_size, save
from skimage import measure

import segbench


@pytest.fixture
def model():
    return write_export("model")


def read(path):
    return np.asarray(Image.open(path))


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in Path(folder).rglob("*.*")}


def test_masks_have_the_datas_ids_the_images_size_and_its_folders(model, root):
    labels, image = scene(0)
    save(root / "a/b/landscape.png", image)
    save(root / "portrait.bmp", image.swapaxes(0, 1))
    save(root / "twice.v2.tif", image.repeat(2, 0).repeat(2, 1))
    save(root / "notes.txt", "not an image")
    written = segbench.predict(model, root, "out")
    assert files_in("out") == {"a/b/landscape.png", "portrait.png", "twice.v2.png"}
    np.testing.assert_array_equal(read(written[0]), IDS[labels])
    np.testing.assert_array_equal(read("out/portrait.png"), IDS[labels].T)
    assert np.mean(read("out/twice.v2.png") == IDS[labels].repeat(2, 0).repeat(2, 1)) > 0.99


def test_ids_past_255_get_16_bits():
    labels, image = scene(0)
    ids = np.array([1, 300, 65535])
    (mask,) = segbench.predict(write_export("model", ids=ids), save("a.png", image), "out")
    np.testing.assert_array_equal(read(mask), ids[labels])


def test_a_photograph_is_turned_upright(model):
    labels, image = scene(0)
    exif = Image.Exif()
    exif[274] = 6
    (mask,) = segbench.predict(model, save("a.png", image, exif=exif), "out")
    np.testing.assert_array_equal(read(mask), np.rot90(IDS[labels], -1))


def test_no_two_inputs_write_one_file(model):
    names = "a.bmp", "a.png", "A.tif", "a.bmp.png", "b.png", "b.colour.png", "c.bmp", "c.png/d.png"
    for seed, name in enumerate(names):
        save(f"in/{name}", scene(seed)[1])
    written = segbench.predict(model, "in", "out", also="colour")
    assert len({name.casefold() for name in files_in("out") - {"c.png"}}) == 2 * len(names)
    for name, mask in zip(sorted(names), written, strict=True):
        np.testing.assert_array_equal(read(mask), IDS[scene(names.index(name))[0]])


@pytest.mark.parametrize("given", ["in", "in/a.png", "other/a.bmp"])
def test_nothing_of_the_users_is_overwritten(model, given):
    mine = save("in/a.png", scene(0)[1]).read_bytes()
    save("other/a.bmp", scene(1)[1])
    Path("link").symlink_to("in")
    with pytest.raises(segbench.InputError, match=r"would overwrite link.a\.png"):
        segbench.predict(model, given, "link")
    assert Path("in/a.png").read_bytes() == mine


def test_a_second_run_replaces_its_own_masks_and_takes_none_for_an_input(model):
    for seed in range(2):
        save("in/a.bmp", scene(seed)[1])
        segbench.predict(model, "in", "in/masks", also="areas")
    assert files_in("in") == {"a.bmp", "masks/a.png", "masks/areas.csv", "masks/objects.csv"}
    np.testing.assert_array_equal(read("in/masks/a.png"), IDS[scene(1)[0]])
    save("in/masks/areas.csv", "my own table")
    with pytest.raises(segbench.InputError, match=r"areas\.csv"):
        segbench.predict(model, "in", "in/masks", also="areas")


def test_bad_files_are_named_and_the_rest_go_on(model):
    whole = save("in/good.png", scene(0)[1]).read_bytes()
    bad = {
        "cut.png": (whole[:60], "damaged"),
        "empty.jpg": (b"", "is not a PNG"),
        "huge.png": (png_of_size(20_000, 20_000), "past the limit"),
        "deep.png": (np.zeros((32, 48), np.uint16), "takes 8-bit"),
        "text.mp4": ("words", "is not a video"),
    }
    for name, (content, _) in bad.items():
        save(f"in/{name}", content)
    done = call("segbench", "predict", model, "in", "--out", "out")
    assert (done.returncode, files_in("out")) == (1, {"good.png"})
    assert "5 of 6 files" in done.stderr
    assert "Traceback" not in done.stderr
    for name, (_, cause) in bad.items():
        assert re.search(f"{name} .*{cause}", done.stdout)


def test_extras_show_and_measure_the_mask(model):
    labels, image = scene(3)
    image = image // 2
    segbench.predict(model, save("=a.png", image), "out", also="colour,overlay,confidence,areas")
    np.testing.assert_array_equal(read("out/=a.colour.png"), TINTS[labels])
    np.testing.assert_allclose(read("out/=a.overlay.png"), image / 2 + TINTS[labels] / 2, atol=1)
    odds = np.exp(image / 255 @ TINTS.T / 32)
    expected = 255 * odds.max(axis=2) / odds.sum(axis=2)
    np.testing.assert_allclose(read("out/=a.confidence.png"), expected, atol=0.51)

    areas, objects = rows_of("out/areas.csv"), rows_of("out/objects.csv")
    assert [(row["image"], row["class"]) for row in areas] == [
        ("'=a.png", name) for name in ("'=1+1", *NAMES[1:])
    ]
    for label, row in enumerate(areas):
        regions = measure.regionprops(measure.label(labels == label))
        assert (float(row["share"]), int(row["objects"])) == (
            np.mean(labels == label),
            len(regions),
        )
        found = [
            [float(each[column]) for column in ("top", "left", "pixels", "y", "x")]
            for each in objects
            if each["id"] == row["id"]
        ]
        wanted = [[*each.bbox[:2], each.area, *each.centroid] for each in regions]
        np.testing.assert_allclose(sorted(found), sorted(wanted), atol=0.01)


def write_video(path, frames):
    writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"FFV1"), 12, (48, 32))
    for seed in range(frames):
        writer.write(scene(seed)[1][..., ::-1].copy())
    writer.release()
    return Path(path)


def test_a_video_gets_a_mask_for_each_frame_and_an_overlay_video(model):
    for frames in (25, 20):
        (folder,) = segbench.predict(model, write_video("clip.avi", frames), "out", also="overlay")
    assert len(files_in(folder)) == 21
    for frame in range(20):
        np.testing.assert_array_equal(read(folder / f"{frame:06d}.png"), IDS[scene(frame)[0]])
    overlay = cv2.VideoCapture(str(folder / "segbench-overlay.mp4"))
    assert (overlay.get(cv2.CAP_PROP_FRAME_COUNT), overlay.get(cv2.CAP_PROP_FPS)) == (20, 12)


def test_a_truncated_video_is_reported(model):
    whole = write_video("clip.avi", 60).read_bytes()
    with pytest.raises(segbench.InputError, match=r"cut\.avi is truncated .* of 60 frames"):
        segbench.predict(model, save("cut.avi", whole[: len(whole) * 2 // 3]), "out")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: save("model/model.onnx", "junk"), "cannot be loaded"),
        (lambda: save("model/segbench.json", "{"), "is damaged"),
        (lambda: save("model/segbench.json", '{"version": 99}'), "format 99. Upgrade"),
        (lambda: Path("model/segbench.json").unlink(), "not a segbench predictor"),
    ],
)
def test_a_damaged_model_is_refused(model, damage, message):
    damage()
    with pytest.raises(segbench.InputError, match=message):
        segbench.predict(model, save("a.png", scene(0)[1]), "out")
    assert not Path("out").exists()


def test_an_address_without_a_store_makes_none():
    with pytest.raises(segbench.InputError, match="MLFLOW_TRACKING_URI"):
        segbench.load("models:/m-1")
    assert not list(Path().iterdir())


def test_a_missing_runtime_gets_its_install_command(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(segbench.InputError, match=re.escape(f"{CHECKOUT}[onnx]")):
        segbench.load(model)


SMALL_INSTALLATION = """
import runpy, sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))
runpy.run_module("segbench", run_name="__main__")
"""


def modules_beyond(requirements):
    """What this environment has, and one made from these requirements would not."""

    def name_of(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")

    installed, pending = {"segbench"}, list(requirements)
    while pending:
        if (name := name_of(pending.pop())) not in installed:
            installed.add(name)
            pending += [each for each in requires(name) or () if ";" not in each]
    owners = packages_distributions().items()
    absent = {module for module, own in owners if installed.isdisjoint(map(name_of, own))}
    return absent - sys.stdlib_module_names


def test_an_export_predicts_and_is_timed_with_only_its_own_requirements(model):
    absent = modules_beyond((model / "requirements.txt").read_text().split())
    assert {"tensorflow", "mlflow", "optuna", "pandas", "matplotlib"} <= set(absent)
    save("in/a.png", scene(0)[1])
    save(model / "export.json", json.dumps({"source_miou": 0.75, "miou": 0.5}))
    for words in (
        ["predict", model, "in", "--also", "areas", "--postprocess", "superpixels+despeckle"],
        ["time", model, "--seconds", "0.1", "--threads", "1", "--out", "timings.json"],
    ):
        subprocess.run(
            [sys.executable, "-c", SMALL_INSTALLATION, " ".join(absent), *words], check=True
        )
    assert np.mean(read("predictions/a.png") == IDS[scene(0)[0]]) > 0.95
    timings = json.loads(Path("timings.json").read_text())
    (row,) = timings["models"]
    assert (timings["threads"], row["format"], row["miou_change"]) == (1, "onnx", -0.25)
    assert 0 < row["inference_ms"] < row["latency_ms"] <= row["p95_ms"]
    assert row["memory_mb"] > 20
    assert row["bytes"] == sum(
        (model / name).stat().st_size for name in ("model.onnx", "steps.npz")
    )
