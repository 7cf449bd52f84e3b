"""A study's model, exported, scored and served."""

import base64
import io
import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
import requests
from commands import CHECKOUT, FOREST, call, client_of, environment, runs_of
from PIL import Image
from scenes import png_of_size, save, write_folder
from segbench.models.runtimes import FORMATS
from segbench.pipelines.assessment import AssessmentTask
from segbench.pipelines.latency import LatencyTask
from segbench.pipelines.options import Recipe
from segbench.pipelines.shipping.stored import locate
from serving import serving

import segbench

pytestmark = pytest.mark.slow


@pytest.fixture
def uri(study, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client_of(study.folder).tracking_uri)
    return study.rows[0]["model_uri"]


@pytest.fixture
def images(study):
    return sorted((study.folder / "my data/images").iterdir())


def test_a_model_finds_its_own_data_and_repeats_the_studys_scores(study, uri):
    for split, wanted in (("test", None), ("val", "val")):
        scores = segbench.evaluate(uri, split=wanted)
        assert (scores["split"], scores["miou"]) == (split, float(study.rows[0][f"{split}_miou"]))
    with pytest.raises(segbench.InputError, match="split in another way"):
        segbench.evaluate(uri, data_seed=5)


def test_every_kind_of_address_finds_the_model(study, uri):
    client, final = client_of(study.folder), runs_of(study.folder, "final")[0]
    client.create_registered_model("addressed")
    version = client.create_model_version("addressed", uri).version
    client.set_registered_model_alias("addressed", "best", version)
    logged = client.get_logged_model(uri.removeprefix("models:/"))
    for address in (
        "models:/addressed@best",
        f"models:/addressed/{version}",
        "models:/addressed/latest",
        f"runs:/{final.info.run_id}/{logged.name}",
        logged.artifact_location.removeprefix("file://"),
    ):
        with locate(address) as stored:
            assert (stored.uri, stored.manifest.variant) == (uri, "rgb_lbp")
    client.delete_registered_model("addressed")
    with pytest.raises(segbench.InputError, match="not in this tracking store"):
        segbench.load("models:/addressed@best")


@pytest.mark.parametrize("format", FORMATS)
def test_an_int8_export_is_scored_against_its_source(study, uri, format):
    record = segbench.export(uri, "out", format=format, int8=True, max_loss=0.05)
    assert record == json.loads(Path("out/export.json").read_text())
    assert (record["model_uri"], record["format"]) == (uri, f"{format}_int8")
    assert record["source_miou"] == float(study.rows[0]["val_miou"])
    assert record["agreement"] > 0.95
    assert record["bytes"] < 3 * int(study.rows[0]["parameters"])
    assert (
        segbench.evaluate("out", data=study.folder / "my data", split="val")["miou"]
        == record["miou"]
    )
    held = b"".join(path.read_bytes() for path in Path("out").rglob("*.*"))
    assert not [path for path in (study.folder, CHECKOUT) if bytes(path) in held]


def test_mlflow_run_exports_what_the_description_can_run(study, uri, images):
    parameters = "-P", f"model={uri}", "-P", "int8=false", "-P", "out=my export"
    store = client_of(study.folder)
    done = call("mlflow", "run", CHECKOUT, "-e", "export", "--env-manager", "local", *parameters)
    store.delete_run(re.search(r"ID '(\w+)'", done.stderr)[1])  # Other tests count the runs.
    assert done.returncode == 0, done.stderr
    source, exported = segbench.load(uri), segbench.load("my export")
    assert np.mean([source(image) == exported(image) for image in images]) >= 0.999

    import onnxruntime

    folder, vectors = Path("my export"), Path("my export/test_vectors")
    described = json.loads((folder / "description.json").read_text("utf-8"))
    image, size = np.asarray(Image.open(vectors / "image.png")), described["before_the_model"][1]
    channels = np.load(vectors / "channels.npy")
    assert list(channels.shape) == described["input"]["shape"]
    reduced = cv2.resize(image, (size["width"], size["height"])) / 255
    np.testing.assert_allclose(channels[0, ..., :3], reduced, atol=1e-6)
    session = onnxruntime.InferenceSession(folder / described["files"][0])
    (scores,) = session.run([described["output"]["name"]], {described["input"]["name"]: channels})
    np.testing.assert_allclose(scores, np.load(vectors / "scores.npy"), atol=1e-4)
    ids = np.array([each["id"] for each in described["classes"]])
    mask = ids[cv2.resize(scores[0], image.shape[1::-1]).argmax(axis=2)]
    assert np.mean(mask == Image.open(vectors / "mask.png")) >= 0.999


def test_an_export_that_loses_too_much_writes_nothing_unless_allowed(uri, monkeypatch):
    runtime = FORMATS["onnx"].load()
    honest = runtime.predict_scores
    monkeypatch.setattr(runtime, "predict_scores", lambda *given: -honest(*given))
    with pytest.raises(segbench.SegbenchError, match=r"loses \d+\.\d+ mIoU points"):
        segbench.export(uri, "out")
    assert not Path("out").exists()
    assert segbench.export(uri, "out", max_loss=1)["miou"] < 0.1
    with pytest.raises(segbench.InputError, match="is an export itself"):
        segbench.export("out", "again")


