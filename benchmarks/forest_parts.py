"""What each part of the forest is worth, on MSRC-21's val list.

    python -m benchmarks.forest_parts MSRC source|default

`source` varies the forest of studies/msrc-forest.yaml, and `default` takes ours apart.
"""

import dataclasses
import sys
from pathlib import Path
from typing import Any

from segbench.models.decision import best_labels
from segbench.models.forest.experts import Expert
from segbench.models.forest.forest import Forest
from segbench.models.forest.planes import Layout
from segbench.models.interface import Training
from segbench.models.metrics import Objective, Scores
from segbench.pipelines.options import Recipe
from segbench.pipelines.plan import make_plan
from segbench.pipelines.settings import gather
from segbench.preprocessing.dataset import Dataset
from segbench.preprocessing.feed import Feed
from segbench.preprocessing.options import DataOptions
from segbench.preprocessing.variants import Variant

from .parts.forest import FULL
from .training import dataset_of


class Trial:
    def __init__(self, dataset: Dataset, recipe: Recipe) -> None:
        self._val = dataset.splits["val"]
        self._feed = Feed(dataset, Variant(recipe.variant, recipe), recipe, seed=0)
        self._feed.prepare()
        self._cascade = Forest.fit(Training(self._feed, recipe, Objective(), seed=0))[0].cascade

    def show(
        self, name: str, stages: int | None = None, trees: int | None = None, **settings: Any
    ) -> None:
        """Score its first stages and trees, under settings that need no new training."""
        old = self._cascade.layout
        layout = Layout(old.options.model_copy(update=settings), old.families, old.classes)
        kept = [
            [Expert.of(each.tree, layout) for each in stage[:trees]]
            for stage in self._cascade.stages[:stages]
        ]
        forest = Forest(dataclasses.replace(self._cascade, layout=layout, stages=kept))
        scores = Scores.empty(layout.classes)
        for channels, _, truth in self._feed.scored(self._val, final=True):
            scores.add(truth, best_labels(forest.predict_scores(channels), *truth.shape))
        shares = (scores.summary()[key] for key in ("accuracy", "mean_accuracy", "miou"))
        print(f"| {name} | {' | '.join(f'{each:.1%}' for each in shares)} |", flush=True)


def source(dataset: Dataset) -> None:
    recipe = make_plan(gather("msrc-forest", {"data": dataset.source})).combinations[-1].recipe
    for variant in ("rgb", "rgb_hog", "rgb_f17", "rgb_f17_hog", "rgb_textons"):
        Trial(dataset, recipe.with_values({"variant": variant})).show(variant)
    for variant in ("rgb_textons", recipe.variant):
        without = recipe.with_values({"variant": variant, "histogram_models": False})
        Trial(dataset, without).show(f"{variant}, no histogram models")
    whole = Trial(dataset, recipe)
    for trees in (1, 5, 10, 20, 30):
        for experts in ("mixture", "product"):
            whole.show(f"{recipe.variant}, {experts} of {trees}", trees=trees, experts=experts)


def default(dataset: Dataset) -> None:
    whole = Trial(dataset, Recipe(variant=FULL, model="forest"))
    whole.show("the default")
    whole.show("experts=product", experts="product")
    whole.show("first stage only", stages=1)
    additions = ("discriminant", "image_prior", "edge_smoothing")
    for name in additions:
        whole.show(f"{name}=0", **{name: 0})
    whole.show("none of those four", stages=1, **dict.fromkeys(additions, 0))


if __name__ == "__main__":
    msrc = dataset_of(DataOptions(dataset="msrc", data=Path(sys.argv[1])))
    {"source": source, "default": default}[sys.argv[2]](msrc)
