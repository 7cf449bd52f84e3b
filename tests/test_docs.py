"""Each page's code blocks are run in order, in a folder that holds a finished study.

A block under a line `<!-- not run: REASON -->` is only parsed. One with `title="FILE"` is saved.
"""

import json
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import typer
import yaml
from commands import CHECKOUT, FOREST, environment, runs_of
from manual import PAGES, anchors_of, blocks_of, links_of, quoted_commands
from scenes import blocks, photo, save
from segbench.pipelines import cli
from segbench.pipelines.options import GROUPS
from segbench.pipelines.plan import axes_of, make_plan
from segbench.pipelines.settings import gather, layered, validated
from segbench.pipelines.shipping import options
from segbench.pipelines.study import coordinator

from segbench.errors import InputError

DATA_SETS = dict.fromkeys(("DATA", "AERIAL", "CAMVID", "CITYSCAPES", "MSRC"), "photos")
OPTIONS = *GROUPS, *(each for name, each in vars(options).items() if name.endswith("Options"))
QUICKER = {"export": ["--max-loss", "1"], "time": ["--seconds", "0.05"]}


def text_of(page):
    return page.read_text("utf-8")


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def is_run(block):
    return block.language in ("sh", "python") and not (block.excuse or block.title)


def words_of(command, placeholders):
    return [placeholders.get(word, word) for word in shlex.split(command, comments=True)]


def parse(command):
    """All that can be said of a command without running it."""
    match words_of(command, DATA_SETS):
        case ["segbench", *arguments]:
            parse_segbench(arguments)
        case ["mlflow", "run", ".", *arguments]:
            entries = yaml.safe_load(text_of(CHECKOUT / "MLproject"))["entry_points"]
            pairs = list(zip(arguments[::2], arguments[1::2], strict=True))
            entry = dict(pairs).get("-e", "main")
            given = dict(value.split("=", 1) for flag, value in pairs if flag == "-P")
            declared = entries[entry]["parameters"]
            required = [given.pop(name) for name in declared if declared[name] == "string"]
            flags = [f"--{name}={value}" for name, value in given.items()]
            parse_segbench([entry.replace("main", "run"), *required, *flags])
        case ["make", target, *_]:
            assert f"\n{target}:" in text_of(CHECKOUT / "Makefile")
        case ["python", script, *_] if script.endswith(".py"):
            assert (CHECKOUT / script).is_file()


def parse_segbench(arguments):
    name, *rest = cli.spelled_out(arguments)
    group = typer.main.get_command(cli.app)
    parent = group.make_context("segbench", [name])
    given = group.commands[name].make_context(name, rest, parent).params
    own = given.pop("own", [])
    if name in ("run", "check"):
        config, data = given.pop("config"), given["data"] and "photos"
        config = CHECKOUT / config if config and (CHECKOUT / config).is_file() else config
        make_plan(
            gather(config, given | dict(zip(own[::2], own[1::2], strict=True)) | {"data": data})
        )
    elif name != "cache":
        for kind in OPTIONS:
            validated(kind, {key: value for key, value in given.items() if value is not None})


def shrunk(config, given):
    """One combination of the study, on a tiny budget. It is a forest, unless that is ruled out."""
    settings = gather(config, given)
    models = {each.recipe.model for each in make_plan(settings).combinations}
    one = {name: values[-1] for name, values in axes_of(settings).items()}
    if "forest" in models or not settings.keys() & {"model", "cases"}:
        one |= {name: FOREST[name] for name in FOREST if name != "variant"}
    budget = {} if "total_minutes" in settings else {"epochs": 1}  # A forest ends with its trees.
    return layered(settings, one, budget, {"trials": 0, "seeds": 1, "weights": "random"})


@pytest.fixture
def placeholders(study, monkeypatch):
    """Also fills the folder with what the pages speak of."""
    shutil.copytree(study.folder / "my data", "photos")
    shutil.copytree(study.folder / "my data/masks", "their_masks")
    shutil.copy(study.folder / "mlflow.db", ".")
    for name in ("new_photos/a.png", "street.jpg"):
        save(name, photo(blocks(50)))
    monkeypatch.setattr(coordinator, "gather", shrunk)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    (first,) = runs_of(".", "study")[:1]
    return DATA_SETS | {"MODEL": study.rows[0]["model_uri"], "STUDY": first.info.run_id}


def run(command, placeholders, monkeypatch):
    words = words_of(command, placeholders)
    if words[0] != "segbench":
        filled = re.sub(r"\b[A-Z]+\b", lambda word: placeholders.get(word[0], word[0]), command)
        offline = environment() | {"PIP_NO_INDEX": "1"}
        subprocess.run(
            ["bash", "-o", "pipefail", "-c", filled], env=offline, check=True, timeout=60
        )
        return
    monkeypatch.setattr(sys, "argv", words + QUICKER.get(words[1], []))
    with pytest.raises(SystemExit) as leaving:
        cli.main()
    assert not leaving.value.code, command
    assert "--out" not in words or Path(words[words.index("--out") + 1]).exists()


@each_of(PAGES)
def test_every_block_and_quoted_command_parses(page):
    Path("photos").mkdir()
    for block in blocks_of(text_of(page)):
        assert block.language in ("sh", "python", "yaml", "json", "text"), block.code
        for path in re.findall(r"tests/\S+\.py", block.excuse or ""):
            assert (CHECKOUT / path).is_file()
        file = save(block.title or "block", block.code)
        match block.language:
            case "sh":
                subprocess.run(["bash", "-n", file], check=True)
                for command in block.commands:
                    parse(command)
            case "python":
                compile(block.code, file, "exec")
            case "yaml":
                make_plan(gather(file, {}))
            case "json":
                json.loads(block.code)
    for command in quoted_commands(text_of(page)):
        parse(command)


@pytest.mark.slow
@each_of([page for page in PAGES if any(map(is_run, blocks_of(text_of(page))))])
def test_the_blocks_run(page, placeholders, monkeypatch):
    names = dict(placeholders)
    for block in blocks_of(text_of(page)):
        if block.title:
            save(block.title, block.code)
        elif is_run(block) and block.language == "python":
            exec(block.code, names)
        elif is_run(block):
            for command in block.commands:
                run(command, placeholders, monkeypatch)


@pytest.mark.parametrize(
    "command",
    [
        "segbench run --trails 3",
        "segbench run --variant rgb_lpb",
        "segbench export MODEL --format tflite",
        "mlflow run . -P epochs=many",
        "make nothing",
        "python benchmarks/nothing.py",
    ],
)
def test_a_wrong_command_does_not_parse(command):
    with pytest.raises((InputError, AssertionError, typer.TyperException)):
        parse(command)


@each_of(PAGES)
def test_links_lead_somewhere(page):
    for link in links_of(text_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(text_of(target)), link


def test_the_readme_links_every_page():
    links = links_of(text_of(PAGES[0]))
    assert not [page.name for page in PAGES[1:] if f"docs/{page.name}" not in links]
