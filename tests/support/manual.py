"""The README and the docs, read as code blocks, commands and links."""

import re
import shlex
import textwrap
from typing import NamedTuple

from commands import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]

_BLOCK = re.compile(
    r"^(?:<!-- not run: (?P<excuse>[^\n]+) -->\n)?"
    r'(?P<indent> *)```(?P<language>\w*)(?: title="(?P<title>[^"\n]+)")?\n(?P<code>.*?)^ *```$',
    re.MULTILINE | re.DOTALL,
)


class Block(NamedTuple):
    language: str
    title: str | None
    """The name of the file that the reader saves it as."""
    excuse: str | None
    """Why a test cannot run it."""
    code: str

    @property
    def commands(self):
        lines = map(str.strip, self.code.replace("\\\n", " ").splitlines())
        return [line for line in lines if shlex.split(line, comments=True)]


def blocks_of(text):
    blocks = [
        Block(*match.group("language", "title", "excuse"), textwrap.dedent(match["code"]))
        for match in _BLOCK.finditer(text)
    ]
    assert "```" not in prose_of(text), "A fence is of an unknown form."
    return blocks


def prose_of(text):
    return _BLOCK.sub("", text)


def quoted_commands(text):
    """Those that stand within a sentence and have arguments."""
    quoted = (" ".join(each.split()) for each in re.findall(r"`([^`]+)`", prose_of(text)))
    return [
        each for each in quoted if re.match(r"(segbench run --|mlflow run \. |make |python )", each)
    ]


def links_of(text):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose_of(text)) if "://" not in link]


def anchors_of(text):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)$", prose_of(text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}
