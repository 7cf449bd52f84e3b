"""The manual's step and network in one study, and their models once the files are gone."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from commands import FOREST, call, client_of, flags, rows_of, runs_of
from PIL import Image
from plugging import EXAMPLES, MANUAL, plugin
from scenes import save, write_folder

import segbench

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("plugged")]

FILES = "my_steps.py", "my_networks.py"
WITHOUT_SEGBENCH = """
import sys
sys.modules["segbench"] = None
import keras, mlflow, pandas as pd

model = mlflow.pyfunc.load_model(sys.argv[1])
masks = model.predict(pd.DataFrame({"image": [open(sys.argv[2], "rb").read()]}))
open("served.png", "wb").write(masks["mask"][0])
assert not keras.saving.get_custom_objects()
"""


@pytest.fixture(scope="module")
def compared(tmp_path_factory, _own_home):
    folder = tmp_path_factory.mktemp("plugged")
    write_folder(folder / "photos", 10)
    files = [save(folder / name, EXAMPLES[name]) for name in FILES]
    command = shlex.split(re.search(r"```sh\n(.*?)```", MANUAL, re.DOTALL)[1].replace("\\\n", ""))
    tiny = flags(trials=0, epochs=12, learning_rate=0.02, size="38x26", width=2, workers=1)
    done = call(*command, *tiny, cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    for file in files:
        file.unlink()
    rows = {(row["variant"], row["model"]): row for row in rows_of(folder / "results/results.csv")}
    return SimpleNamespace(folder=folder, rows=rows, image=folder / "photos/images/0.png")


def test_both_are_compared_with_ours_and_load_back_in_new_processes(compared, monkeypatch):
    assert all(len(EXAMPLES[name].splitlines()) < 30 for name in FILES)
    assert len(compared.rows) == 4
    named = [run.data.params.get("plugins", "") for run in runs_of(compared.folder, "combination")]
    assert [re.findall(r"\w+\.py", each) for each in named] == [
        ["my_networks.py"],
        [],
        ["my_steps.py", "my_networks.py"],
        ["my_steps.py"],
    ]
    row = compared.rows["rgb_contrast", "small"]
    uri = row["model_uri"]
    assert float(row["test_miou"]) > 0.6
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client_of(compared.folder).tracking_uri)

    assert call("segbench", "evaluate", uri, "--out", "scores").returncode == 0
    assert json.loads(Path("scores/metrics.json").read_bytes())["miou"] == float(row["test_miou"])
    mask = segbench.load(uri)(compared.image)
    with monkeypatch.context() as stranger:
        stranger.setenv("XDG_DATA_HOME", str(Path("nobody").absolute()))
        subprocess.run([sys.executable, "-c", WITHOUT_SEGBENCH, uri, compared.image], check=True)
    np.testing.assert_array_equal(Image.open("served.png"), mask)

    assert segbench.export(uri, "onnx")["agreement"] > 0.999
    assert [path.name[9:] for path in Path("onnx/plugins").iterdir()] == ["my_steps.py"]
    assert "tensorflow" not in Path("onnx/requirements.txt").read_text()
    step = json.loads(Path("onnx/description.json").read_bytes())["before_the_model"][3]["steps"][1]
    assert (step["plugin"], step["arguments"]) == ("my_steps.py", {"radius": 4})
    assert step["what"].startswith("How far each pixel's")
    without = "import sys; sys.modules['keras'] = sys.modules['tensorflow'] = None; import segbench"
    program = f"{without}; segbench.predict('onnx', sys.argv[1], 'masks')"
    subprocess.run([sys.executable, "-c", program, compared.image], check=True)
    assert np.mean(mask == Image.open("masks/0.png")) > 0.999


def test_a_bad_step_ends_the_command_before_any_run(root):
    write_folder(root)
    plugin("@segbench.step\ndef own(image, my_band=0):\n  return image[..., my_band]")
    settings = FOREST | {"variant": "rgb,own", "plugins": "mine.py", "data": root}
    settings |= {"own.my_band": "0,7"}
    done = call("segbench", "run", *flags(**settings))
    assert done.returncode == 2
    assert done.stderr.startswith("Error: mine.py, line 4: `own` raised IndexError")
    assert done.stderr.endswith("own.my_band=7.\n")
    assert not Path("mlflow.db").exists()
