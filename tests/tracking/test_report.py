"""The report of a real study, whose names are all meant to be mistaken for something else."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from commands import FOREST, call, client_of, flags, rows_of, runs_of
from playwright.sync_api import sync_playwright
from recorded import write_timings
from scenes import save, write_folder
from segbench.pipelines.report import report, results
from segbench.tracking.method import method_tags
from segbench.tracking.report.formats import latex, markdown
from segbench.tracking.report.palette import distinct_colours
from skimage.color import rgb2lab

from segbench.errors import InputError

pytestmark = pytest.mark.slow

CLASSES = ["<b>x</b>", "=1+1", "a_b & 50%", "[it's] $x^$ | \\"]
NAME = "<i>it's</i> 50%"


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reported")
    write_folder(folder / "data", 20)
    for path in list(folder.glob("data/*/*.png")):
        path.rename(path.with_name(f"<u>{path.name}"))
    save(folder / "data/classes.json", json.dumps({name: at for at, name in enumerate(CLASSES)}))
    settings = flags(**FOREST | {"variant": "rgb,rgb_lbp"}, data="data", workers=1)
    settings += flags(trials=4, seeds=2, name=NAME, out="out")
    ran = call("segbench", "run", *settings, cwd=folder)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    shutil.rmtree(folder / "data")  # A report needs nothing but the store.
    (study,) = runs_of(folder, "study")
    return SimpleNamespace(folder=folder, out=folder / "out", said=ran.stdout, study=study)


def test_the_statistics_score_as_the_study_did(done, monkeypatch):
    monkeypatch.chdir(done.folder)
    table = results()
    assert list(table.val_score) == pytest.approx(list(table.val_miou), abs=1e-12)
    assert list(table.test_score) == pytest.approx(list(table.test_miou), abs=1e-12)
    (chosen,) = table.query("recommended").variant
    assert f"Recommended: variant={chosen}," in done.said


def test_the_command_rebuilds_the_same_page_that_the_study_logged(done, tmp_path):
    ran = call("segbench", "report", *flags(study="", tolerance="", out=tmp_path), cwd=done.folder)
    assert ran.returncode == 0, ran.stderr
    logged = client_of(done.folder).download_artifacts(done.study.info.run_id, "report.html")
    assert (tmp_path / "report.html").read_bytes() == Path(logged).read_bytes()
    assert (tmp_path / "report/trade_off.pdf").read_bytes().startswith(b"%PDF")
    assert len(rows_of(tmp_path / "results.csv")) == 2


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_works_offline_and_its_names_stay_text(done, width):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        complaints, requests = [], []
        page.on("console", lambda each: complaints.append(each.text))
        page.on("request", lambda each: requests.append(each.url))
        page.goto((done.out / "report.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate("[...document.images].every(each => each.naturalWidth > 0)")
        assert page.locator("b, i, u").count() == 0
        assert page.locator("h1").inner_text() == NAME
        assert page.locator("p").first.inner_text().startswith("Use rgb")
        assert set(CLASSES) <= set(page.locator("th").all_inner_texts())
        assert any("<u>" in title for title in page.locator("h4").all_inner_texts())
        assert len(page.locator("section").all()) == 10
        page.get_by_role("link", name="Method").click()
        assert page.evaluate("scrollY") > 2000
        assert complaints == []


def test_names_stay_text_in_tables(done):
    assert list(rows_of(done.out / "report/class_iou.csv")[0])[1:4] == [
        "<b>x</b>",
        "'=1+1",
        "a_b & 50%",
    ]
    written = (done.out / "report/confusion.tex").read_text()
    assert r"\textless{}b\textgreater{}x" in written
    assert r"a\_b \& 50\% &" in written
    assert r"\<b\>x\</b\>" in (done.out / "report/report.md").read_text()
    assert latex("[a]\n~\\") == r"{[}a{]} \textasciitilde{}\textbackslash{}"
    assert markdown("rgb_lbp _a_ | ![b](c)") == r"rgb_lbp \_a\_ \| \!\[b\](c)"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_table_and_figure_goes_into_a_paper(done, tmp_path):
    shutil.copytree(done.out / "report", tmp_path, dirs_exist_ok=True)
    body = [rf"\input{{{path.name}}}\par" for path in tmp_path.glob("*.tex")]
    body += [rf"\includegraphics{{{path.name}}}\par" for path in tmp_path.glob("*.pdf")]
    head = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    save("paper.tex", "\n".join([head, *body, r"\end{document}"]))
    ran = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, input=b"")
    assert ran.returncode == 0, ran.stdout[-1000:]


def test_runs_are_described_and_keep_their_link_to_optuna(done):
    assert done.study.data.tags["mlflow.note.content"].startswith("**Use rgb")
    for run in runs_of(done.folder, "combination"):
        assert re.search(
            r"(?s)Optuna dashboard.*Rank \d of 2", run.data.tags["mlflow.note.content"]
        )
        low, high = (run.data.metrics[f"val_objective_{end}"] for end in ("low", "high"))
        assert low <= run.data.metrics["val_objective"] <= high


def test_the_recommended_model_loads_by_an_alias_that_moves_only_when_named(done, monkeypatch):
    monkeypatch.chdir(done.folder)
    client, table = client_of(done.folder), results()
    uri, name, alias = re.search(r"(models:/(\S+)@(\S+))", done.said).group(1, 2, 3)
    (chosen,) = table.query("recommended").model_uri
    load = f"import mlflow; print(mlflow.pyfunc.load_model({uri!r}).metadata.model_id)"
    assert chosen.endswith(python(load, done.folder))
    other = table.query("not recommended").iloc[0]
    timings = write_timings((other.model_uri, 4))
    report(timings=timings, max_latency_ms=5, alias="champion", out="again")
    assert client.get_model_version_by_alias(name, "champion").source == other.model_uri
    assert client.get_model_version_by_alias(name, alias).source == chosen


def python(code, folder):
    ran = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.split()[-1]


def test_bad_input_is_refused_with_the_fix(done, monkeypatch):
    with pytest.raises(InputError, match="No study was found here"):
        report()
    assert not os.listdir()
    monkeypatch.chdir(done.folder)
    for settings, message in (
        ({"tolerence": 0.1}, "Did you mean 'tolerance'"),
        ({"alias": "latest"}, "alias=latest is not valid"),
        ({"out": "mlflow.db"}, "is a file"),
    ):
        with pytest.raises(InputError, match=message):
            report(**settings)


def test_the_command_that_repeats_a_study_is_quoted_and_holds_no_password():
    settings = {"data": "it's", "size": ["4x3", "8x6"], "at": "ray://me:pw@host", "out": "x"}
    command = method_tags(settings)["segbench.command"]
    assert shlex.split(command)[2:] == ["--data", "it's", "--size", "4x3,8x6", "--at", "ray://host"]


def test_a_dozen_classes_stay_apart_without_red_and_green():
    seen = rgb2lab(distinct_colours(12) / 255)[:, ::2]  # Lightness, and blue against yellow.
    apart = np.linalg.norm(seen[:, None] - seen, axis=2)
    assert apart[np.triu_indices(12, 1)].min() > 10
