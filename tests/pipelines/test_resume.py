"""Reuse of finished work, and studies that die between two writes."""

import random
from collections import Counter
from pathlib import Path

import optuna
import pytest
from commands import FOREST, client_of, runs_of
from mlflow import MlflowClient
from optuna.storages import RDBStorage
from scenes import blocks, save, write_folder
from segbench.pipelines import conclusion
from segbench.pipelines.evaluation import Evaluation
from segbench.pipelines.workers.process import Process

import segbench

pytestmark = pytest.mark.slow

SCORES = ["train_miou", "val_miou", "val_loss", "val_objective"]


@pytest.fixture
def run(root, monkeypatch):
    """Runs a study with no report, which would take most of the time."""
    write_folder(root, count=8)
    monkeypatch.setattr(conclusion, "conclude", lambda *_: None)
    return lambda **settings: segbench.run(**{"data": root, "workers": 1, **FOREST, **settings})


def ids(level):
    return {each.info.run_id for each in runs_of(".", level)}


def parents():
    return {each.info.run_id: each.data.tags.get("mlflow.parentRunId") for each in runs_of(".")}


def optuna_trials(store="mlflow"):
    storage = f"sqlite:///{Path.cwd()}/.segbench/{store}/optuna.db"
    return [
        [(each.state, each.value, each.params, each.intermediate_values) for each in study.trials]
        for name in optuna.get_all_study_names(storage)
        for study in [optuna.load_study(study_name=name, storage=storage)]
    ]


def test_only_new_work_is_done_and_the_earlier_study_keeps_its_own(run, capsys):
    first = run(trials=2)
    before = parents()
    again = run(trials=2)
    assert "kept 2 trial(s) and 1 final training(s)" in capsys.readouterr().out
    assert again[[*SCORES, "model_uri"]].equals(first[[*SCORES, "model_uri"]])
    assert (len(ids("trial")), len(ids("final"))) == (2, 1)

    run(trials=2, seeds=2, variant="rgb,hsv")
    assert (len(ids("trial")), len(ids("final"))) == (4, 4)
    run(trials=3)
    assert [len(trials) for trials in optuna_trials()] == [3, 2]
    assert len({str(params) for _, _, params, _ in optuna_trials()[0]}) == 3
    assert before.items() <= parents().items()
    assert {each.info.status for each in runs_of(".")} == {"FINISHED"}
    assert len(ids("study")) == 4


def test_anything_that_could_change_a_result_starts_afresh(run, root, monkeypatch):
    def delete_the_model():
        uri = runs_of(".", "final")[-1].data.tags["segbench.model_uri"]
        client_of(".").delete_logged_model(uri.removeprefix("models:/"))

    changes = [
        (lambda: None, {}),
        (lambda: None, {"fresh": True}),
        (lambda: None, {"tree_depth": 3}),
        (lambda: None, {"seed": 1}),
        (delete_the_model, {"seed": 1}),
        (lambda: save(root / "masks/0.png", blocks(99)), {}),
        (lambda: monkeypatch.setattr("segbench.pipelines.study.entrants.code_digest", str), {}),
    ]
    for count, (change, settings) in enumerate(changes, start=1):
        change()
        run(trials=0, **settings)
        assert len(ids("final")) == count
    run(trials=0, loss="focal", name="another", out="elsewhere")
    assert len(ids("final")) == len(changes)


def test_a_combination_whose_trials_all_failed_is_tried_again(run, monkeypatch):
    begin = Process.begin
    with monkeypatch.context() as patch, pytest.raises(segbench.errors.SegbenchError):
        patch.setattr(Process, "begin", lambda self, task: begin(self, None))
        run(trials=2)
    assert run(trials=2)["val_miou"][0] > 0.5


class Death(BaseException):
    pass


WRITES = {
    MlflowClient: "create_run log_batch set_tag set_terminated update_run log_artifacts "
    "create_logged_model finalize_logged_model",
    RDBStorage: "create_new_study create_new_trial set_trial_intermediate_value "
    "set_trial_state_values set_trial_user_attr",
}


