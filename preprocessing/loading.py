"""From settings to a checked data set: list, read, decide the classes, split."""

import platform
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path, PurePosixPath

import numpy as np
from filelock import FileLock

from ..errors import InputError
from .cache import Cache, digest
from .dataset import Dataset
from .datasets import READERS, choose_reader
from .datasets.listing import Listing
from .images import Intake
from .labels.classes import IGNORED, Legend
from .labels.legend import decide_legend
from .options import DataOptions, Size
from .problems import Problems, listed
from .sources import Sample
from .splits import assign_splits, drop_leaks
from .survey import Example, Progress, survey

_IMAGES_FOR_A_RANGE = 200
_RANGE_PERCENTILES = (0.1, 99.9)


@dataclass(frozen=True)
class Unsplit:
    """Data that was read, with its classes decided. It can be scored, but not yet trained on."""

    name: str
    root: Path
    options: DataOptions
    listing: Listing
    examples: list[Example]
    size: Size
    bands: int
    legend: Legend

    def split(self, state: Path, problems: Problems) -> Dataset:
        """`state` is the folder in which the splits that we draw are remembered."""
        options, cache, seed = self.options, Cache(), self.options.data_seed
        memory = state / "splits" / f"{digest(str(self.root), seed, options.group)}.json"
        drawn = assign_splits(self.examples, self.legend, seed, memory, self.listing.shares)
        splits, duplicates = drop_leaks(drawn, problems)
        dataset = Dataset(
            self.name,
            str(self.root),
            self.listing.layout,
            READERS[self.name].is_synthetic,
            splits,
            duplicates,
            self.legend,
            _fit_intake(splits["train"], self.size, self.bands, options, cache),
            cache,
            _with_absolute_paths(options, self.root),
        )
        _review(dataset, problems)
        return dataset


def load_dataset(
    options: DataOptions, state: Path, progress: Progress = lambda done, total: None
) -> tuple[Dataset | None, Problems]:
    """The data set, as far as it could be understood, and everything that is wrong with it."""
    problems = Problems()
    try:
        unsplit = read_unsplit(options, problems, progress)
        return unsplit.split(state, problems) if unsplit else None, problems
    except InputError as error:
        problems.error("data", str(error))
        return None, problems


def read_unsplit(options: DataOptions, problems: Problems, progress: Progress) -> Unsplit | None:
    """None if `problems` leave nothing to read."""
    name = choose_reader(options)
    root = READERS[name].root(options)
    listing = READERS[name].read(root, options, problems)
    if not listing.samples and not problems.errors:
        raise InputError(f"{root} holds no image with a mask in the layout of {name}.")
    samples = _grouped(listing.samples, options.group)
    examples, size = survey(samples, options, Cache(), problems, progress)
    if not examples:
        return None
    bands = _common_form(examples, problems)
    legend = decide_legend(examples, listing.table, options, problems)
    return Unsplit(name, root, options, listing, examples, size, bands, legend)


def cached_here(dataset: Dataset, state: Path) -> Dataset:
    """Another machine's data set, with the same splits, read from this one's files and cache."""
    with FileLock(Cache().root / "reading.lock"):  # Workers of one machine decode it only once.
        local, problems = load_dataset(dataset.options, state)
    if not local or problems.errors:
        raise InputError(f"{platform.node()} cannot read the data. {problems.errors[0]}")
    found = chain(*local.splits.values(), *local.duplicates.values())
    by_content = {(each.image.digest, each.mask.digest): each for each in found}

    def twin(example: Example) -> Example:
        if not (own := by_content.get((example.image.digest, example.mask.digest))):
            raise InputError(f"{example.sample.name} or its mask differs on {platform.node()}.")
        return replace(
            own, sample=replace(own.sample, name=example.sample.name, group=example.sample.group)
        )

    splits = {split: list(map(twin, examples)) for split, examples in dataset.splits.items()}
    return replace(dataset, splits=splits, cache=local.cache)


def _with_absolute_paths(options: DataOptions, root: Path) -> DataOptions:
    is_a_file = options.classes and Path(options.classes).expanduser().is_file()
    classes = (
        str(Path(options.classes or "").expanduser().resolve()) if is_a_file else options.classes
    )
    return options.model_copy(update={"data": options.data and root, "classes": classes})


