"""The forest as a whole."""

import dataclasses
import json
import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numba
import numpy as np
import pytest
from commands import call, flags, rows_of
from one_batch import training
from scenes import blocks, photo, save, write_folder
from segbench.models.checkpoint import Checkpoint
from segbench.models.forest import trainer
from segbench.models.forest.bank import FOLDS
from segbench.models.forest.forest import Forest
from segbench.preprocessing.feed import Feed
from segbench.preprocessing.options import FeedOptions
from segbench.preprocessing.variants import Variant

from segbench import InputError

FULL = "rgb_lab_f17_hog_textons"
TINY = {"trees": 8, "tree_samples": 400, "test_pool": 500, "node_tests": 20}


class StoppedError(Exception):
    pass


class EveryTime(Checkpoint):
    def offer(self, state):
        Checkpoint(self.path).offer(state)


def feed_of(dataset, variant=FULL):
    feed = Feed(dataset, Variant(variant), FeedOptions(), 0)
    feed.prepare()
    return feed


@pytest.fixture
def feed(root, load):
    write_folder(root, count=12)
    return feed_of(load(root))


def plan(feed, on_check=lambda check: None, seed=0, **settings):
    return training("forest", feed, on_check, seed, **TINY | settings)[1]


def arrays(plan):
    return Forest.fit(plan)[0].cascade.arrays()


def accuracy(forest, feed):
    pairs = feed.val_images(np.inf)
    return np.mean([forest.predict_scores(image).argmax(2) == labels for image, labels in pairs])


def test_a_forest_depends_on_its_seed_and_not_on_its_threads(feed, monkeypatch):
    forests = []
    for threads in (1, 5):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        forests.append(arrays(plan(feed)))
    np.testing.assert_equal(*forests)
    assert not np.array_equal(arrays(plan(feed, seed=1))["0.0.tests"], forests[0]["0.0.tests"])


@pytest.mark.parametrize("stop_at", [2, 5, 7])
def test_a_resumed_forest_is_the_unbroken_one(feed, tmp_path, stop_at):
    def stop(check):
        if check.number == stop_at:
            raise StoppedError

    unbroken, resumed, checkpoint = [], [], EveryTime(tmp_path / "state.npz")
    expected = arrays(plan(feed, unbroken.append, trees=4))
    with pytest.raises(StoppedError):
        Forest.fit(dataclasses.replace(plan(feed, stop, trees=4), checkpoint=checkpoint))
    again = dataclasses.replace(plan(feed, resumed.append, trees=4), checkpoint=checkpoint)
    np.testing.assert_equal(arrays(again), expected)
    scores = [[(each.number, each.objective) for each in own] for own in (resumed, unbroken)]
    assert scores[0] == scores[1][stop_at - 1 :]


def test_checks_come_at_equal_shares_of_the_trees(feed):
    checks = []
    forest, _ = Forest.fit(plan(feed, checks.append))
    assert [(each.number, each.progress, each.curves["trees"]) for each in checks] == [
        (number, number / 8, 2 * number) for number in range(1, 9)
    ]
    assert checks[-1].objective == checks[-1].curves["val_miou"] > 0.9
    assert accuracy(forest, feed) > 0.9


def test_minutes_cut_every_stage_short_alike(feed, monkeypatch):
    monkeypatch.setattr(trainer, "ActiveClock", lambda: count().__next__)
    checks = []
    forest, seconds = Forest.fit(plan(feed, checks.append, trees=1000, minutes=2))
    first, second = map(len, forest.cascade.stages)
    assert 120 <= seconds < 126
    assert 10 < first < 100 and abs(first - second) < 4
    assert [each.number for each in checks] == [*range(1, 9)]


def test_the_shortest_budget_still_gives_a_forest(feed):
    forest, _ = Forest.fit(plan(feed, minutes=1e-9))
    assert [len(stage) for stage in forest.cascade.stages] == [1, 1]
    assert accuracy(forest, feed) > 0.5


