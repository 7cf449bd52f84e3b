"""Plug-ins for tests: those of the manual, and ones written in place."""

import re
from pathlib import Path
from textwrap import dedent

from commands import CHECKOUT
from scenes import save
from segbench.pipelines.plan import make_plan
from segbench.pipelines.settings import gather

MANUAL = (CHECKOUT / "docs/plugins.md").read_text("utf-8")
EXAMPLES = dict(re.findall(r'```python title="(.*?)"\n(.*?)```', MANUAL, re.DOTALL))


def plugin(text, name="mine.py"):
    """Its own text starts on line 2."""
    imports = ["numpy as np", "segbench", *(["keras"] if "keras" in text else [])]
    return save(Path(name), f"import {', '.join(imports)}\n{dedent(text).strip()}\n")


def combinations(config=None, **settings):
    return make_plan(gather(config, settings)).combinations


def recipe_of(plugins, variant="rgb", model="forest", **settings):
    (combination,) = combinations(plugins=plugins, variant=variant, model=model, **settings)
    return combination.recipe
