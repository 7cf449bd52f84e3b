"""One pass over a data set's files: decode each once, note its facts, and cache it reduced."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from .cache import Cache, digest
from .images import select_bands
from .labels.codes import count_codes, to_mask
from .options import DataOptions, Size
from .parallel import map_ahead
from .problems import Problems
from .rasters import Header
from .resizing import default_size, oriented, reduce_image, resize_labels
from .sources import Sample, Source, Turned

Progress = Callable[[int, int], None]
"""Told how many items are done, and how many there are."""

_CHUNK = 1024


class ImageFacts(NamedTuple):
    key: str
    """Where the cache holds the reduced pixels."""
    digest: str
    bands: int
    dtype: str
    seconds: float
    """What decoding and reducing cost when they were done."""


class MaskFacts(NamedTuple):
    key: str
    digest: str
    is_lossy: bool
    palette_indices: list[tuple[int, int]]
    counts: np.ndarray
    """Rows of: code, its pixels, those inside a flat area, those that survive the working size."""


@dataclass(frozen=True, slots=True)
class Example:
    """A sample that was read."""

    sample: Sample
    size: Size
    image: ImageFacts
    mask: MaskFacts


def survey(
    samples: Sequence[Sample],
    options: DataOptions,
    cache: Cache,
    problems: Problems,
    progress: Progress,
) -> tuple[list[Example], Size]:
    """The samples that could be read, and the working size at which they are now cached."""
    measured = _measure(samples, cache, problems)
    if not measured:
        return [], options.size or Size(0, 0)
    working = options.size or default_size([size for _, size in measured])

    def describe_image(source: Source) -> list[Any]:
        started = time.thread_time()
        pixels = select_bands(source.read(), options.channels)
        size = oriented(working, Size(pixels.shape[1], pixels.shape[0]))
        reduced = reduce_image(pixels, size, options.reduction)
        seconds = time.thread_time() - started
        return [_store(reduced, cache), digest(pixels), pixels.shape[2], pixels.dtype.name, seconds]

    def describe_mask(source: Source) -> list[Any]:
        mask = to_mask(source.read())
        size = oriented(working, Size(mask.codes.shape[1], mask.codes.shape[0]))
        reduced = resize_labels(mask.codes, size)
        facts = [digest(mask.codes), mask.is_lossy, list(mask.palette_indices.items())]
        return [_store(reduced, cache), *facts, _count(mask.codes, reduced).tolist()]

    image_job = _Job(f"image {working} {options.reduction} {options.channels}", describe_image)
    mask_job = _Job(f"mask {working}", describe_mask)
    jobs = [job for pair, _ in measured for job in ((pair.image, image_job), (pair.mask, mask_job))]
    facts = _run(jobs, cache, problems)
    examples = []
    for done, (sample, size) in enumerate(measured, start=1):
        image, mask = next(facts), next(facts)
        if image and mask:
            mask[-1] = np.array(mask[-1], np.int64)
            examples.append(Example(sample, size, ImageFacts(*image), MaskFacts(*mask)))
        progress(done, len(measured))
    return examples, working


def _store(array: np.ndarray, cache: Cache) -> str:
    key = digest(array)
    if key not in cache:
        cache.save(key, array)
    return key


def _count(codes: np.ndarray, reduced: np.ndarray) -> np.ndarray:
    present, pixels = count_codes(codes)

    def without(where: np.ndarray) -> np.ndarray:
        found, counts = count_codes(codes.ravel()[np.flatnonzero(where)])
        remaining = pixels.copy()
        remaining[np.searchsorted(present, found)] -= counts
        return remaining

    on_edge = np.zeros(codes.shape, bool)
    for steps, edges in ((codes, on_edge), (codes.T, on_edge.T)):
        differs = steps[1:] != steps[:-1]
        edges[1:] |= differs
        edges[:-1] |= differs
    lost = resize_labels(reduced, Size(codes.shape[1], codes.shape[0])) != codes
    return np.column_stack([present, pixels, without(on_edge), without(lost)])


def _measure(
    samples: Sequence[Sample], cache: Cache, problems: Problems
) -> list[tuple[Sample, Size]]:
    """Each sample with its upright size, from headers alone."""
    job = _Job("header", lambda source: list(source.header()), decodes=False)
    facts = _run(
        [(each, job) for pair in samples for each in (pair.image, pair.mask)], cache, problems
    )
    pairs = [
        (sample, Header(*image), Header(*mask))
        for sample, image, mask in zip(samples, facts, facts, strict=False)
        if image and mask
    ]
    # Labelling tools differ on EXIF. The pairs in which it shows decide for those in which not.
    votes = sum(
        1 if mask.upright == image.stored else -1
        for _, image, mask in pairs
        if image.upright != image.stored and mask.orientation == 1
    )
    measured = []
    for sample, image, mask in pairs:
        could_be_stored = image.orientation != mask.orientation == 1 and mask.stored == image.stored
        if could_be_stored and (votes > 0 or image.upright != image.stored):
            sample = replace(sample, mask=Turned(sample.mask, image.orientation))
        elif mask.upright != image.upright:
            problems.error(
                "size mismatch",
                f"is {mask.upright}, but its image {sample.image} is {image.upright}. "
                "Export the mask at the size of the image.",
                sample.mask,
            )
            continue
        measured.append((sample, image.upright))
    return measured


class _Job(NamedTuple):
    name: str
    describe: Callable[[Source], list[Any]]
    decodes: bool = True
    """If so, its first fact is the key of an array in the cache."""


def _run(
    jobs: Sequence[tuple[Source, _Job]], cache: Cache, problems: Problems
) -> Iterator[list[Any] | None]:
    """The facts of each source in turn, remembered or fresh. None where it is a problem."""
    for start in range(0, len(jobs), _CHUNK):
        chunk = jobs[start : start + _CHUNK]
        keys = [_key(source, job) for source, job in chunk]
        known = cache.recall(keys)
        recalled = [
            facts if facts and (not job.decodes or facts[0] in cache) else None
            for facts, (_, job) in zip(map(known.get, keys), chunk, strict=True)
        ]
        missing = [work for work, facts in zip(chunk, recalled, strict=True) if facts is None]
        fresh = (map_ahead if chunk[0][1].decodes else map)(_attempt, missing)
        learned = {}
        for (source, _), key, facts in zip(chunk, keys, recalled, strict=True):
            outcome = facts or next(fresh)
            if isinstance(outcome, InputError):
                problems.error("unreadable", str(outcome), source)
            elif facts is None:
                learned[key] = list(outcome)
            if learned and key is keys[-1]:
                cache.remember(learned)
            yield None if isinstance(outcome, InputError) else outcome


def _key(source: Source, job: _Job) -> str:
    try:
        return digest(job.name, source.stamp())
    except InputError as error:  # Reading it will fail too, and be reported then.
        return digest(job.name, str(source), str(error))


def _attempt(work: tuple[Source, _Job]) -> list[Any] | InputError:
    source, job = work
    try:
        return job.describe(source)
    except InputError as error:
        return error
