"""The statistics, against independent references and against studies whose truth is known."""

import itertools

import numpy as np
import pytest
from scipy import stats
from segbench.tracking.options import ReportOptions
from segbench.tracking.statistics.choice import choose, pareto_front
from segbench.tracking.statistics.effects import effects
from segbench.tracking.statistics.noise import Noise, Repeats
from segbench.tracking.statistics.scores import Measure, Tally
from simulation import World, coverage, false_winners, noise_of, power
from sklearn.metrics import confusion_matrix, f1_score, jaccard_score

STUDIES = 400
AT_MOST_FALSE = 0.05 + 2 * np.sqrt(0.05 * 0.95 / STUDIES)


@pytest.mark.parametrize(
    "world",
    [
        World(images=100),
        World(images=8),
        World(images=100, seeds=2, taste=0),
        World(images=8, seed_noise=0.01, taste=0.5),
        World(seed_noise=np.repeat([0.005, 0.2], [9, 3]), models=("forest",) * 9 + ("net",) * 3),
        World(seed_noise=np.repeat([0.04, 0.2], [11, 1])),
    ],
    ids=["100 images", "8 images", "seeds dominate", "images dominate", "unequal", "one unsteady"],
)
def test_among_twelve_equals_a_winner_is_rare(world):
    assert false_winners(world, STUDIES) <= AT_MOST_FALSE


def test_a_steady_forest_lends_a_network_no_certainty():
    world = World(combinations=2, seeds=2, seed_noise=np.array([0.005, 0.2]), models=("f", "net"))
    assert false_winners(world, STUDIES) <= AT_MOST_FALSE


def test_without_the_correction_a_winner_would_be_common(monkeypatch):
    monkeypatch.setattr(Noise, "difference", lambda noise, a, b: noise.interval({a: 1, b: -1}))
    assert false_winners(World(), 100) > 0.4


@pytest.mark.parametrize("images", [100, 8])
def test_intervals_cover_the_truth(images):
    for share in coverage(World(images=images, combinations=3), 1000):
        assert 0.92 <= share < 0.99


def test_three_seed_deviations_are_usually_found_with_five_seeds():
    assert power(World(seeds=5), deviations=3, studies=200) > 0.65


def labelled(seed):
    rng = np.random.default_rng(seed)
    true = rng.integers(0, 3, (6, 50))
    true[0, :5] = 3  # It leaves with the first group. Class 4 is only ever predicted.
    predicted = np.where(rng.random(true.shape) < 0.6, true, rng.integers(0, 5, true.shape))
    matrices = np.array(
        [confusion_matrix(*each, labels=range(5)) for each in zip(true, predicted, strict=True)]
    )
    return true, predicted, np.column_stack([*matrices.nonzero(), matrices[matrices > 0]])


@pytest.mark.parametrize(("kind", "reference"), [("miou", jaccard_score), ("dice", f1_score)])
def test_leaving_out_a_group_equals_scoring_the_rest(kind, reference):
    true, predicted, counts = labelled(0)
    groups = np.array(list("aabccc"))
    expected = []
    for group in "abc":
        rest, guessed = true[groups != group].ravel(), predicted[groups != group].ravel()
        expected.append(reference(rest, guessed, labels=np.unique(rest), average="macro"))
    tally = Tally.of(counts, groups, 5)
    assert Measure(kind).without_each_group(tally) == pytest.approx(expected)
    always = reference(true.ravel(), np.full(true.size, 1), labels=range(4), average="macro")
    assert Measure(kind).score(tally.always(1)) == pytest.approx(always)


def of_values(values, training):
    """A score that is a plain mean of (seeds, images) values, for which textbook tests exist."""
    values = np.atleast_2d(values)
    without = (values.sum(axis=1, keepdims=True) - values) / (values.shape[1] - 1)
    return Repeats(values.mean(axis=1), without, training)


def of_seeds(scores, training):
    return of_values(np.repeat(np.array(scores, float)[:, None], 4, axis=1), training)


def ends(interval):
    return pytest.approx((interval.low, interval.high))


def test_with_one_seed_it_is_the_paired_t_test_and_nothing_is_certain():
    one, other = np.random.default_rng(0).normal([[0.7], [0.5]], 0.05, (2, 9))
    gap = Noise([of_values(one, 0), of_values(other, 1)]).difference(0, 1)
    assert tuple(stats.ttest_rel(one, other).confidence_interval()) == ends(gap)
    assert gap.verdict == "seems better"


