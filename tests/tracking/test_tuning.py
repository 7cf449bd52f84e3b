import pytest
from segbench.models.search import NETWORK_SPACE, Range
from segbench.pipelines.options import Recipe
from segbench.tracking.runs import Run
from segbench.tracking.store import Store
from segbench.tracking.tuning import Tuner, open_storage

DEFAULTS = Recipe().in_effect()


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    """Makes a tuner on real stores, and gives a function from a trial's number to the trial."""
    folder = tmp_path_factory.mktemp("store")
    store = Store(f"sqlite:///{folder}/mlflow.db", folder)
    study = Run.open_study(store, "study", {})

    def make(space=NETWORK_SPACE, seed=0):
        run = study.child("combination", "a")
        tuner = Tuner(open_storage(store), "a", run, space, DEFAULTS, seed)
        return lambda number: tuner.ask(number, run)

    return make


def proposals(next_trial, count, objective=lambda values: -values["dropout"]):
    found = []
    for number in range(count):
        trial = next_trial(number)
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
    assert ask(space)(0).values == {"optimizer": "sgd", "l2": 1e-5, "batch_size": 8}


def test_a_poor_trial_is_pruned_only_after_its_warm_up(ask):
    next_trial = ask()
    for number, score in enumerate((0.5, 0.6, 0.1)):
        trial = next_trial(number)
        verdicts = [trial.is_hopeless(check, check / 5, score) for check in range(1, 6)]
        trial.end("complete", score)
        assert verdicts == ([False] * 5 if number < 2 else [False, True, True, True, False])
