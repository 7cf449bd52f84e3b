import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import optuna
import pytest
from commands import CHECKOUT, call, client_of, flags, rows_of, runs_of
from PIL import Image
from scenes import save, write_folder
from sklearn import metrics

import segbench

pytestmark = pytest.mark.slow

COLUMNS = (
    "variant model train_miou val_miou val_accuracy val_mean_accuracy val_loss test_miou "
    "test_accuracy test_mean_accuracy train_seconds preprocess_ms inference_ms latency_ms "
    "parameters model_uri"
).split()
TINY = {"variant": "rgb", "model": "unet", "depth": 1, "width": 4, "epochs": 2}


def test_results_have_a_row_for_each_combination_and_equal_its_run(study):
    assert list(study.rows[0])[: len(COLUMNS)] == COLUMNS
    assert [(row["variant"], row["model"]) for row in study.rows] == [
        ("rgb_lbp", "unet3"),
        ("rgb_lbp", "unet4"),
    ]
    for row, run in zip(study.rows, runs_of(study.folder, "combination"), strict=True):
        assert {name: float(row[name]) for name in COLUMNS[2:-1]} == {
            name: run.data.metrics[name] for name in COLUMNS[2:-1]
        }
        assert float(row["val_miou"]) > 0.6


def test_runs_nest_and_finish(study):
    runs = {run.info.run_id: run for run in runs_of(study.folder)}

    def level(run_id):
        return runs[run_id].data.tags["segbench.level"] if run_id else None

    nesting = Counter(
        (level(run.data.tags.get("mlflow.parentRunId")), level(key)) for key, run in runs.items()
    )
    assert nesting == {
        (None, "study"): 1,
        ("study", "combination"): 2,
        ("combination", "trial"): 4,
        ("combination", "final"): 2,
    }
    assert {run.info.status for run in runs.values()} == {"FINISHED"}
    assert {run.data.tags["segbench.synthetic"] for run in runs.values()} == {"false"}


def test_trials_never_see_test_and_finals_take_the_best_with_a_new_seed(study):
    trials, finals = runs_of(study.folder, "trial"), runs_of(study.folder, "final")
    assert not [key for run in trials for key in run.data.metrics if "test" in key]
    seeds = [{run.data.params["training_seed"] for run in runs} for runs in (trials, finals)]
    assert len(seeds[0]) == len(seeds[1]) == 1
    assert seeds[0] != seeds[1]
    best = max(trials[:2], key=lambda run: run.data.metrics["val_miou"])
    for name in ("optimizer", "learning_rate", "weight_decay", "dropout", "batch_size"):
        assert finals[0].data.params[name] == best.data.params[name]


def test_trials_and_runs_link_to_each_other(study):
    storage = f"sqlite:///{study.folder}/.segbench/mlflow/optuna.db"
    for run in runs_of(study.folder, "trial"):
        trials = optuna.load_study(study_name=run.data.tags["optuna.study"], storage=storage).trials
        trial = trials[int(run.data.tags["optuna.trial"])]
        assert (trial.user_attrs["mlflow_run_id"], trial.value) == (
            run.info.run_id,
            run.data.metrics["val_miou"],
        )


def test_a_final_run_has_curves_class_scores_and_each_images_counts(study):
    client, final = client_of(study.folder), runs_of(study.folder, "final")[0]
    for curve in ("train_loss", "val_loss", "train_miou", "val_miou"):
        history = client.get_metric_history(final.info.run_id, f"curve/{curve}")
        assert sorted(point.step for point in history) == list(range(1, 9))
    by_class = [
        value for key, value in final.data.metrics.items() if key.startswith("val_class_iou/")
    ]
    assert (len(by_class), np.mean(by_class)) == (3, pytest.approx(final.data.metrics["val_miou"]))
    assert final.data.metrics["peak_memory_mb"] > 100
    folder = Path(client.download_artifacts(final.info.run_id, ""))
    assert {"confusion_val.png", "predictions_val.png"} <= set(os.listdir(folder))
    _, true, predicted, pixels = np.load(folder / "confusion_test.npz")["counts"].T
    assert pixels[true == predicted].sum() / pixels.sum() == final.data.metrics["test_accuracy"]


def test_the_output_is_plain_and_ends_with_what_to_do(study):
    assert "\x1b" not in study.done.stdout
    assert "Recommended: variant=rgb_lbp" in study.done.stdout
    assert "segbench ui" in study.done.stdout
    assert all("mlflow" in line for line in study.done.stderr.splitlines() if "--" not in line)


