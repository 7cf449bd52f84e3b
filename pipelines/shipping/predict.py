"""`segbench predict`: masks for an image, a video or a folder of them."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError, SegbenchError
from ...preprocessing.parallel import map_ahead
from ...preprocessing.problems import listed
from ...preprocessing.rasters import Raster
from ...preprocessing.sources import File
from ..deployment import Tiles
from ..inference.manifest import Manifest
from ..predictor import Predictor
from ..settings import make_folder
from ..terminal import Terminal
from . import areas, pictures
from .arguments import Arguments
from .jobs import Job, plan_jobs
from .options import POSTPROCESS_SETTINGS, PredictOptions, TilingOptions
from .sharing import images_at_once, room_for
from .stored import locate
from .video import Video

_ENDINGS = {"colour": ".colour.png", "overlay": ".overlay.png", "confidence": ".confidence.png"}
_CLASSES_NAMED = 12
_SETTINGS = (*PredictOptions.model_fields, *TilingOptions.model_fields, *POSTPROCESS_SETTINGS)


def predict(
    model: Path | str, input: Path | str, out: Path | str | None = None, **settings: Any
) -> list[Path]:
    """Write a PNG of class ids for each image, and return their paths. A video gets a folder.

    If some files are bad, the others are predicted before `SegbenchError` is raised.
    """
    arguments = Arguments(settings | {"out": out}, _SETTINGS)
    options, tiles = arguments.parsed(PredictOptions), arguments.parsed(TilingOptions).tiles
    folder = options.out.expanduser()
    endings = [".png", *(_ENDINGS[extra] for extra in options.also if extra in _ENDINGS)]
    jobs = plan_jobs(Path(input).expanduser(), folder, endings)
    with ExitStack() as stack:
        stored = stack.enter_context(locate(model))
        at_once = _images_at_once(jobs, stored.manifest, tiles)
        predictor = stored.load(arguments.among(POSTPROCESS_SETTINGS), at_once)
        make_folder(folder)
        batch = _Batch(predictor, options.also, tiles)
        if "areas" in options.also:
            areas.spare_other_tables(folder)
            batch.add_rows = stack.enter_context(areas.tables(folder))
        written = batch.run(jobs, folder)
    if failed := len(jobs) - len(written):
        kind = SegbenchError if written else InputError
        raise kind(f"{failed:,} of {len(jobs):,} files could not be predicted, as listed above.")
    return written


def _images_at_once(jobs: Sequence[Job], manifest: Manifest, tiles: Tiles) -> int:
    """Frames and tiles are many, though they come from one file."""
    if len(jobs) < images_at_once():
        with suppress(InputError):  # It is reported in its turn.
            sizes = (File(str(job.source)).header().upright for job in jobs)
            if not any(manifest.is_tiled(size, tiles) for size in sizes):
                return len(jobs)
    return images_at_once()


class _Done(NamedTuple):
    rows: areas.Rows | None
    is_tiled: bool
    overlay: np.ndarray | None


@dataclass
class _Batch:
    """Each thread takes an image from its file to its outputs, so all the stages overlap."""

    predictor: Predictor
    extras: Sequence[str]
    tiles: Tiles
    add_rows: Callable[[areas.Rows], None] = lambda rows: None
    terminal: Terminal = field(default_factory=Terminal)
    masks: int = 0
    tiled: int = 0

    def run(self, jobs: Sequence[Job], out: Path) -> list[Path]:
        written, started = [], time.perf_counter()
        with self.terminal.progress("Predicting", len(jobs)) as bar:
            for job, error in self._outcomes(jobs, bar.advance):
                if error and len(jobs) == 1:
                    raise InputError(f"{job.source} {error}")
                if error:
                    self.terminal.say(f"Error: {job.source} {error}", "red")
                else:
                    written.append(job.stem if job.is_video else job.output(".png"))
        rate, manifest = self.masks / (time.perf_counter() - started), self.predictor.manifest
        self.terminal.say(f"Wrote {self.masks:,} mask(s) to {out}, at {rate:.3g} a second.")
        if self.masks:
            classes = listed(
                (f"{each.id} {each.name}" for each in manifest.classes), _CLASSES_NAMED
            )
            hint = "" if self.extras else " Add --also overlay for pictures to look at."
            self.terminal.say(f"Their pixels are class ids: {classes}.{hint}")
        if self.tiled and self.tiles == "auto":
            self.terminal.say(
                f"{self.tiled:,} of them are far larger than the model's own images "
                f"({manifest.typical_size}), and were predicted in tiles. If they "
                "show the same kind of view in more pixels, use --tiles never."
            )
        return written

    def _outcomes(
        self, jobs: Sequence[Job], advance: Callable[[float], None]
    ) -> Iterator[tuple[Job, InputError | None]]:
        images = [job for job in jobs if not job.is_video]
        for job, done in zip(images, map_ahead(self._image, images, self._threads), strict=True):
            advance(1)
            if isinstance(done, _Done):
                self._count(done)
            yield job, None if isinstance(done, _Done) else done
        for job in (job for job in jobs if job.is_video):
            try:
                self._video(job, advance)
                yield job, None
            except InputError as error:
                yield job, error

    @property
    def _threads(self) -> int:
        return self.predictor.images_at_once + 1  # One more, to wait for the disk.

    def _image(self, job: Job) -> _Done | InputError:
        file = File(str(job.source))
        try:
            with room_for(file.header().stored):
                return self._write(self.predictor.pixels(file.read()), job)
        except InputError as error:
            return InputError(str(error))  # Without the traceback, which holds the pixels.

    def _video(self, job: Job, advance: Callable[[float], None]) -> None:
        def write(numbered: tuple[int, np.ndarray]) -> _Done:
            number, frame = numbered
            own = Job(job.source, f"{job.name}#{number}", job.stem / f"{number:06d}")
            return self._write(self.predictor.pixels(Raster(frame)), own, is_frame=True)

        for earlier in job.stem.glob("[0-9]*.png"):  # Ours, and perhaps of a longer video.
            earlier.unlink()
        with Video(job.source) as video:
            for done in map_ahead(write, enumerate(video.frames()), self._threads):
                self._count(done)
                advance(1 / max(1, video.length))
                if done.overlay is not None:
                    video.record(done.overlay, job.stem / pictures.OVERLAY_VIDEO)
            video.require_whole()

    def _write(self, pixels: np.ndarray, job: Job, is_frame: bool = False) -> _Done:
        manifest, extras = self.predictor.manifest, self.extras
        ids, confidence = self.predictor.segment(pixels, self.tiles, "confidence" in extras)
        pictures.write_png(job.output(".png"), ids)
        if confidence is not None:
            pictures.write_png(job.output(_ENDINGS["confidence"]), confidence)
        if "colour" in extras:
            pictures.write_png(job.output(_ENDINGS["colour"]), pictures.paint(ids, manifest))
        rows = areas.measure(job.name, ids, manifest.classes) if "areas" in extras else None
        overlay = pictures.overlay(pixels, ids, manifest) if "overlay" in extras else None
        if overlay is not None and not is_frame:
            pictures.write_png(job.output(_ENDINGS["overlay"]), overlay)
        is_tiled = self.predictor.is_tiled(pixels, self.tiles)
        return _Done(rows, is_tiled, overlay if is_frame else None)

    def _count(self, done: _Done) -> None:
        self.masks, self.tiled = self.masks + 1, self.tiled + done.is_tiled
        if done.rows:
            self.add_rows(done.rows)
