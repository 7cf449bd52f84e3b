import json
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from bad_data import CASES
from commands import call, flags
from PIL import Image
from scenes import blocks, photo, png_of_size, save, write_folder
from segbench.pipelines import cli

import segbench


@pytest.mark.parametrize("command", [[], ["run"], ["check"]])
def test_help_imports_nothing_heavy(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "segbench", *command, "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"tensorflow", "keras", "mlflow", "optuna", "numpy"}


def test_the_predictor_imports_no_framework():
    program = "import sys, segbench; segbench.Predictor; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert not {"tensorflow", "mlflow", "optuna"} & set(done.stdout.split())


def test_a_mistyped_option_gets_the_nearest_match():
    done = call("segbench", "run", "--trails", "3")
    assert done.returncode == 2
    assert "--trials" in done.stderr


def test_check_reports_what_it_understood(root):
    truth = write_folder(root, count=10)
    save(root / "classes.txt", "[red]sky\nroad\ncar\nvoid")
    save(root / "images/alone.png", photo(blocks(50)))
    done = call("segbench", "check", *flags(data=root, out="out", size="8x8"))
    assert (done.returncode, done.stderr) == (0, "")
    for expected in ("[red]sky", "33.33%", "6 train, 2 val, 2 test", "alone.png", "kept at 8x8"):
        assert expected in done.stdout
    report = json.loads(Path("out/check.json").read_text())
    assert report["images"] == {"train": 6, "val": 2, "test": 2}
    assert report["pixels"] == {
        name: sum((labels == label).sum() for labels in truth.values())
        for label, name in enumerate(["[red]sky", "road", "car"])
    }
    for picture in ("contact_sheet.png", "class_balance.png"):
        assert len(Image.open(f"out/{picture}").getcolors(1 << 24)) > 10


def test_check_says_which_classes_the_working_size_loses(root):
    def with_a_line(labels, _):
        labels = labels % 2
        labels[9] = 2
        return labels

    write_folder(root, mask=with_a_line)
    report = segbench.check(data=root, size="12x8")
    assert report["surviving"] == {"0": 1, "1": 1, "2": 0}
    assert "Much of 2 is lost at 12x8" in report["suggestions"][-1]


@pytest.mark.parametrize("name", CASES)
def test_a_refusal_exits_before_any_run_is_made(root, name, monkeypatch, capsys):
    spoil, settings = CASES[name]
    write_folder(root)
    words = spoil(root)
    monkeypatch.setattr(sys, "argv", ["segbench", "run", *flags(data=str(root), **settings)])
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(SystemExit) as leaving:
        cli.main()
    output = "".join(capsys.readouterr())
    assert leaving.value.code == 2
    assert all(word in output for word in words)
    assert not Path("mlflow.db").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems ignore the cap")
def test_a_huge_image_is_refused_from_its_header(root):
    write_folder(root)
    save(root / "images/0.png", png_of_size(60_000, 60_000))
    done = subprocess.run(
        [sys.executable, "-m", "segbench", "check", "--data", root],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert "past the limit" in done.stderr


def test_names_that_the_output_cannot_encode_do_no_harm(root, monkeypatch):
    write_folder(root)
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = call("segbench", "check", "--data", root, "--out", "résumé")
    assert (done.returncode, done.stderr) == (0, "")


def test_an_out_that_is_a_file_is_refused_before_training():
    done = call("segbench", "run", "--out", save("taken", "mine"))
    assert (done.returncode, Path("taken").read_text()) == (2, "mine")
    assert "cannot be written to" in done.stderr


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("run --dry-run", "run --dry-run=true"),
        ("run --fresh --seed 1", "run --fresh=true --seed 1"),
        ("export --int8 model", "export --int8=true model"),
        ("run --dry_run False", "run --dry_run False"),
        ("run --flip true,false", "run --flip true,false"),
        ("run folds=5 --fresh batch_size=2", "run --folds=5 --fresh=true --batch_size=2"),
        ("run --name seed=1 --seed=2 seeds=3", "run --name seed=1 --seed=2 --seeds=3"),
        ("run --canny.sigma 2", "run --own canny.sigma --own 2"),
        ("run canny.sigma=2", "run --own canny.sigma --own=2"),
        ("predict model x=1.png", "predict model x=1.png"),
    ],
)
def test_a_switch_needs_no_value_and_a_setting_no_dashes(typed, meant):
    assert cli.spelled_out(typed.split()) == meant.split()
