"""The forest's parts, each against an independent reference."""

import numpy as np
import pytest
from scipy import ndimage, stats
from segbench.models.forest.bank import FOLDS, Bank, Held, Samples
from segbench.models.forest.discriminant import Discriminant
from segbench.models.forest.experts import Expert, Tally
from segbench.models.forest.integrals import LONGEST_SIDE, NO_PLANE, respond
from segbench.models.forest.planes import Layout
from segbench.models.forest.pool import draw_pool
from segbench.models.forest.prior import Prior
from segbench.models.forest.smoothing import enlarge, enlarge_along, smooth
from segbench.models.forest.tree import Tree, best_threshold, grow
from segbench.models.options import ForestOptions
from segbench.preprocessing.variants import Family
from skimage.measure import block_reduce
from sklearn.metrics import mutual_info_score

ROUNDING = 3e-4


def layout_of(channels=3, classes=3, kind="pixels", **settings):
    options = ForestOptions(**{"cell_size": 1, "test_pool": 300, **settings})
    return Layout(options, [Family(kind, 0, channels)], classes)


def responses(integrals, test):
    spots = integrals.spots().reshape(-1, 5)
    out = np.empty(len(spots), np.float32)
    respond(integrals.sums.ravel(), np.array(test, np.int32), spots, np.arange(len(spots)), out)
    return out.reshape(integrals.grid)


def window(cells, row, column, sides):
    top, bottom = np.clip(row + sides[::2], 0, cells.shape[0] - 1)
    left, right = np.clip(column + sides[1::2], 0, cells.shape[1] - 1)
    return cells[top : bottom + 1, left : right + 1]


def test_node_tests_are_the_means_of_slices():
    rng, layout = np.random.default_rng(0), layout_of(texture=False, position=False, test_pool=60)
    cells = rng.uniform(-1, 4, (7, 11, 3)).astype(np.float32)
    pool = draw_pool(layout, 0, 9, rng)
    assert 10 < np.count_nonzero(pool[:, 5] == NO_PLANE) < 50
    for test in pool:
        found = responses(layout.integrals(cells), test)
        for row, column in np.ndindex(7, 11):
            first, second = (
                0
                if plane == NO_PLANE
                else window(cells[..., plane], row, column, np.array(sides)).mean()
                for plane, *sides in test.reshape(2, 5)
            )
            assert found[row, column] == pytest.approx(first - second, abs=ROUNDING)


