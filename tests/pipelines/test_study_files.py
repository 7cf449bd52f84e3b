import re

import pytest
from commands import CHECKOUT
from scenes import write_folder
from segbench.models.metrics import Objective
from segbench.pipelines.plan import make_plan
from segbench.pipelines.settings import gather
from segbench.pipelines.tasks import TrainingTask

FILES = sorted((CHECKOUT / "studies").glob("*.yaml"))
REPEATS_OF_SOURCES = [path for path in FILES if path.stem != "camvid"]


def test_there_is_a_file_for_the_thesis_and_for_each_experiment():
    numbers = {int(path.stem.split("-")[1]) for path in FILES if path.stem.startswith("nyuv2")}
    assert numbers == set(range(1, 14))
    assert len(make_plan(gather("thesis", {})).combinations) == 12


@pytest.mark.parametrize("path", REPEATS_OF_SOURCES, ids=lambda path: path.stem)
def test_every_value_is_marked_as_sourced_or_assumed(path):
    lines = [line for line in path.read_text("utf-8").splitlines() if re.match(r"\w", line)]
    assert lines
    assert all(re.search(r"# (sourced|assumed)", line) for line in lines)


@pytest.mark.slow
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_every_combination_trains_on_other_data_at_a_tiny_budget(path, root, load):
    write_folder(root, count=4)
    tiny = {"size": "32x32", "epochs": 1, "batch_size": 2, "width": 8, "weights": "random"}
    tiny |= {"trees": 2}
    plan = make_plan(gather(path.stem, {"dataset": "folder", "data": root, **tiny}))
    assert len(plan.combinations) > 1
    for combination in plan.combinations:
        dataset = load(**combination.recipe.data_options.model_dump())
        trained = TrainingTask(combination.recipe, dataset, Objective(), 0).run(lambda check: None)
        assert trained.evaluations["val"].scores.confusion.sum() == 32 * 32
