import os
from collections import Counter
from pathlib import Path

import optuna
import pytest
from commands import FOREST, call, flags, rows_of
from mlflow import MlflowClient
from plugging import plugin
from scenes import write_folder
from servers import (
    RayCluster,
    TrackingServer,
    free_port,
    kill_tree,
    postgres_database,
    started,
    wait_until,
)
from sqlalchemy import make_url

import segbench

SECRET = "s3cr3t-word"


@pytest.fixture
def database(monkeypatch):
    with postgres_database() as address:
        monkeypatch.setenv("SEGBENCH_OPTUNA_STORAGE", address)
        yield address.replace("postgresql:", "postgresql+psycopg:")


def runs(client, level, query=""):
    experiments = [each.experiment_id for each in client.search_experiments()]
    return client.search_runs(experiments, f"tags.`segbench.level` = '{level}' {query}")


def trial_states(database):
    return [
        Counter(trial.state.is_finished() and trial.state.name != "FAIL" for trial in study.trials)
        for name in optuna.get_all_study_names(database)
        for study in [optuna.load_study(study_name=name, storage=database)]
    ]


@pytest.mark.parametrize(
    ("environment", "ray", "words"),
    [
        ({}, "auto", "needs an MLflow server"),
        ({"MLFLOW_TRACKING_URI": "http://127.0.0.1:1"}, "auto", "PostgreSQL"),
        ({}, f"ray://me:{SECRET}@127.0.0.1:1", "must hold no password"),
        ({"SEGBENCH_OPTUNA_STORAGE": f"mysql://me:{SECRET}@127.0.0.1/x"}, "", "postgresql://"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(monkeypatch, environment, ray, words):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(segbench.InputError, match=words) as refusal:
        segbench.run(ray=ray)
    assert SECRET not in str(refusal.value)
    assert not Path("mlflow.db").exists()


@pytest.mark.slow
@pytest.mark.parametrize("variable", ["SEGBENCH_OPTUNA_STORAGE", "MLFLOW_TRACKING_URI"])
def test_a_store_that_does_not_answer_is_named_without_its_password(root, monkeypatch, variable):
    write_folder(root)
    scheme = "http" if "MLFLOW" in variable else "postgresql"
    monkeypatch.setenv(variable, f"{scheme}://me:{SECRET}@127.0.0.1:{free_port()}/x")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "0")
    done = call("segbench", "run", *flags(data=root, **FOREST))
    assert done.returncode == 2
    assert variable in done.stderr
    assert SECRET not in done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.cluster
def test_sixteen_workers_share_one_study(root, database):
    write_folder(root)
    segbench.run(data=root, trials=40, workers=16, **FOREST)
    trials = runs(MlflowClient(f"sqlite:///{Path.cwd()}/mlflow.db"), "trial")
    assert trial_states(database) == [{True: 40}]
    assert sorted(int(each.data.tags["optuna.trial"]) for each in trials) == list(range(40))
    assert {each.info.status for each in trials} == {"FINISHED"}
    assert max(each.data.metrics.get("trainings_beside", 0) for each in trials) > 8


@pytest.mark.slow
@pytest.mark.cluster
def test_a_study_outlives_a_node_and_the_tracking_server(root, database, tmp_path):
    write_folder(root)
    slow = {"trees": 1000, "stages": 4, "tree_samples": 20_000, "cell_size": 1, "minutes": 0.05}
    settings = FOREST | slow | {"data": root.name, "variant": "rgb,own", "trials": 2, "out": "out"}
    settings["plugins"] = file = plugin("@segbench.step\ndef own(image): return 1 - image")
    at_home = {"XDG_DATA_HOME": str(tmp_path / "home")}  # The nodes have never seen that file.
    with TrackingServer(tmp_path) as server, RayCluster() as cluster:
        client = MlflowClient(server.url)
        command = ["segbench", "run", *flags(ray=cluster.address, **settings)]
        environment = cluster.environment | at_home | {"MLFLOW_TRACKING_URI": server.url}
        study = started(command, "study.log", **environment)

        def both_are_training():
            assert study.poll() is None, Path("study.log").read_text()
            running = runs(client, "trial", "and attributes.status = 'RUNNING'")
            return len([each for each in running if each.data.metrics]) == 2

        try:
            wait_until(both_are_training)
            file.unlink()
            assert all(any(cache.rglob("*.npy")) for cache in cluster.caches)
            servers = [process for node in range(2) for process in cluster.processes(node)]
            listening = [one for each in servers for one in each.net_connections() if not one.raddr]
            assert {each.laddr.ip.removeprefix("::ffff:") for each in listening} == {"127.0.0.1"}
            cluster.kill(1)
            server.kill()
            server.start()
            assert study.wait(300) == 0, Path("study.log").read_text()
        finally:
            kill_tree(study)
        found = {level: runs(client, level) for level in ("combination", "trial", "final")}
        assert {level: [one.info.status for one in found[level]] for level in found} == {
            "combination": ["FINISHED"] * 2,
            "trial": ["FINISHED"] * 4,
            "final": ["FINISHED"] * 2,
        }
        for training in found["trial"] + found["final"]:
            history = client.get_metric_history(training.info.run_id, "curve/val_miou")
            assert max(point.step for point in history) == 8
        assert len({each.data.tags["segbench.timed_on"] for each in found["combination"]}) == 1
        assert trial_states(database) == [{True: 2}] * 2
        assert all(float(row["latency_ms"]) > 0 for row in rows_of("out/results.csv"))
        password = make_url(database).password.encode()
        written = [*tmp_path.rglob("*"), *Path(os.environ["XDG_DATA_HOME"]).rglob("*")]
        assert not [path for path in written if path.is_file() and password in path.read_bytes()]
