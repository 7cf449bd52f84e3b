import json
from pathlib import Path

import numpy as np
import pytest
from exports import IDS, NAMES, TINTS, scene, write_export
from scenes import paletted, save
from sklearn import metrics

import segbench

SEEDS = range(3)


def truth_of(seed):
    """Not quite what the image shows, and with a strip that is ignored."""
    labels = np.roll(scene(seed)[0], 2, axis=1)
    labels[:3] = -1
    return labels


def write_data(root, encode, classes=None, folder="", seeds=SEEDS):
    for seed in seeds:
        save(root / folder / f"images/{seed}.png", scene(seed)[1])
        save(root / folder / f"masks/{seed}.png", encode(truth_of(seed)))
    if classes:
        save(root / "classes.json", json.dumps(classes))
    return root


def as_ids(*ids):
    return lambda labels: np.array([*ids, 255], np.uint8)[labels]


def reference(predict=lambda seed: scene(seed)[0], seeds=SEEDS):
    truth, predicted = (np.ravel([each(seed) for seed in seeds]) for each in (truth_of, predict))
    pair, classes = (truth[truth >= 0], predicted[truth >= 0]), {"labels": range(3)}
    return {
        "miou": pytest.approx(metrics.jaccard_score(*pair, average="macro", **classes)),
        "dice": pytest.approx(metrics.f1_score(*pair, average="macro", **classes)),
        "accuracy": pytest.approx(metrics.accuracy_score(*pair)),
    }


def means(scores):
    return {name: scores[name] for name in ("miou", "dice", "accuracy")}


ENCODINGS = {
    "bare ids": (as_ids(*IDS), None),
    "names with other ids": (as_ids(2, 0, 1), {"road_sign": 0, "SKY": 1, "=1+1": 2}),
    "colours with other names": (
        lambda labels: np.uint8([*TINTS, (9, 9, 99)])[labels],
        {
            "a": TINTS[0].tolist(),
            "b": TINTS[1].tolist(),
            "c": TINTS[2].tolist(),
            "void": [9, 9, 99],
        },
    ),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_model_is_scored_on_all_of_new_data(root, encoding):
    data = write_data(root, *ENCODINGS[encoding])
    scores = segbench.evaluate(write_export("model"), data=data, out="out")
    assert (scores["split"], scores["images"], means(scores)) == ("all", 3, reference())
    assert list(scores["classes"]) == list(NAMES)
    assert 0 < scores["boundary_iou"] < scores["miou"]
    assert json.loads(Path("out/metrics.json").read_text()) == scores


@pytest.mark.parametrize(
    ("ids", "classes", "stranger"),
    [((0, 3, 8), None, "8"), (IDS, {"=1+1": 0, "Road sign": 3, "water": 7}, "water")],
)
def test_a_class_that_the_model_lacks_is_refused_unless_ignored(root, ids, classes, stranger):
    model, data = write_export("model"), write_data(root, as_ids(*ids), classes)
    with pytest.raises(segbench.InputError, match=f"holds {stranger}, which match none"):
        segbench.evaluate(model, data=data)
    assert segbench.evaluate(model, data=data, ignore=stranger)["absent"] == ["sky"]


def test_given_splits_are_kept_and_one_image_is_enough(root):
    model = write_export("model")
    write_data(root, as_ids(*IDS), folder="test", seeds=[2])
    assert means(segbench.evaluate(model, data=root)) == reference(seeds=[2])
    with pytest.raises(segbench.InputError, match="no val split"):
        segbench.evaluate(model, data=root, split="val")
    write_data(root, as_ids(*IDS), folder="train", seeds=[0, 1])
    assert means(segbench.evaluate(model, data=root)) == reference(seeds=[2])


def test_a_models_masks_score_as_the_model_does(root):
    model, data = write_export("model"), write_data(root, as_ids(*IDS))
    segbench.predict(model, data / "images", "masks", also="overlay")
    ours, theirs = (segbench.evaluate(each, data=data) for each in (model, "masks"))
    assert list(ours["classes"].values()) == list(theirs["classes"].values())


def with_a_hole(seed):
    labels = scene(seed)[0]
    labels[10:14] = 3
    return labels


FORMS = {
    "ids": lambda labels: np.uint8([*IDS, 255])[labels],
    "16 bits": lambda labels: np.uint16([*IDS, 65535])[labels],
    "colours": lambda labels: np.uint8([*TINTS, (255, 255, 255)])[labels],
    "palette": lambda labels: paletted(
        np.uint8([*IDS, 255])[labels], [(at, 255 - at, 7) for at in range(256)]
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_another_tools_masks_are_read_in_any_form_and_a_hole_counts_as_wrong(root, form):
    rows = [
        f"{name},{id},#{bytes(tint).hex()}"
        for name, id, tint in zip("abc", IDS, TINTS, strict=True)
    ]
    save(write_data(root, as_ids(*IDS)) / "classes.csv", "\n".join(["name,id,colour", *rows]))
    for seed in SEEDS:
        save(f"masks/run 1/{seed}.png", FORMS[form](with_a_hole(seed)))
    assert means(segbench.evaluate("masks", data=root)) == reference(with_a_hole)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("other.png", np.zeros((32, 48), np.uint8), "no mask for images/0.png"),
        ("0.png", np.zeros((16, 24), np.uint8), "is 24x16, but its image is 48x32"),
        ("0.png", np.full((32, 48), 5, np.uint8), "hold 5, which is no class"),
        ("0.jpg", np.zeros((32, 48), np.uint8), "lossy"),
    ],
)
def test_masks_that_do_not_fit_are_refused(root, name, content, message):
    save(f"masks/{name}", content)
    with pytest.raises(segbench.InputError, match=message):
        segbench.evaluate("masks", data=write_data(root, as_ids(*IDS), seeds=[0]))