def test_a_rectangle_is_exact_where_the_sums_have_wrapped_around():
    cells = np.random.default_rng(0).uniform(6, 8, (600, 600, 1)).astype(np.float32)
    integrals = layout_of(1).integrals(cells)
    assert integrals.sums[0].min() < 0
    for half in (0, LONGEST_SIDE // 2):
        found = responses(integrals, [0, -half, -half, half, half, NO_PLANE, 0, 0, 0, 0])
        expected = ndimage.uniform_filter(cells[..., 0].astype(float), 2 * half + 1)
        np.testing.assert_allclose(
            found[130:-130, 130:-130], expected[130:-130, 130:-130], atol=ROUNDING
        )


def test_cells_hold_the_mean_and_the_spread_of_their_pixels():
    channels = np.random.default_rng(0).random((10, 13, 3), np.float32)
    layout = layout_of(cell_size=4)
    integrals = layout.integrals(channels)
    means = block_reduce(channels, (4, 4, 1), np.nanmean, np.nan)
    gaps = np.abs(channels - means.repeat(4, 0).repeat(4, 1)[:10, :13])
    spreads = np.sqrt(block_reduce(gaps, (4, 4, 1), np.nanmean, np.nan))
    np.testing.assert_allclose(integrals.read(layout.spans.means), means, atol=ROUNDING)
    np.testing.assert_allclose(integrals.read(layout.spans.spreads), spreads, atol=ROUNDING)


def test_a_histogram_test_is_a_difference_of_kullback_leibler_divergences():
    rng, layout = np.random.default_rng(0), layout_of(5, kind="one_hot")
    labels = rng.integers(-1, 3, (12, 9))
    words = (labels + rng.integers(3, size=labels.shape)) % 5
    integrals = layout.integrals(np.eye(5)[words])
    models = layout.fit_histograms([(integrals, labels)])
    for label, model in enumerate(models):
        counts = np.bincount(words[labels == label], minlength=5) + 1
        np.testing.assert_allclose(model, counts / counts.sum())

    layout.add_likelihoods(integrals, models)
    pool = draw_pool(layout, 0, 5, rng)
    tests = pool[pool[:, 0] >= layout.spans.likelihoods.start]
    assert len(tests) > 20
    for test in tests:
        histogram = np.bincount(window(words, 6, 4, test[1:5]).ravel(), minlength=5)
        first, second = (
            stats.entropy(histogram, models[plane - layout.spans.likelihoods.start])
            for plane in test[::5]
        )
        assert 10 * responses(integrals, test)[6, 4] == pytest.approx(
            second - first, abs=10 * ROUNDING
        )


@pytest.mark.parametrize("seed", range(10))
def test_a_threshold_has_the_highest_information_gain(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=60).astype(np.uint32)
    values = (labels + rng.normal(0, seed / 5, 60)).astype(np.float32)
    n_log_n = np.arange(61) * np.log(np.arange(61).clip(min=1))
    gain, threshold = best_threshold(values, labels, np.empty((3, 16), np.int32), n_log_n, 1)
    edges = np.linspace(values.min(), values.max(), 17)[1:-1] + 1e-6
    assert gain / 60 == pytest.approx(mutual_info_score(labels, values < threshold))
    assert gain / 60 == pytest.approx(max(mutual_info_score(labels, values < at) for at in edges))


@pytest.mark.parametrize(("depth", "leaf"), [(3, 1), (20, 10)])
def test_a_tree_keeps_to_its_depth_and_its_leaves_hold_their_samples_shares(depth, leaf):
    rng, layout = np.random.default_rng(0), layout_of(tree_depth=depth, leaf_samples=leaf)
    integrals, labels = layout.integrals(rng.random((20, 20, 3))), rng.integers(3, size=400)
    samples = Samples(
        integrals.sums.ravel(), integrals.spots().reshape(-1, 5), labels.astype(np.int32)
    )
    tree = grow(samples, draw_pool(layout, 0, 4, rng), layout.options, rng)

    def leaves(node, members, level):
        if not tree.children[node]:
            return [(node, members, level)]
        below = responses(integrals, tree.tests[node]).ravel() < tree.thresholds[node]
        sides = enumerate((members & below, members & ~below), tree.children[node])
        return [each for child, own in sides for each in leaves(child, own, level + 1)]

    found = leaves(0, np.ones(400, bool), 0)
    votes = np.zeros((400, 3), np.float32)
    tree.vote(samples.sums, samples.spots, tree.shares, votes)
    assert len(found) > 4
    for _, members, level in found:
        assert level <= depth and members.sum() >= leaf
        assert np.allclose(
            votes[members], np.bincount(labels[members], minlength=3) / members.sum()
        )


@pytest.mark.parametrize(("experts", "winner"), [("mixture", 0), ("product", 1)])
def test_only_in_a_product_can_one_tree_veto_a_class(experts, winner):
    def stump(*shares):
        none, labels = np.zeros(1, np.int32), np.arange(3, dtype=np.int32)
        arrays = np.zeros((1, 10), np.int32), np.zeros(1, np.float32), none, np.int32([0, 3])
        return Expert.of(Tree(*arrays, labels, np.float32(shares)), layout)

    layout = layout_of(experts=experts)
    tally = Tally(layout.integrals(np.zeros((1, 1, 3))), layout)
    chances = tally.add(
        [stump(0.8, 0.2, 0), stump(0.8, 0.2, 0), stump(0, 0.9, 0.1)]
    ).probabilities()
    assert (chances.argmax(), chances.sum()) == (winner, pytest.approx(1))


@pytest.mark.parametrize(("balance", "rare_share"), [(0, 0.1), (0.5, 0.25), (1, 0.5)])
def test_samples_are_balanced_and_come_from_their_own_cells_outside_the_unseen_fold(
    balance, rare_share
):
    layout, rng, images = layout_of(2), np.random.default_rng(0), []
    for number in range(8):
        labels = rng.permutation(np.repeat([-1, 0, 2], [100, 450, 50])).reshape(
            20 + number % 2 * 10, -1
        )
        channels = np.dstack([labels, np.full_like(labels, number)])
        images.append(Held(layout.integrals(channels), labels, number))
    samples = Bank(8 * images[0].integrals.sums.size, images).draw(2000, balance, 1, rng)

    def plane(number):
        out, test = (
            np.empty(len(samples.labels), np.float32),
            np.int32([number, 0, 0, 0, 0, NO_PLANE] + [0] * 4),
        )
        respond(samples.sums, test, samples.spots, np.arange(len(out)), out)
        return out

    np.testing.assert_array_equal(plane(0), samples.labels)
    assert set(plane(1) % FOLDS) == {0, 2, 3}
    assert len(samples.labels) == pytest.approx(2000, rel=0.05)
    assert np.mean(samples.labels == 2) == pytest.approx(rare_share, abs=0.02)


def test_the_discriminant_gathers_evidence_that_no_one_channel_has():
    rng, layout = np.random.default_rng(0), layout_of(20, 2, "blocks", position=False)

    def image(label):
        channels = 0.5 + 0.05 * label + rng.normal(0, 0.05, 20) + np.zeros((3, 3, 1))
        return Held(layout.integrals(channels), np.full((3, 3), label))

    train = [image(at % 2) for at in range(200)]
    model = Discriminant.fit(
        Bank(200 * train[0].integrals.sums.size, train).draw(1000, 1, None, rng), layout
    )
    right = [model.odds(image(at % 2).integrals)[0, 0].argmax() == at % 2 for at in range(100)]
    assert np.mean(right) > 0.9  # The best single channel gets 0.69.


def test_the_prior_speaks_up_only_if_images_tell_which_classes_they_hold():
    rng, layout = np.random.default_rng(0), layout_of(classes=2)

    def log_odds(contrast):
        def image(label, number=0):
            channels = rng.random((6, 6, 3)) / 4 + label * contrast
            return Held(layout.integrals(channels), np.full((6, 6), label), number)

        prior = Prior.fit([image(number % 2, number) for number in range(60)], layout)
        return np.diff(np.log(prior.odds(image(1).integrals, layout)))[0]

    assert min(log_odds(0.5) for _ in range(10)) > 2
    assert np.mean([abs(log_odds(0)) for _ in range(10)]) < 0.1


def test_smoothing_removes_a_speck_and_keeps_a_thin_line_that_the_guide_shows():
    guide = np.zeros((15, 15, 1), np.float32)
    guide[:, 10] = 1
    chances = np.dstack([1 - guide, guide])
    chances[7, 3] = 0, 1
    smoothed = smooth(chances, guide, 1.0)
    np.testing.assert_array_equal(smoothed.argmax(axis=2), guide[..., 0])
    np.testing.assert_allclose(smoothed.sum(axis=2), 1, atol=1e-5)


def test_enlarging_is_bilinear_unless_a_guide_shows_where_an_edge_lies():
    cells = np.random.default_rng(0).random((4, 5, 2), np.float32)
    expected = ndimage.zoom(cells, (3, 3, 1), order=1, mode="nearest", grid_mode=True)
    np.testing.assert_allclose(enlarge(cells, 3, (11, 13)), expected[:11, :13], atol=1e-5)

    pixels = np.float32(np.arange(16) >= 7)[None, :, None]
    coarse = block_reduce(pixels, (1, 4, 1), np.mean)
    logits = np.dstack([coarse < 0.5, coarse >= 0.5]).astype(np.float32)
    np.testing.assert_array_equal(
        enlarge_along(logits, 4, coarse, pixels).argmax(2), pixels[..., 0]
    )
