"""Rewrites the tables of settings.md from the settings' own definitions."""

from pathlib import Path

from segbench.pipelines.cli.app import meaning
from segbench.pipelines.options import GROUPS

PAGE = Path(__file__).with_suffix(".md")
MARK = "<!-- The rest is written by docs/settings.py. -->\n"


def page() -> str:
    lines = []
    for group in GROUPS:
        lines += [
            "",
            f"### {group.__doc__}",
            "",
            "| Setting | Default | Meaning |",
            "|---|---|---|",
        ]
        for name, field in group.model_fields.items():
            default = "" if field.default in (None, ()) else str(field.default).lower()
            lines.append(f"| `{name}` | {default} | {meaning(field)} |")
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
