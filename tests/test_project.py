"""The files that must agree with each other."""

import subprocess
import sys
import tomllib
import zipfile

import pytest
import typer
import yaml
from commands import CHECKOUT
from segbench.models.runtimes import FORMATS
from segbench.pipelines.cli import app
from segbench.pipelines.options import SETTINGS

import segbench


def read(name):
    return (CHECKOUT / name).read_text("utf-8")


def test_conda_has_the_pins_of_pyproject():
    project = tomllib.loads(read("pyproject.toml"))["project"]
    extras = [pin for name in sorted(FORMATS) for pin in project["optional-dependencies"][name]]
    pins = project["dependencies"] + [pin for pin in extras if not pin.startswith("segbench[")]
    assert yaml.safe_load(read("conda.yaml"))["dependencies"][-1]["pip"] == pins
    assert all("==" in pin for pin in pins)


def test_mlproject_has_every_command_that_ends_and_sets_nothing():
    commands = typer.main.get_command(app).commands
    entries = yaml.safe_load(read("MLproject"))["entry_points"]
    entries["run"] = entries.pop("main")
    assert commands.keys() - entries.keys() == {"ui"}
    for name, entry in entries.items():
        entry.setdefault("parameters", {})
        required = [key for key, each in entry["parameters"].items() if each == "string"]
        optional = [key for key in entry["parameters"] if key not in required]
        words = [f"{{{key}}}" for key in required] + [f"--{key} {{{key}}}" for key in optional]
        assert entry["command"] == " ".join(["python -m segbench", name, *words])
        flags = {flag.replace("-", "_") for each in commands[name].params for flag in each.opts}
        assert {f"__{key}" for key in optional} <= flags
        assert all(
            entry["parameters"][key] == {"type": "string", "default": ""} for key in optional
        )


def test_every_public_name_exists():
    assert all(callable(getattr(segbench, name)) for name in segbench.__all__)


def test_the_docs_name_every_setting():
    assert not [name for name in SETTINGS if f"`{name}`" not in read("docs/settings.md")]


@pytest.mark.slow
def test_the_wheel_installs_one_top_level_name(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=CHECKOUT, check=True)
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert {name.partition("/")[0] for name in names if "dist-info" not in name} == {"segbench"}
    assert {"segbench/models/metrics.py", "segbench/studies/thesis.yaml"} <= set(names)