PROGRAM = """
import importlib.abc, sys
from pathlib import Path

class NoSegbench(importlib.abc.MetaPathFinder):
    def find_spec(self, name, *rest):
        assert name != "segbench"

sys.meta_path.insert(0, NoSegbench())
import mlflow, models, preprocessing

model = mlflow.pyfunc.load_model(sys.argv[1])
assert model.predict(model.input_example)["mask"][0].startswith(b"\\x89PNG")
masks = model.predict({"image": [Path(path).read_bytes() for path in sys.argv[2:]]})["mask"]
for index, mask in enumerate(masks):
    Path(f"{index}.png").write_bytes(mask)
assert models.MINE and preprocessing.MINE
"""


def test_a_logged_model_reproduces_its_score_without_segbench(study):
    client, final = client_of(study.folder), runs_of(study.folder, "final")[0]
    names = np.load(client.download_artifacts(final.info.run_id, "confusion_val.npz"))["images"]
    for module in ("models", "preprocessing"):
        save(f"{module}.py", "MINE = True")
    images = [study.folder / "my data" / name for name in names]
    command = [sys.executable, save("program.py", PROGRAM), study.rows[0]["model_uri"], *images]
    subprocess.run(
        command, env=os.environ | {"MLFLOW_TRACKING_URI": client.tracking_uri}, check=True
    )

    truth = np.ravel([Image.open(str(image).replace("images/", "masks/")) for image in images])
    predicted = np.ravel([Image.open(f"{index}.png") for index in range(len(images))])
    miou = metrics.jaccard_score(truth[truth != 255], predicted[truth != 255], average="macro")
    assert miou == pytest.approx(float(study.rows[0]["val_miou"]), abs=1e-9)
    assert not list(study.folder.rglob("*.pkl"))


def test_two_stores_give_the_same_scores_and_a_fresh_study_has_its_own_trials(root, monkeypatch):
    write_folder(root, count=8)
    tables = []
    for store in ("one", "two", "two"):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{store}.db")
        tables.append(segbench.run(data=root, trials=2, seeds=2, fresh=True, **TINY))
    scores = [table[COLUMNS[2:7]].to_dict() for table in tables]
    assert scores[0] == scores[1] == scores[2]
    summaries = optuna.get_all_study_summaries("sqlite:///.segbench/two/optuna.db")
    assert [summary.n_trials for summary in summaries] == [2, 2]
    assert tables[0]["test_miou"].isna().all()


def test_a_diverged_trial_is_recorded_and_the_study_goes_on(root):
    write_folder(root)
    search = {"optimizer": ["sgd"], "learning_rate": [1e30, 0.05]}
    segbench.run(data=root, trials=4, learning_rate=1e30, search=search, **TINY)
    outcomes = {
        run.data.params["learning_rate"]: (run.data.tags["segbench.outcome"], run.info.status)
        for run in runs_of(".", "trial")
    }
    assert outcomes == {"1e+30": ("diverged", "FAILED"), "0.05": ("complete", "FINISHED")}


def test_a_failed_combination_fails_the_study_and_spares_the_others(root):
    write_folder(root)
    settings = TINY | {"optimizer": "sgd", "learning_rate": "1e30,0.05", "workers": 2}
    done = call("segbench", "run", *flags(data=root, trials=0, out="out", **settings))
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert [bool(row["val_miou"]) for row in rows_of("out/results.csv")] == [False, True]
    assert [row["test_miou"] for row in rows_of("out/results.csv")] == ["", ""]
    assert Counter(run.info.status for run in runs_of(".")) == {"FAILED": 3, "FINISHED": 2}


def test_all_skips_colour_spaces_on_deep_grey_images_and_leaves_the_data_alone(root, capsys):
    for name, labels in write_folder(root).items():
        save(root / name, (labels * 900 + int(Path(name).stem)).astype(np.uint16))
    before = {path: path.stat().st_mtime_ns for path in root.rglob("*")}
    table = segbench.run(data=root, trials=0, **TINY | {"variant": "all"})
    assert list(table["variant"]) == ["rgb", "rgb_superpixels", "rgb_lbp"]
    assert "Skipping hsv, lab, rgb_hsv_lab" in capsys.readouterr().out
    assert before == {path: path.stat().st_mtime_ns for path in root.rglob("*")}
    with pytest.raises(segbench.InputError, match="hsv needs colour"):
        segbench.run(data=root, variant="all,hsv")


def test_bad_data_under_mlflow_run_leaves_no_run_running(root):
    write_folder(root)
    save(root / "masks/0.png", b"")
    done = call(
        "mlflow", "run", CHECKOUT, "--env-manager", "local", "-P", f"data={root}", "-P", "out=out"
    )
    assert done.returncode != 0
    assert "Traceback" not in done.stderr
    assert [run.info.status for run in runs_of(".")] == ["FAILED"]
    assert json.loads(Path("out/check.json").read_text())["problems"][0]["level"] == "error"