def test_a_saved_predictor_is_assessed_again_under_other_settings(study, uri, load):
    dataset = load(study.folder / "my data", size="36x24")

    def assess(source, keep_in, **deployment):
        recipe = Recipe(variant="rgb_lbp", model="unet3", **deployment)
        trained = AssessmentTask(source, dataset, recipe, Path(keep_in)).run(None)
        return trained.evaluations["val"].scores.summary()["miou"]

    with locate(uri) as stored:
        deployed = assess(stored.folder, "one", runtime="litert", postprocess="flip+smooth")
    plain = assess(Path("one"), "two")
    assert plain == float(study.rows[0]["val_miou"]) != deployed
    assert segbench.evaluate("one", data=study.folder / "my data", split="val")["miou"] == deployed
    assert "tensorflow" not in Path("one/requirements.txt").read_text()
    assert LatencyTask(Path("one"), dataset).run(None)["postprocess_ms"] > 0


def test_a_folds_forest_keeps_its_val_and_exports_as_its_arrays(root):
    write_folder(root, count=4)
    tiny = FOREST | {"variant": "rgb_textons", "trials": 0, "runtime": "onnx", "folds": 2}
    segbench.run(data=root, workers=1, **tiny)
    final = runs_of(".", "final")[1].data
    uri = final.tags["segbench.model_uri"]
    assert segbench.evaluate(uri)["miou"] == final.metrics["val_miou"]
    with pytest.raises(segbench.InputError, match="is not an export"):
        segbench.export(uri, root)
    segbench.export(uri, "out")
    notes = save("out/notes.txt", "mine")
    record = segbench.export(uri, "out", format="litert", postprocess="smooth")
    assert (record["format"], record["agreement"], notes.read_text()) == ("native", 1, "mine")
    assert segbench.load("out").manifest.deployment.postprocess == "smooth"


@pytest.fixture
def server(uri):
    with serving(uri) as address:
        yield address


def request_of(file):
    return json.dumps({"dataframe_records": [{"image": base64.b64encode(file).decode()}]})


def test_a_server_answers_every_good_request_among_bad_ones(server, uri, images):
    bad = [
        (request_of(b"words"), "is not a PNG"),
        (request_of(b""), "is not a PNG"),
        (request_of(images[0].read_bytes()[:99]), "truncated"),
        (request_of(png_of_size(30_000, 30_000)), "past the limit"),
        ('{"dataframe_records": [{"image": "é"}]}', "image|base64|ASCII"),
        ('{"dataframe_records": [{"image": null}]}', "image|bytes"),
        ('{"dataframe_records": [{"image": 3}]}', "image|bytes"),
        ('{"dataframe_records": [{"picture": "AAAA"}]}', "missing.*image"),
        ('{"dataframe_records": []}', "image"),
        ('{"image": "AAAA"}', "dataframe_records"),
        ("{", "JSON"),
    ]
    expected = list(map(segbench.load(uri), images))

    def ask(number):
        body, cause = bad[number // 10 % len(bad)]
        if number % 10:
            body = request_of(images[number % len(images)].read_bytes())
        answer = requests.post(server, body.encode(), headers={"Content-Type": "application/json"})
        if not number % 10:
            assert answer.status_code == 400, body
            assert re.search(cause, answer.json()["message"]), answer.text
            return
        png = base64.b64decode(answer.json()["predictions"][0]["mask"])
        np.testing.assert_array_equal(Image.open(io.BytesIO(png)), expected[number % len(images)])

    with ThreadPoolExecutor(8) as clients:
        list(clients.map(ask, range(1000)))

    manual = (CHECKOUT / "docs/deployment.md").read_text("utf-8")
    line = re.search(r"^printf .*?mask\.png$", manual, re.MULTILINE | re.DOTALL)[0]
    shutil.copy(images[0], "street.jpg")
    line = line.replace("http://127.0.0.1:5001/invocations", server)
    subprocess.run(line, shell=True, check=True, env=environment())
    np.testing.assert_array_equal(Image.open("mask.png"), expected[0])


TWO_MODELS = """
import sys
import mlflow, models, numpy as np, preprocessing

unpickled = []
sys.addaudithook(lambda event, about: event == "pickle.find_class" and unpickled.append(about[0]))
loaded = map(mlflow.pyfunc.load_model, sys.argv[1:3])
old, new = (model.unwrap_python_model().predictor for model in loaded)
assert np.array_equal(old(sys.argv[3]), new(sys.argv[3])[::-1])
assert not np.array_equal(old(sys.argv[3]), new(sys.argv[3]))
assert models.MINE and preprocessing.MINE
assert not [module for module in unpickled if module.startswith("segbench")], unpickled
"""


def test_models_of_two_versions_run_their_own_code_in_one_program(uri, images):
    from mlflow.artifacts import download_artifacts

    old = Path(download_artifacts(uri, dst_path="old"))
    new = shutil.copytree(old, Path("new"))
    (code,) = new.glob("artifacts/segbench_*")
    for path, before, after in (
        (code / "pipelines/predictor.py", "tiles).ids", "tiles).ids[::-1]"),
        (new / "MLmodel", code.name, "segbench_later"),
    ):
        path.write_text(path.read_text("utf-8").replace(before, after), "utf-8")
    code.rename(code.with_name("segbench_later"))
    for module in ("models", "preprocessing"):
        save(f"{module}.py", "MINE = True")
    subprocess.run([sys.executable, save("main.py", TWO_MODELS), old, new, images[0]], check=True)
    assert not [path for path in old.rglob("*") if path.suffix in (".pkl", ".nbi", ".nbc")]