def test_the_second_stage_learns_from_maps_by_trees_that_never_saw_the_image(root, load):
    for index in range(12):  # Images that tell nothing of their labels, but can be memorised.
        save(root / f"images/{index}.png", photo(blocks(index + 100), index))
        save(root / f"masks/{index}.png", blocks(index, 2, 2, 2, 24)[8:40])
    settings = {"trees": 4 * FOLDS, "tree_samples": 2000, "leaf_samples": 1, "position": False}
    grower = trainer.Trainer(plan(feed_of(load(root), "rgb"), **settings))
    cascade = grower.train()

    def fit_of_the_maps():
        maps = [each.integrals.read(cascade.layout.spans.maps) for each in grower.bank.images]
        pairs = zip(maps, grower.bank.images, strict=True)
        return np.mean([own.argmax(axis=2) == image.labels for own, image in pairs])

    out_of_bag = fit_of_the_maps()
    for image in grower.bank.images:
        cascade.add_maps(image.integrals, cascade.stages[0])
    assert out_of_bag < 0.65 < 0.85 < fit_of_the_maps()


def test_memory_follows_the_setting_and_not_the_data(root, load):
    write_folder(root, count=150)
    feed, checks = feed_of(load(root), "rgb"), []
    settings = {"cell_size": 1, "trees": 2}
    Forest.fit(plan(feed, forest_mb=1, **settings))

    def peak(forest_mb):
        tracemalloc.start()
        Forest.fit(plan(feed, checks.append, forest_mb=forest_mb, **settings))
        most = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        return most

    assert peak(6) < 8 < 20 < peak(100)
    assert checks[0].curves["images"] < 50 < checks[-1].curves["images"]


def test_too_little_memory_for_one_image_is_refused(feed):
    with pytest.raises(InputError, match="Raise `forest_mb`"):
        Forest.fit(plan(feed, forest_mb=1, cell_size=1))


def test_a_rehearsal_gives_a_forest_of_full_size_without_growing_it(feed):
    def rehearsal(trees):
        return Forest.fit(dataclasses.replace(plan(feed, trees=trees), is_rehearsal=True))

    forest, seconds = rehearsal(1000)
    assert [len(stage) for stage in forest.cascade.stages] == [1000, 1000]
    assert (
        len({id(each) for each in forest.cascade.stages[0]}) <= 2 * numba.config.NUMBA_NUM_THREADS
    )
    assert seconds > 0
    assert accuracy(forest, feed) > 0.8


@pytest.mark.parametrize("experts", ["mixture", "product"])
def test_a_saved_forest_scores_tiles_of_any_size_from_many_threads(feed, tmp_path, experts):
    forest, _ = Forest.fit(plan(feed, experts=experts, stages=3, trees=2))
    forest.save(tmp_path)
    image, _ = next(feed.val_images(0))
    tiles = [image[:height, :width] for height in (1, 5, 32) for width in (1, 9, 48)]
    with ThreadPoolExecutor(4) as pool:
        scores = list(pool.map(Forest.load(tmp_path).predict_scores, tiles))
    for tile, own in zip(tiles, scores, strict=True):
        assert own.shape == (*tile.shape[:2], 4) and np.isfinite(own).all()
        np.testing.assert_array_equal(own, forest.predict_scores(tile))


@pytest.mark.slow
def test_a_study_needs_no_framework_and_its_model_scores_alike_in_a_new_process(
    root, tmp_path, monkeypatch
):
    write_folder(root, count=12)
    for package in ("tensorflow", "keras"):
        save(tmp_path / f"traps/{package}.py", f"raise SystemExit('{package} was imported')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "traps"), prepend=os.pathsep)
    settings = flags(data=root, model="forest", variant=FULL, trees=4, trials=2, out="out")
    done = call("segbench", "run", *settings, "--node-tests", 10, "--test-pool", 500)
    assert done.returncode == 0, done.stdout + done.stderr

    [row] = rows_of("out/results.csv")
    done = call("segbench", "evaluate", row["model_uri"], *flags(data=root, out="scored"))
    assert done.returncode == 0, done.stdout + done.stderr
    scored = json.loads((tmp_path / "scored/metrics.json").read_text())
    assert scored["miou"] == pytest.approx(float(row["test_miou"]), abs=1e-6)
    assert scored["miou"] > 0.8
