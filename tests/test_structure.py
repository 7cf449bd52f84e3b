"""The code's own rules: which way imports point, and docs that follow the definitions."""

import ast
import runpy

import pytest
from commands import CHECKOUT

BARRED = {
    "preprocessing": "models tracking pipelines mlflow optuna tensorflow keras",
    "models": "tracking pipelines mlflow optuna",
    "tracking": "pipelines tensorflow keras",
    "pipelines": "tensorflow keras",
}


def imported_by(path):
    """The top-level name of each import: one of our four packages, or a library."""
    package = path.relative_to(CHECKOUT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (each.name.partition(".")[0] for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else ()
            yield from ((*base, *(node.module or each.name).split("."))[0] for each in node.names)


@pytest.mark.parametrize("package", BARRED)
def test_imports_point_one_way(package):
    imports = {
        (path, name) for path in (CHECKOUT / package).rglob("*.py") for name in imported_by(path)
    }
    assert {package, "numpy"} <= {name for _, name in imports}
    assert not {
        (path, name) for path, name in imports if name in [*BARRED[package].split(), "segbench"]
    }


def test_the_settings_page_is_up_to_date():
    script = runpy.run_path(CHECKOUT / "docs/settings.py")
    assert script["PAGE"].read_text("utf-8") == script["page"](), "Run docs/settings.py."