def test_with_no_image_noise_it_is_the_pooled_t_test():
    one, other = [0.70, 0.72, 0.69], [0.60, 0.64, 0.62]
    gap = Noise([of_seeds(one, 0), of_seeds(other, 1)]).difference(0, 1)
    assert tuple(stats.ttest_ind(one, other).confidence_interval()) == ends(gap)
    assert gap.verdict == "better"


def test_combinations_that_share_their_trainings_are_paired_by_seed():
    plain, smoothed = [0.60, 0.70, 0.65], [0.611, 0.709, 0.661]
    gap = Noise([of_seeds(plain, "same"), of_seeds(smoothed, "same")]).difference(1, 0)
    assert tuple(stats.ttest_rel(smoothed, plain).confidence_interval()) == ends(gap)


def test_a_copy_of_a_training_is_no_further_evidence():
    one, other = of_seeds([0.70, 0.72, 0.69], 0), of_seeds([0.60, 0.63, 0.62], 1)
    alone = Noise([one, other]).interval({0: 1, 1: -1})
    doubled = Noise([one, other, one, other]).interval({0: 0.5, 1: -0.5, 2: 0.5, 3: -0.5})
    assert (alone.low, alone.high) == ends(doubled)


def test_one_group_gives_no_interval_and_no_verdict():
    noise = noise_of(World(images=1, combinations=2, skill=np.array([0, 3])), 0)
    assert not noise.score(0).is_bounded
    assert noise.difference(1, 0).verdict == "not distinguishable"


def test_perfect_and_hopeless_scores_stay_between_0_and_1():
    noise = Noise([of_seeds([1, 1], 0), of_seeds([0, 0], 1), of_seeds([0.95, 0.99], 2)])
    for position in range(3):
        score = noise.score(position)
        assert 0 <= score.low <= score.value <= score.high <= 1


def test_a_model_that_collapsed_is_not_given_every_score():
    noise = Noise([of_seeds([0.0001, 0.0002], 0), of_seeds([0.500, 0.501], 1)])
    assert noise.score(0).high < 0.005


def test_effects_compare_like_with_like_even_where_the_grid_has_a_hole():
    cells = [*itertools.product(("hsv", "rgb"), ("a", "b")), ("rgb", "c")]
    grid = [{"variant": variant, "model": model} for variant, model in cells]
    scores = [0.52, 0.70, 0.50, 0.60, 0.99]
    noise = Noise([of_seeds([score, score + 0.001], at) for at, score in enumerate(scores)])
    found = {each.changes[0].end: each.interval.value for each in effects(grid, noise, 1)}
    assert found == pytest.approx({"hsv": 0.06, "b": 0.14, "c": 0.49})
    (crossed,) = effects(grid, noise, 2)
    assert (crossed.interval.value, crossed.interval.verdict) == (pytest.approx(0.08), "better")


def test_effects_that_are_not_there_are_rarely_found():
    grid = [{"variant": str(at % 6), "model": str(at // 6)} for at in range(12)]
    world = World(images=30)
    noises = [noise_of(world, seed) for seed in range(STUDIES)]
    for order in (1, 2):
        verdicts = [{each.interval.verdict for each in effects(grid, n, order)} for n in noises]
        assert np.mean([each != {"not distinguishable"} for each in verdicts]) <= AT_MOST_FALSE


@pytest.mark.parametrize(
    ("latencies", "settings", "expected"),
    [
        ([100, 50, 10], {}, (1, 0)),
        ([100, 50, 10], {"tolerance": 0}, (0, 0)),
        ([100, 50, 10], {"tolerance": 0.1}, (2, 0)),
        ([100, 98, 10], {}, (0, 0)),
        ([100, 50, 10], {"max_latency_ms": 20}, (2, 2)),
        ([100, 50, 10], {"max_latency_ms": 5}, None),
        ([100, None, 10], {}, (0, 0)),
        ([None, 50, 10], {"max_latency_ms": 500}, (1, 1)),
    ],
)
def test_the_choice_is_the_fastest_that_is_close_enough(latencies, settings, expected):
    assert choose([0.704, 0.697, 0.65], latencies, ReportOptions(**settings)) == expected


def test_the_front_holds_those_that_nothing_beats_on_both():
    assert pareto_front([0.7, 0.6, 0.5, 0.65, 0.9], [30, 10, 20, 10, None]) == [3, 0]
