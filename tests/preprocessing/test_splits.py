import json
import shutil
from collections import Counter, defaultdict

import numpy as np
import pytest
from scenes import blocks, photo, save, splits_of, write_folder
from segbench.preprocessing.loading import load_dataset
from segbench.preprocessing.options import DataOptions
from segbench.preprocessing.splits import cross_validate


def test_a_split_depends_on_the_seed_and_the_content_alone(root, tmp_path):
    write_folder(root, count=20)
    copy = shutil.copytree(root, tmp_path / "copy")

    def drawn(data, state, seed=0):
        return splits_of(load_dataset(DataOptions(data=data, data_seed=seed), tmp_path / state)[0])

    assert Counter(drawn(root, "a").values()) == {"train": 14, "val": 3, "test": 3}
    assert drawn(root, "a") == drawn(copy, "b") != drawn(root, "a", seed=1)


@pytest.mark.parametrize("first", [4, 12])
def test_added_files_never_move_an_old_one(root, load, first):
    write_folder(root, count=first)
    before = splits_of(load(root))
    write_folder(root, count=40 - first, first=first)
    after = splits_of(load(root))
    assert after.items() >= before.items()
    assert Counter(after.values()) == {"train": 28, "val": 6, "test": 6}


@pytest.mark.parametrize("seed", range(8))
def test_a_rare_class_reaches_val_and_stays_in_train(root, load, seed):
    write_folder(root, count=30, mask=lambda labels, index: labels if index < 2 else labels % 3)
    splits = splits_of(load(root, data_seed=seed))
    assert {splits["images/0.png"], splits["images/1.png"]} == {"train", "val"}


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("group", ["folder", r"patient(\d+)"])
def test_groups_and_identical_images_stay_on_one_side(root, load, seed, group):
    rng = np.random.default_rng(seed)
    scenes = {}
    for patient in range(14):
        for frame in range(rng.integers(1, 4)):
            scenes[f"patient{patient}/{frame}.png"] = scene = rng.integers(150)
            save(root / f"images/patient{patient}/{frame}.png", photo(blocks(scene)))
            save(root / f"masks/patient{patient}/{frame}.png", blocks(scene))
    splits = splits_of(load(root, group=group, data_seed=seed))
    sides = defaultdict(set)
    for name, scene in scenes.items():
        sides[scene].add(splits[f"images/{name}"])
        sides[name.partition("/")[0]].add(splits[f"images/{name}"])
    assert all(len(side) == 1 for side in sides.values())
    assert "val" in splits.values()


def test_val_is_held_out_of_train_and_a_given_test_is_kept(root, load):
    write_folder(root / "train", count=10)
    write_folder(root / "test", count=3, first=10)
    splits = Counter((name[:4], split) for name, split in splits_of(load(root)).items())
    assert splits == {("trai", "train"): 8, ("trai", "val"): 2, ("test", "test"): 3}


def test_a_copy_of_a_val_image_is_not_trained_on(root, inspect):
    write_folder(root / "train", count=4)
    write_folder(root / "val", count=2, first=3)
    dataset, [problem] = inspect(root)
    assert "train/images/3.png" not in splits_of(dataset)
    assert "val/images/3.png" in problem.message


def test_a_group_on_both_sides_of_a_given_split_is_reported(root, inspect):
    write_folder(root / "train/patient7", count=2)
    write_folder(root / "val/patient7", count=2, first=2)
    [problem] = inspect(root, group=r"patient\d")[1]
    assert "share the groups patient7" in problem.message


def test_a_newer_split_format_is_refused(root, inspect, tmp_path):
    write_folder(root)
    inspect(root)
    [memory] = (tmp_path / "state/splits").iterdir()
    memory.write_text(json.dumps({"version": 2}))
    assert "split format 2" in inspect(root)[1].errors[0].message


@pytest.mark.parametrize("folds", [2, 3, 5])
def test_folds_keep_groups_whole_and_leave_test_alone(root, load, folds):
    write_folder(root, count=40)
    dataset = load(root, group=r"(\d)\.")
    dealt = cross_validate(dataset.splits, dataset.legend, folds, seed=0)

    def of(splits, *names, field="name"):
        return sorted(getattr(each.sample, field) for name in names for each in splits[name])

    pool = of(dataset.splits, "train", "val")
    assert sorted(name for fold in dealt for name in of(fold, "val")) == pool
    for fold in dealt:
        assert (of(fold, "train", "val"), of(fold, "test")) == (pool, of(dataset.splits, "test"))
        assert not set(of(fold, "train", field="group")) & set(of(fold, "val", field="group"))
        assert abs(len(fold["val"]) - len(pool) / folds) < 4
