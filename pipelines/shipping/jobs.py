"""Which files `predict` reads, and which it writes for each. Nothing of the user's is replaced."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath

from ...errors import InputError
from ...preprocessing.datasets.listing import is_image, walk
from ...preprocessing.problems import listed
from .pictures import is_ours

_VIDEO_SUFFIXES = frozenset(".avi .m4v .mkv .mov .mp4 .mpeg .mpg .mts .webm .wmv".split())


@dataclass(frozen=True)
class Job:
    source: Path
    name: str
    """Its path below the input folder."""
    stem: Path
    """An image's outputs are this with an ending. A video's are in a folder of this name."""

    @property
    def is_video(self) -> bool:
        return _is_video(self.name)

    def output(self, ending: str) -> Path:
        return Path(f"{self.stem}{ending}")


def plan_jobs(given: Path, out: Path, endings: Sequence[str]) -> list[Job]:
    root, names = find_inputs(given)
    if given.is_dir() and out.resolve().is_relative_to(root.resolve()):
        names = [name for name in names if not _is_earlier_output(root / name, out)]
    if not names:
        raise InputError(f"{given} holds no image or video.")
    stems = _distinct_stems(names, endings)
    jobs = [Job(root / name, name, out / stem) for name, stem in zip(names, stems, strict=True)]
    inputs = {job.source.resolve() for job in jobs}
    present = (path for job in jobs for path in _existing_outputs(job, endings))
    refuse_to_replace([path for path in present if path.resolve() in inputs or not is_ours(path)])
    return jobs


def find_inputs(given: Path) -> tuple[Path, list[str]]:
    """A folder, and the images and videos below it."""
    if given.is_dir():
        return given, [name for name in walk(given) if is_image(name) or _is_video(name)]
    if not given.is_file():
        raise InputError(f"{given} does not exist. Name an image, a video or a folder of them.")
    return given.parent, [given.name]


def refuse_to_replace(paths: Sequence[Path]) -> None:
    if paths:
        raise InputError(
            f"This would overwrite {listed(paths, 3)}, which is an input or was not written by "
            "segbench. Choose another folder with --out."
        )


def _is_video(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in _VIDEO_SUFFIXES


def _is_earlier_output(path: Path, out: Path) -> bool:
    return path.resolve().is_relative_to(out.resolve()) and is_ours(path)


def _existing_outputs(job: Job, endings: Sequence[str]) -> list[Path]:
    if job.is_video and job.stem.is_dir():
        return [job.stem / name for name in walk(job.stem)]
    paths = [job.stem] if job.is_video else map(job.output, endings)
    return [path for path in paths if os.path.lexists(path)]


def _distinct_stems(names: Sequence[str], endings: Sequence[str]) -> Iterator[str]:
    """`a.jpg` gives `a`, but beside `a.png` it stays `a.jpg`. Many disks ignore letter case."""
    paths = [PurePosixPath(name) for name in names]
    sharing = Counter(str(path.with_suffix("")).casefold() for path in paths)
    taken = {str(folder).casefold() for path in paths for folder in path.parents}

    def candidates(path: PurePosixPath) -> Iterator[str]:
        if sharing[(short := str(path.with_suffix(""))).casefold()] == 1:
            yield short
        yield str(path)
        yield from (f"{path}~{number}" for number in count(2))

    for path in paths:
        for stem in candidates(path):
            own = {f"{stem}{end}".casefold() for end in ([""] if _is_video(path.name) else endings)}
            if taken.isdisjoint(own):
                taken |= own
                yield stem
                break
