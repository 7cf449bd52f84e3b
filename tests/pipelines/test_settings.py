import pytest
from scenes import save
from segbench.models.search import Range
from segbench.pipelines.plan import make_plan
from segbench.pipelines.settings import gather

from segbench import InputError


def plan(text="", **given):
    return make_plan(gather(save("study.yaml", text), given))


def first(text="", **given):
    return plan(text, **given).combinations[0]


def test_the_default_is_the_thesis_grid():
    names = [each.name for each in plan().combinations]
    assert (len(names), names[0], names[-1]) == (12, "rgb unet3", "rgb_lbp unet4")


def test_the_command_line_beats_the_file_and_an_empty_value_does_not():
    recipe = first("variant: hsv\nbatch_size: 3\ncrop: 50", variant="lab", crop="").recipe
    assert (recipe.variant, recipe.batch_size, recipe.crop) == ("lab", 3, 50)


def test_one_budget_replaces_the_other():
    recipe = first("epochs: 20", minutes="2").recipe
    assert (recipe.epochs, recipe.minutes) == (None, 2)
    assert first(minutes="2").recipe.epochs is None


def test_yaml_as_windows_saves_it(tmp_path):
    (tmp_path / "my/data").mkdir(parents=True)
    text = "\ufeffdata: my\\data\r\n\r\nlearning-rate: 1e-4\r\nclasses: 19\r\nsize: 512x256\r\n"
    recipe = first(text).recipe
    assert (recipe.data.as_posix(), recipe.learning_rate, recipe.classes) == ("my/data", 1e-4, "19")
    assert (recipe.size.width, recipe.size.height) == (512, 256)


def test_several_values_make_an_axis_and_leave_the_search_space():
    combinations = plan(
        "loss: [ce, ce+dice]", variant="rgb", model="unet3", dropout="0,0.2"
    ).combinations
    assert [tuple(each.axes.values())[2:] for each in combinations] == [
        ("ce", 0),
        ("ce", 0.2),
        ("ce+dice", 0),
        ("ce+dice", 0.2),
    ]
    assert list(combinations[0].space) == ["optimizer", "learning_rate", "weight_decay"]


def test_cases_pair_settings_up():
    text = "variant: rgb\ncases: [{model: unet, depth: 2}, {model: dilated_unet}]"
    assert [each.name for each in plan(text).combinations] == [
        "rgb unet depth=2",
        "rgb dilated_unet depth=3",
    ]
    assert {each.recipe.depth for each in plan(text, depth="1").combinations} == {1}


def test_a_setting_that_some_cases_leave_out_is_not_tuned_in_those():
    combinations = plan("variant: rgb\nmodel: unet\ncases: [{dropout: 0.2}, {}]").combinations
    assert [(each.axes["dropout"], "dropout" in each.space) for each in combinations] == [
        (0.2, False),
        (0, False),
    ]


def test_a_preset_keeps_what_its_name_promises():
    combinations = plan(variant="rgb", model="unet3,unet", depth="5").combinations
    assert [each.recipe.depth for each in combinations] == [3, 5]


def test_the_file_overrides_the_search_space():
    space = first(
        "search:\n"
        "  learning_rate: {low: 1e-4, high: 1e-2, log: true}\n"
        "  batch_size: {low: 2, high: 8}\n"
        "  loss: [ce, focal]\n"
        "  weight_decay:\n"
        "  dropout: ['0.1']\n"
    ).space
    assert space == {
        "optimizer": ("adamw", "adam", "sgd", "rmsprop"),
        "learning_rate": Range(low=1e-4, high=1e-2, log=True),
        "batch_size": Range(low=2, high=8, whole=True),
        "loss": ("ce", "focal"),
        "dropout": (0.1,),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trails: 3", "study.yaml: 'trails'. Did you mean 'trials'"),
        ("model: unet33", "Did you mean 'unet3'"),
        ("variant: rgb_lpb", "Did you mean 'l[ab]"),
        ("dataset: camvd", "Did you mean 'camvid'"),
        ("optimizer: adamv", "Did you mean 'adam"),
        ("loss: ce+dise", "Did you mean 'dice'"),
        ("search: {dropuot: [0.1]}", "Did you mean 'dropout'"),
        ("search: {dropout: {low: 0.5, high: 0.1}}", "must not exceed"),
        ("search: {dropout: {low: 0, high: 2}}", "less than 1"),
        ("dropout: [0, 0.1]\nsearch: {dropout: [0.2]}", "both an axis and in `search`"),
        ("size: 512", "WIDTHxHEIGHT"),
        ("epochs: 0", "greater than 0"),
        ("minutes: .inf", "finite"),
        ("learning_rate: .nan", "finite"),
        ("trials: many", "integer"),
        ("variant: []", "empty list"),
        ("model: fast\nencoder: plain", "Only the U-Nets"),
        ("cases: [{dataset: msrc}]", "cannot differ"),
        ("data: nowhere", "nowhere does not exist"),
        ("epochs: 1\nepochs: 2", "line 2 .* 'epochs' is repeated"),
        ("a:\n\t- b", "line 2 is not valid YAML"),
        ("- trials", "name: value"),
    ],
)
def test_a_bad_setting_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        plan(text)
