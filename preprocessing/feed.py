"""What a model learns from: a cached data set, seen through a variant."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from itertools import count

import numpy as np

from .augmentation import Point, View, disturb
from .cache import digest
from .dataset import Dataset, evenly_spaced
from .images import to_rgb
from .labels.classes import IGNORED
from .options import FeedOptions, Size
from .parallel import map_ahead
from .resizing import oriented
from .survey import Example
from .variants import Regions, Variant

Batch = tuple[np.ndarray, np.ndarray]

_FEWEST_VAL_IMAGES = 4
_IMAGES_IN_A_SAMPLE = 32
_PIXELS_FROM_AN_IMAGE = 500
_IMAGES_TO_FIT_A_STEP = 128


class Feed:
    """Channels and labels at the working size. A batch depends on the seed and its step alone."""

    def __init__(self, dataset: Dataset, variant: Variant, options: FeedOptions, seed: int):
        self._dataset, self.variant, self._options, self._seed = dataset, variant, options, seed
        self._train = dataset.splits["train"]
        self._crop = self._crop_size()
        self._name_channels()
        self.val_count = len(dataset.splits["val"])
        self.class_pixels = dataset.count(self._train)
        # An epoch shows as many pixels as the training split holds, in crops or in whole images.
        crops_in_an_image = max(1, dataset.intake.size.area / self._crop.area)
        self.steps_per_epoch = math.ceil(len(self._train) * crops_in_an_image / options.batch_size)

    def prepare(self) -> float:
        """Fit the steps and cache the regions. Returns what all that training reads once cost."""
        fitting = sum(self._fit(step) for step in self.variant.unfitted_steps)
        self._name_channels()  # What a plug-in has learned may decide how many it gives.
        cache = self._dataset.cache
        examples = [*self._train, *self._dataset.splits["val"]]
        work = {
            self._key(step, example): (example, step)
            for example in examples
            for step in self.variant.segmenting_steps
        }
        seconds = {key: cost for key, cost in cache.recall(work).items() if key in cache}
        missing = [key for key in work if key not in seconds]
        for key in missing[:1]:  # Once ahead, so that compiling is not counted as its cost.
            self._segment(*work[key])
        costs = map_ahead(lambda key: self._segment(*work[key]), missing)
        seconds.update(zip(missing, costs, strict=True))
        cache.remember({key: seconds[key] for key in missing})
        decoding = sum(example.image.seconds for example in examples)
        return float(fitting + sum(seconds.values()) + decoding)

    def batches(self, start: int = 0) -> Iterator[Batch]:
        """Augmented training batches without end, made while the model works on the last one."""
        return map_ahead(self.batch, count(start), threads=1)

    def batch(self, step: int) -> Batch:
        size = self._options.batch_size
        shape = (size, self._crop.height, self._crop.width, len(self.channels))
        features = np.zeros(shape, np.float32)
        labels = np.full(features.shape[:3], IGNORED, np.int32)
        for slot in range(size):
            crop, crop_labels = self._draw(step * size + slot)
            height, width = crop_labels.shape
            features[slot, :height, :width], labels[slot, :height, :width] = crop, crop_labels
        return features, labels

    def train_images(self) -> Iterator[tuple[int, Callable[[], Batch]]]:
        """Each whole training image's number, and a function that loads it; then their mirrors.

        They come in random order, except that the first few hold every class.
        """
        shuffled = [self._train[at] for at in _order(self._seed, 0, len(self._train))]
        first = {id(example) for example in self._with_every_class([], shuffled)}
        shuffled.sort(key=lambda example: id(example) not in first)
        for mirrored in (False, True) if self._options.flip else (False,):
            for number, example in enumerate(shuffled):
                yield number, partial(self._train_image, example, mirrored)

    def val_images(self, most_pixels: float) -> Iterator[Batch]:
        """Whole val images with their labels: all, or a sample of about this many pixels."""
        val = self._dataset.splits["val"]
        wanted = min(
            len(val), max(_FEWEST_VAL_IMAGES, most_pixels / self._dataset.intake.size.area)
        )
        examples = evenly_spaced(val, int(wanted))
        if not self._dataset.count(examples)[self._dataset.count(val) > 0].all():
            examples = self._with_every_class(examples, val)
        return map_ahead(self._whole, examples, threads=1)

    def scored(
        self, examples: Sequence[Example], final: bool
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Each example's channels and labels, and the truth that its score is taken against."""
        at_full_size = final and self._options.protocol == "standard"

        def load(example: Example) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            channels, labels = self._whole(example)
            return (
                channels,
                labels,
                self._dataset.full_size_labels(example) if at_full_size else labels,
            )

        return map_ahead(load, examples, threads=1)

    def pixel_sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Training pixels as (pixels, channels), and the colours of the same as (pixels, 3)."""
        channels, colours = [], []
        stride = self._dataset.intake.size.area // _PIXELS_FROM_AN_IMAGE | 1
        for example in evenly_spaced(self._train, _IMAGES_IN_A_SAMPLE):
            channels.append(self.features(example).reshape(-1, len(self.channels))[::stride].copy())
            colours.append(to_rgb(self._dataset.image(example)).reshape(-1, 3)[::stride].copy())
        return np.concatenate(channels, dtype=float), np.concatenate(colours, dtype=float)

    def features(self, example: Example) -> np.ndarray:
        return self.variant(self._dataset.image(example), self._regions(example))

    def _name_channels(self) -> None:
        bands = self._dataset.intake.bands
        self.channels, self.families = self.variant.channels(bands), self.variant.families(bands)

    def _whole(self, example: Example) -> Batch:
        side = self._options.score_crop
        return centre_crop(self.features(example), side), centre_crop(
            self._dataset.labels(example), side
        )

    def _train_image(self, example: Example, mirrored: bool) -> Batch:
        def seen(array: np.ndarray) -> np.ndarray:
            return np.ascontiguousarray(array[:, ::-1]) if mirrored else array

        regions = {step: seen(whole) for step, whole in self._regions(example).items()}
        image, labels = seen(self._dataset.image(example)), seen(self._dataset.labels(example))
        return self.variant(image, regions), labels

    def _with_every_class(self, chosen: list[Example], pool: list[Example]) -> list[Example]:
        """Add an image for each class that a sample missed, or the objective would lack it."""
        held = self._dataset.count(chosen) > 0 if chosen else np.False_
        for example in pool:
            own = self._dataset.count([example]) > 0
            if (own & ~held).any():
                chosen, held = [*chosen, example], held | own
        return chosen

    def _draw(self, position: int) -> Batch:
        dataset, options = self._dataset, self._options
        lap, index = divmod(position, len(self._train))
        rng = np.random.default_rng([self._seed, lap, index + 1])
        if rng.random() < options.rare_crops:
            example, centre = self._spot_of_a_rare_class(rng)
        else:
            example, centre = self._train[_order(self._seed, lap, len(self._train))[index]], None
        size = oriented(dataset.intake.size, example.size)
        view = View.draw(size, self._crop, centre, options, rng)
        image = dataset.intake.scale(view.of_image(dataset.cache.load(example.image.key)))
        regions = self._regions(example, view.of_labels)
        labels = dataset.legend(view.of_labels(dataset.cache.load(example.mask.key)))
        return self.variant(disturb(image, options, rng), regions), labels

    def _spot_of_a_rare_class(self, rng: np.random.Generator) -> tuple[Example, Point | None]:
        """A class, the rarer the likelier; then an image that holds it; then one of its pixels."""
        odds = np.where(self.class_pixels > 0, np.maximum(self.class_pixels, 1) ** -0.5, 0)
        label = rng.choice(len(odds), p=odds / odds.sum())
        example = self._holders[label][rng.integers(len(self._holders[label]))]
        coarse = self._dataset.legend(self._dataset.cache.load(example.mask.key)[::4, ::4])
        spots = np.argwhere(coarse == label) * 4
        return example, tuple(spots[rng.integers(len(spots))]) if len(spots) else None

    @cached_property
    def _holders(self) -> dict[int, list[Example]]:
        holders = defaultdict(list)
        for example in self._train:
            for label in set(self._dataset.legend.look_up(example.mask.counts[:, 0]).tolist()):
                holders[label].append(example)
        return holders

    def _crop_size(self) -> Size:
        sizes = {oriented(self._dataset.intake.size, example.size) for example in self._train}
        widths, heights = zip(*sizes, strict=True)
        if side := self._options.crop:
            return Size(min(side, *widths), min(side, *heights))
        return Size(max(widths), max(heights))

    def _regions(
        self, example: Example, take: Callable[[np.ndarray], np.ndarray] = np.array
    ) -> Regions:
        """`take` copies what is wanted out of a cached map."""
        regions = {}
        for step in self.variant.segmenting_steps:
            key = self._key(step, example)
            if key not in self._dataset.cache:
                self._segment(example, step)
            regions[step] = take(self._dataset.cache.load(key))
        return regions

    def _segment(self, example: Example, step: str) -> float:
        started = time.thread_time()
        regions = self.variant.segment(step, self._dataset.image(example))
        seconds = time.thread_time() - started
        self._dataset.cache.save(self._key(step, example), regions)
        return seconds

    def _fit(self, step: str) -> float:
        """Give a step its state, from the training split alone. Returns what fitting it cost."""
        cache = self._dataset.cache
        by_content = sorted(self._train, key=lambda example: example.image.digest)
        examples = evenly_spaced(by_content, _IMAGES_TO_FIT_A_STEP)
        key = self._key(step, *examples)
        if key in cache and (known := cache.recall([key])):
            self.variant.state[step] = np.array(cache.load(key))
            return float(known[key])
        started = time.perf_counter()
        self.variant.fit(step, map(self._dataset.image, examples))
        seconds = time.perf_counter() - started
        cache.save(key, self.variant.state[step])
        cache.remember({key: seconds})
        return seconds

    def _key(self, step: str, *examples: Example) -> str:
        intake = self._dataset.intake
        images = (example.image.key for example in examples)
        return digest(*images, intake.bands, intake.value_range, step, self.variant.facts(step))


def centre_crop(array: np.ndarray, side: int) -> np.ndarray:
    """What a protocol that scores only a centre crop sees of an image. A side of 0 keeps it all."""
    rows, columns = (slice(max(0, n - side) // 2, (n + side) // 2) for n in array.shape[:2])
    return array[rows, columns] if side else array


@lru_cache(maxsize=4)
def _order(seed: int, lap: int, length: int) -> np.ndarray:
    return np.random.default_rng([seed, lap]).permutation(length)
