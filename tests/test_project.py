"""The files that must agree with each other."""

import re
import subprocess
import sys
import tomllib
import zipfile

import pytest
import yaml
from commands import CHECKOUT
from segbench.pipelines.options import SETTINGS


def read(name):
    return (CHECKOUT / name).read_text("utf-8")


def test_conda_has_the_pins_of_pyproject():
    pins = tomllib.loads(read("pyproject.toml"))["project"]["dependencies"]
    assert yaml.safe_load(read("conda.yaml"))["dependencies"][-1]["pip"] == pins
    assert all("==" in pin for pin in pins)


def test_mlproject_passes_real_settings_and_sets_none():
    for entry in yaml.safe_load(read("MLproject"))["entry_points"].values():
        names = list(entry["parameters"])
        assert set(names) <= {"config", *SETTINGS}
        assert re.findall(r"--(\w+) \{\1\}", entry["command"]) == names
        assert all(
            each == {"type": "string", "default": ""} for each in entry["parameters"].values()
        )


def test_the_docs_name_every_setting():
    assert not [name for name in SETTINGS if f"`{name}`" not in read("docs/settings.md")]


@pytest.mark.slow
def test_the_wheel_installs_one_top_level_name(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=CHECKOUT, check=True)
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert {name.partition("/")[0] for name in names if "dist-info" not in name} == {"segbench"}
    assert {"segbench/models/metrics.py", "segbench/studies/thesis.yaml"} <= set(names)