def _grouped(samples: list[Sample], rule: str | None) -> list[Sample]:
    if rule is None:
        return samples
    if rule == "folder":
        return [replace(each, group=str(PurePosixPath(each.name).parent)) for each in samples]
    try:
        pattern = re.compile(rule)
    except re.error as error:
        raise InputError(
            f"`group` is neither 'folder' nor a regular expression: {error}."
        ) from error
    grouped = []
    for sample in samples:
        match = pattern.search(sample.name) or pattern.search(PurePosixPath(sample.name).name)
        if not match:
            raise InputError(
                f"group={rule} matches nothing in '{sample.name}'. Use `folder`, or a regular "
                r"expression that finds the group in every path, such as patient\d+."
            )
        grouped.append(replace(sample, group="/".join(match.groups("")) or match[0]))
    return grouped


def _common_form(examples: Sequence[Example], problems: Problems) -> int:
    """The data's number of bands. Grey among colour is fine; any other mixture is reported."""
    counts = Counter(each.image.bands for each in examples)
    if 3 in counts:
        counts[3] += counts.pop(1, 0)
    bands = counts.most_common(1)[0][0]
    is_8_bit = 2 * sum(each.image.dtype == "uint8" for each in examples) > len(examples)
    for example in examples:
        facts, file = example.image, example.sample.image
        if facts.bands != bands and (facts.bands, bands) != (1, 3):
            fix = "Pick the same bands of every image with `channels`, as in channels=1,2,3."
            problems.error("bands", f"has {facts.bands} band(s), most have {bands}. {fix}", file)
        if (facts.dtype == "uint8") != is_8_bit:
            most = "8 bits" if is_8_bit else "more than 8 bits"
            message = f"holds {facts.dtype} values, most have {most}. Save them all at one depth."
            problems.error("bit depth", message, file)
    return bands


def _fit_intake(
    train: Sequence[Example], size: Size, bands: int, options: DataOptions, cache: Cache
) -> Intake:
    intake = Intake(size=size, reduction=options.reduction, channels=options.channels, bands=bands)
    deep = [each for each in train if each.image.dtype != "uint8" and each.image.bands == bands]
    if not deep:
        return intake
    chosen = deep[:: max(1, len(deep) // _IMAGES_FOR_A_RANGE)]
    stride = max(1, size.area // 5000) | 1
    rows = [np.array(cache.load(each.image.key).reshape(-1, bands)[::stride]) for each in chosen]
    value_range = []
    for band in np.concatenate(rows).astype(np.float64).T:
        # Rasters mark "no data" with NaN or with the most negative float.
        values = band[np.abs(band) < 1e30]
        low, high = np.percentile(values, _RANGE_PERCENTILES) if values.size else (0, 1)
        high = high if high > low else max(values.max(initial=low), low + 1)
        value_range.append((float(low), float(high)))
    return intake.model_copy(update={"value_range": tuple(value_range)})


def _review(dataset: Dataset, problems: Problems) -> None:
    """Report what reads well but will hurt a study."""
    names = np.array(dataset.legend.names)
    groups = [{each.sample.group for each in own} - {None} for own in dataset.splits.values()]
    if shared := sorted(
        str(group) for group, sides in Counter(chain(*groups)).items() if sides > 1
    ):
        message = f"The given splits share the groups {listed(shared)}, which flatters the scores."
        problems.warn("group across splits", message)
    effects = {"train": "No model can learn them.", "val": "Val scores leave them out."}
    for split, examples in dataset.splits.items():
        pixels = dataset.count(examples)
        if not pixels.any():
            problems.error("no labels", f"Every pixel of {split} is ignored. Label some of it.")
        elif split in effects and not pixels.all():
            message = f"{split} has no pixel of: {listed(names[pixels == 0])}. {effects[split]}"
            problems.warn(f"class missing from {split}", message)
        for example in examples:
            if (dataset.legend.look_up(example.mask.counts[:, 0]) == IGNORED).all():
                message = "has only ignored pixels, so it adds nothing."
                problems.warn("fully ignored mask", message, example.sample.mask)
