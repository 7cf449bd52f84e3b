"""The combinations of some studies, each once, in the sets that may be ranked together."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from ...errors import InputError
from ..results import Result
from .archive import Archive, Record, json_tag

_MUST_AGREE = {
    "segbench.images_digest": "their data: the images or the masks are not the same",
    "segbench.split_digest": "their split into train, val and test",
    "segbench.protocol": "their scoring protocol: {} against {}",
    "segbench.objective": "their objective: {} against {}",
    "folds": "their folds: {} against {}",
}


@dataclass(eq=False)
class Entry:
    """A combination that finished."""

    run: Record
    study: Record
    axes: dict[str, Any]
    finals: list[Record]
    name: str = ""
    levels: dict[str, str] = field(default_factory=dict)
    """Its axes as short texts."""
    export_change: float | None = None
    """What the export that was timed in its place adds to its val score, where that is known."""

    def __post_init__(self) -> None:
        self.tags: dict[str, str] = self.study.data.tags | self.run.data.tags
        self.params: dict[str, str] = self.run.data.params
        self.metrics: dict[str, float] = dict(self.run.data.metrics)

    @property
    def result(self) -> Result:
        return Result(self.axes, self.metrics, self.tags["segbench.model_uri"])

    @property
    def runtime(self) -> str:
        """What it was scored on. A forest has no such param."""
        return self.params.get("runtime", "native")

    @property
    def repeats(self) -> list[list[Record]]:
        """The finals of each seed: one, or one for each fold."""
        by_seed = defaultdict(list)
        for final in self.finals:
            by_seed[int(final.data.params["repeat"])].append(final)
        return [by_seed[index] for index in sorted(by_seed)]


def read_entries(
    archive: Archive, studies: Sequence[Record]
) -> tuple[list[Entry], list[tuple[str, str]]]:
    """Also gives the name of each combination that has no result, and why."""
    runs = [(run, study) for study in studies for run in archive.combinations(study)]
    finals = archive.finals(list({each for run, _ in runs for each in _final_ids(run)}))
    having = {study.info.run_id for _, study in runs}
    empty = [study for study in studies if study.info.run_id not in having]
    entries, left_out = [], [(str(study.info.run_name), "has no combination") for study in empty]
    for run, study in runs:
        name, tags, ids = str(run.info.run_name), run.data.tags, list(_final_ids(run))
        if run.info.status == "FAILED":
            left_out.append((name, f"failed: {tags.get('segbench.error', '')[-300:]}"))
        elif "segbench.model_uri" not in tags:
            left_out.append((name, "did not finish"))
        elif not ids or not finals.keys() >= set(ids):
            left_out.append((name, "has a final run that was deleted"))
        else:
            entries.append(
                Entry(run, study, json_tag(run, "segbench.axes"), [finals[each] for each in ids])
            )
    return _each_once(entries), left_out


def by_scheme(entries: Sequence[Entry], settings: Mapping[str, bool]) -> list[list[Entry]]:
    """One list for each class scheme.

    Any of `settings` on which the studies differ becomes an axis. Each says if it can be tuned.
    """
    schemes = defaultdict(list)
    for entry in entries:
        schemes[entry.tags["segbench.classes_digest"]].append(entry)
    studies = Counter(study for own in schemes.values() for study in {_id(each) for each in own})
    if max(studies.values()) < len(schemes):  # No one study set them side by side on purpose.
        one, other = list(schemes.values())[:2]
        _require_alike(one[0], other[0], ["segbench.images_digest"])
        raise refusal(one[0], other[0], "their class scheme")
    for own in schemes.values():
        for entry in own:
            _require_alike(own[0], entry, _MUST_AGREE)
    _align_axes(entries, settings)
    for own in schemes.values():
        _name(own)
    return list(schemes.values())


def refusal(one: Entry, other: Entry, difference: str) -> InputError:
    first, second = (f"'{each.study.info.run_name}' ({_id(each)[:8]})" for each in (one, other))
    return InputError(
        f"The studies {first} and {second} differ in {difference}. "
        "Their scores cannot be ranked together. Report on each alone."
    )


def _id(entry: Entry) -> str:
    return str(entry.study.info.run_id)


def _final_ids(run: Record) -> Iterator[str]:
    ids = (run.data.tags.get(f"segbench.final.{index}", "") for index in itertools.count())
    return itertools.takewhile(bool, ids)


def _each_once(entries: Sequence[Entry]) -> list[Entry]:
    """Of those that are the same work, the one with the most seeds, and then the newest."""
    owners: dict[object, str] = {}
    kept = set()
    for entry in sorted(entries, key=lambda each: (-len(each.finals), -each.run.info.start_time)):
        work = entry.tags["segbench.key"], entry.params.get("trials")
        marks = [work, *(final.info.run_id for final in entry.finals)]
        # Within one study, two values of an axis may mean the same, and the grid needs both.
        if all(owners.get(mark, _id(entry)) == _id(entry) for mark in marks):
            kept.add(entry)
            owners |= dict.fromkeys(marks, _id(entry))
    return [each for each in entries if each in kept]


def _require_alike(one: Entry, other: Entry, keys: Collection[str]) -> None:
    for key in keys:
        values = [(each.params | each.tags).get(key, "none") for each in (one, other)]
        if values[0] != values[1]:
            raise refusal(one, other, _MUST_AGREE[key].format(*values))


def _align_axes(entries: Sequence[Entry], settings: Mapping[str, bool]) -> None:
    def given(entry: Entry, name: str) -> str | None:
        return entry.study.data.params.get(f"settings.{name}")

    def value(entry: Entry, name: str) -> Any:
        if name in entry.axes:
            return entry.axes[name]
        if "optuna.study" in entry.tags and settings.get(name) and not given(entry, name):
            return "auto"  # Its param may be what tuning found, which is no level of an axis.
        return entry.params.get(name) or given(entry, name) or "default"

    of_plugins = {name: True for entry in entries for name in entry.params if "." in name}
    settings = {**of_plugins, **settings}
    own = dict.fromkeys(axis for entry in entries for axis in entry.axes)
    differing = [
        name
        for name in sorted(set(settings) - set(own))
        if len({given(each, name) for each in entries}) > 1
        and len({value(each, name) for each in entries}) > 1
    ]
    for entry in entries:
        entry.axes = {name: value(entry, name) for name in (*own, *differing)}


def _name(entries: Sequence[Entry]) -> None:
    """By variant, model, and whichever other axes tell these apart."""
    for axis in entries[0].axes:
        texts = _short([each.axes[axis] for each in entries])
        if axis in ("variant", "model") or len(set(texts)) > 1:
            for entry, text in zip(entries, texts, strict=True):
                entry.levels[axis] = text
    namesakes = defaultdict(list)
    for entry in entries:
        variant, model, *rest = entry.levels.items()
        entry.name = " ".join([variant[1], model[1], *map("=".join, rest)])
        namesakes[entry.name].append(entry)
    for own in namesakes.values():
        seeds = [each.study.data.params.get("settings.seed", "0") for each in own]
        for entry, seed in zip(own, seeds, strict=True) if own[1:] else ():
            is_enough = len(set(seeds)) == len(own)
            entry.name += f" seed={seed}" if is_enough else f" run={entry.run.info.run_id[:6]}"


def _short(values: Sequence[Any]) -> list[str]:
    """A file goes by its name, if that tells it from the others."""
    texts = [str(each).lower() if isinstance(each, bool | None) else str(each) for each in values]
    names = [PurePath(text).name or text for text in texts]
    return names if len(set(names)) == len(set(texts)) else texts
