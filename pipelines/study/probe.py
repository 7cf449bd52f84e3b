"""A try of a combination's plug-ins on its own data, before anything is trained."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np

from ...errors import InputError
from ...models.forest.integrals import LARGEST_VALUE
from ...models.interface import Training
from ...models.metrics import Objective
from ...preprocessing.cache import digest
from ...preprocessing.dataset import Dataset
from ...preprocessing.feed import Feed
from ..deployment import is_network
from ..options import Recipe
from ..plugins.files import PluginError

if TYPE_CHECKING:
    from ...models.networks.network import Network


@dataclass(frozen=True)
class ProbeTask:
    recipe: Recipe
    dataset: Dataset

    def run(self, on_check: object) -> str | None:
        """A hash of the weights that a plug-in's network starts from, which it may have loaded."""
        try:
            feed = Feed(self.dataset, self.recipe.preprocessing(), self.recipe, seed=0)
            feed.prepare()
            self._try_steps(feed)
            return self._try_network(feed)
        except PluginError as error:
            raise InputError(f"{error} This is with {self._names}.") from error

    @property
    def _names(self) -> str:
        own = (f"{name}={value}" for name, value in self.recipe.plugins.settings.items())
        return ", ".join([f"variant={self.recipe.variant}", f"model={self.recipe.model}", *own])

    def _try_steps(self, feed: Feed) -> None:
        """On whole images, on crops, and on the flat patch that a crop of sky or shadow can be."""
        sample, _ = feed.pixel_sample()
        feed.batch(0)
        feed.variant(np.zeros_like(self.dataset.image(self.dataset.splits["train"][0])))
        if is_network(self.recipe.model):
            return
        for (name, step), family in zip(feed.variant.steps.items(), feed.families, strict=True):
            if step.origin and (largest := np.abs(sample[:, family.span]).max()) > LARGEST_VALUE:
                with self.recipe.plugins.blamed(name):
                    raise InputError(
                        f"returned values as large as {largest:.3g}, and a forest cuts them off at "
                        f"{LARGEST_VALUE}. Scale them to about 0 to 1."
                    )

    def _try_network(self, feed: Feed) -> str | None:
        if not self.recipe.entry.blueprint:
            return None
        kind = cast("type[Network]", self.recipe.entry.load())
        with self.recipe.plugins.blamed(self.recipe.model):
            network = kind.untrained(Training(feed, self.recipe, Objective(), seed=0))
            network.predict_scores(next(feed.val_images(0))[0])
            if not network.parameters:
                raise InputError("has no weight to train. Give it a layer that is trainable.")
        return digest(*network.model.get_weights())
