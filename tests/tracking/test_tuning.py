import itertools

import pytest
from segbench.models.search import NETWORK_SPACE, Range
from segbench.pipelines.options import Recipe
from segbench.tracking.store import Store
from segbench.tracking.tuning import Tuner, open_storage

DEFAULTS = Recipe().in_effect()


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    """Makes a tuner on a real storage, and gives its unfinished trials."""
    folder = tmp_path_factory.mktemp("store")
    store = Store(f"sqlite:///{folder}/mlflow.db", folder)
    storage, names = open_storage(store), map(str, itertools.count())

    def make(space=NETWORK_SPACE, seed=0, name=None):
        return Tuner(storage, name or next(names), space, DEFAULTS, seed).unfinished(100)

    return make


def proposals(trials, count, objective=lambda values: -values["dropout"]):
    found = []
    for _ in range(count):
        trial = next(trials)
        trial.end("complete", objective(trial.values))
        found.append(trial.values)
    return found


def test_the_first_trial_is_the_defaults_and_the_rest_follow_the_seed(ask):
    found = proposals(ask(), 5)
    assert found[0] == {name: DEFAULTS[name] for name in NETWORK_SPACE}
    assert len({each["learning_rate"] for each in found}) == 5
    assert proposals(ask(), 7)[:5] == found != proposals(ask(seed=1), 5)


def test_ranges_suit_the_optimizer_drawn(ask):
    found = [each for seed in range(8) for each in proposals(ask(seed=seed), 4)]
    assert {each["optimizer"] for each in found} == {"adam", "adamw", "sgd", "rmsprop"}
    assert all(each["learning_rate"] > 8e-3 for each in found if each["optimizer"] == "sgd")
    assert all(each["learning_rate"] <= 5e-3 for each in found if each["optimizer"] == "rmsprop")
    assert all((each["weight_decay"] == 0) == (each["optimizer"] == "adam") for each in found)


def test_defaults_outside_the_users_space_move_into_it(ask):
    space = {
        "optimizer": ("sgd", "adam"),
        "l2": Range(low=1e-5, high=1, log=True),
        "batch_size": Range(low=8, high=16, whole=True),
    }
    assert next(ask(space)).values == {"optimizer": "sgd", "l2": 1e-5, "batch_size": 8}


def test_a_poor_trial_is_pruned_only_after_its_warm_up(ask):
    trials = ask()
    for number, score in enumerate((0.5, 0.6, 0.1)):
        trial = next(trials)
        verdicts = [trial.is_hopeless(check, check / 5, score) for check in range(1, 6)]
        trial.end("complete", score)
        assert verdicts == ([False] * 5 if number < 2 else [False, False, True, True, False])


def test_a_new_tuner_takes_up_the_interrupted_trial_and_proposes_what_one_tuner_would(ask):
    found = []
    for _ in range(6):
        interrupted = next(ask(name="again"))
        found += proposals(ask(name="again"), 1)
        assert found[-1] == interrupted.values
    assert found == proposals(ask(), 6)


def test_a_check_that_comes_again_is_not_judged_by_a_later_one(ask):
    for trial in itertools.islice(ask(name="replay"), 2):
        for check in range(1, 6):
            trial.is_hopeless(check, check / 5, check / 10)
        trial.end("complete", 0.5)
    scores = dict(enumerate((0.2, 0.3, 0.4, 0.45, 0.46), start=1))
    for _ in range(2):
        trial = next(ask(name="replay"))
        assert not any(trial.is_hopeless(at, at / 5, score) for at, score in scores.items())