def test_a_study_that_dies_again_and_again_equals_an_unbroken_one(run, monkeypatch):
    settings, rng, writes_left = {"trials": 4, "seeds": 2}, random.Random(0), float("inf")

    def mortal(write):
        def unless_dead(*arguments, **named):
            nonlocal writes_left
            if (writes_left := writes_left - 1) < 0:
                raise Death
            return write(*arguments, **named)

        return unless_dead

    for kind, names in WRITES.items():
        for name in names.split():
            monkeypatch.setattr(kind, name, mortal(getattr(kind, name)))
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", "sqlite:///unbroken.db")
        unbroken = run(**settings)
    finished, deaths = set(), 0
    while True:
        writes_left = rng.randrange(15, 45) + deaths
        try:
            table = run(**settings)
            break
        except Death:
            deaths += 1
            finished |= {
                one.info.run_id for one in runs_of(".") if "segbench.outcome" in one.data.tags
            }

    assert deaths > 5
    assert table[SCORES].equals(unbroken[SCORES])
    assert optuna_trials() == optuna_trials("unbroken")
    assert finished <= ids("trial") | ids("final")
    last = runs_of(".", "study")[-1].info.run_id
    below = [each for each in runs_of(".") if each.data.tags["segbench.level"] != "study"]
    assert Counter(
        (each.data.tags["segbench.level"], each.info.status, each.data.tags["segbench.study"])
        for each in below
    ) == {
        ("combination", "FINISHED", last): 1,
        ("trial", "FINISHED", last): 4,
        ("final", "FINISHED", last): 2,
    }
    assert "RUNNING" not in {each.info.status for each in runs_of(".")}
    client = client_of(".")
    for final in ids("final"):
        steps = [point.step for point in client.get_metric_history(final, "curve/val_miou")]
        assert steps and len(steps) == len(set(steps))
    assert len(client.search_logged_models([below[0].info.experiment_id])) == 2
    assert not list(Path(".segbench/mlflow/checkpoints").glob("*"))


def test_only_the_runs_of_our_own_dead_launchers_are_closed(run, monkeypatch):
    run(trials=0)
    client, launched = client_of("."), {"mlflow.project.entryPoint": "main", "mlflow.user": "me"}
    dead, foreign, own = (
        client.create_run("0", tags=launched | {"mlflow.source.name": source}).info.run_id
        for source in ("ours", "another project", "ours")
    )
    client.delete_run(*ids("study"))
    monkeypatch.setenv("MLFLOW_RUN_ID", own)
    run(trials=0)
    statuses = [client.get_run(each).info.status for each in (dead, foreign, own)]
    assert statuses == ["KILLED", "RUNNING", "FINISHED"]
    assert len(ids("final")) == 1


def test_runs_of_a_newer_format_are_refused_by_name(run):
    run(trials=0)
    client_of(".").set_tag(min(ids("combination")), "segbench.format", "2")
    with pytest.raises(segbench.InputError, match="run format 2"):
        run(trials=0)


def test_folds_score_each_image_once_and_are_pooled(run):
    table = run(trials=0, folds=3)
    download = client_of(".").download_artifacts
    folds = [Evaluation.load(Path(download(final, "confusion_val.npz"))) for final in ids("final")]
    assert sorted(name for fold in folds for name in fold.images) == [
        f"images/{index}.png" for index in range(8)
    ]
    pooled = sum(fold.scores.confusion for fold in folds)
    assert table["val_accuracy"][0] == pooled.trace() / pooled.sum()
    with pytest.raises(segbench.InputError, match="folds=9 needs"):
        run(folds=9)


def test_class_schemes_are_an_axis_and_are_kept_apart(run):
    table = run(trials=0, classes="ids,binary")
    assert list(table["classes"]) == ["ids", "binary"]
    assert len({one.data.tags["segbench.classes_digest"] for one in runs_of(".", "final")}) == 2
