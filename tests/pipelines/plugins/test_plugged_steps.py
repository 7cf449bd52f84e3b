"""Plug-ins' files, settings, keys and steps, with no training."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from exports import manifest_of, scene, write_export
from plugging import EXAMPLES, combinations, plugin, recipe_of
from scenes import save, write_folder
from segbench.models.metrics import Objective
from segbench.pipelines.inference.manifest import Manifest
from segbench.pipelines.options import StudyOptions
from segbench.pipelines.study.entrants import Entrant
from segbench.pipelines.study.probe import ProbeTask
from segbench.preprocessing.feed import Feed

import segbench

IMAGE = np.random.default_rng(0).random((6, 8, 3), np.float32)
POWER = """
@segbench.step
def power(image, exponent: float = 2, mode="a", unset=None):
    image **= exponent
    return image
"""


@pytest.fixture
def dataset(root, load):
    write_folder(root)
    return load(root)


def test_a_step_stacks_with_ours_and_cannot_spoil_their_image():
    variant = recipe_of(plugin(POWER), "power_rgb", **{"power.exponent": "3"}).preprocessing()
    np.testing.assert_allclose(variant(IMAGE), np.dstack([IMAGE**3, IMAGE]), rtol=1e-6)
    assert variant.channels(3)[2:4] == ["power.3", "rgb.red"]


def test_a_marked_function_is_still_the_users_own():
    assert segbench.step(channels=["x"])(lambda image: image + 1)(1) == 2


def test_a_step_may_be_compiled_and_cached_by_numba():
    text = "import numba\n@segbench.step\n@numba.njit(cache=True)\ndef half(a): return a / 2"
    np.testing.assert_allclose(recipe_of(plugin(text), "half").preprocessing()(IMAGE), IMAGE / 2)


def test_own_settings_are_axes_and_can_be_searched():
    plugin(POWER, "my steps/a,b.py")
    save(
        "study.yaml",
        "plugins: ['my steps\\a,b.py']\nvariant: [rgb, power]\nmodel: forest\npower.mode: [a, 2]\n"
        "search: {power.exponent: {low: 1, high: 3}}",
    )
    plain, _, _, last = combinations("study.yaml")
    assert last.axes == {"variant": "power", "model": "forest", "power.mode": "2"}
    assert not last.space["power.exponent"].whole
    assert "power.exponent" not in plain.space
    tuned = last.recipe.with_values({"power.exponent": 1.5})
    assert (tuned.in_use()["power.exponent"], tuned.in_use()["power.mode"]) == (1.5, "2")
    np.testing.assert_allclose(tuned.preprocessing()(IMAGE), IMAGE**1.5, rtol=1e-6)


def test_a_key_follows_the_code_that_its_combination_uses(dataset):
    def keys(variant="rgb,power,contrast", **settings):
        own = StudyOptions(), dataset, [dataset], Objective(), None
        made = combinations(variant=variant, model="forest", **settings)
        return np.array([Entrant(0, each, *own).training_key for each in made])

    files = [plugin(POWER), save("my_steps.py", EXAMPLES["my_steps.py"])]
    first = keys(plugins=files)
    assert keys("rgb") == first[0]
    assert list(keys(plugins=files, **{"contrast.radius": 2}) == first) == [True, True, False]
    files[0].write_bytes(b"\xef\xbb\xbf" + files[0].read_bytes().replace(b"\n", b"\r\n"))
    assert list(keys(plugins=files)) == list(first)
    plugin(POWER.replace("**=", "*="))
    assert list(keys(plugins=files) == first) == [True, False, True]


def test_an_edit_reaches_the_next_study_and_never_a_running_one(dataset):
    text = """
    def learn(images, count=2): return np.full(count, NUMBER + len(images))
    def cut(image): return np.full(image.shape[:2], NUMBER)
    @segbench.step(fit=learn)
    def fitted(image, state): return np.ones((*image.shape[:2], 1)) * state
    @segbench.step(regions=cut)
    def cached(image, regions): return regions * 1.0
    """

    def values(recipe):
        feed = Feed(dataset, recipe.preprocessing(), recipe, seed=0)
        feed.prepare()
        assert feed.families[-1].stop == len(feed.channels)
        return feed.batch(0)[0][0, 0, 0].tolist()

    images = len(dataset.splits["train"])
    running = recipe_of(plugin(text.replace("NUMBER", "1")), "fitted_cached")
    later = recipe_of(plugin(text.replace("NUMBER", "2")), "fitted_cached")
    assert values(running) == [1 + images, 1 + images, 1]
    assert values(later) == [2 + images, 2 + images, 2]
    assert values(later.with_values({"fitted.count": 1})) == [2 + images, 2]


def test_the_manuals_fitted_step_decorrelates_the_bands(dataset):
    recipe = recipe_of(save("whiten.py", EXAMPLES["whiten.py"]), "pca")
    feed = Feed(dataset, recipe.preprocessing(), recipe, seed=0)
    feed.prepare()
    np.testing.assert_allclose(np.corrcoef(feed.pixel_sample()[0].T), np.eye(3), atol=0.2)


MARKED = "@segbench.step\ndef own(image): return image"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def f(:", r"mine.py, line 2 is not valid Python"),
        ("x = 1\ny = x / 0", r"mine.py, line 3: running the file raised ZeroDivisionError"),
        ("raise SystemExit", r"line 2: .* SystemExit"),
        ("import absent_package", r"line 2: .*'absent_package'. Install"),
        ("open(__file__ + '.npy')", r"line 2: .* Only the plug-in's own file travels"),
        ("def f():\n  import sibling", r"line 3 imports `sibling`, .* would not travel"),
        ("from . import sibling", r"line 2 imports `\.`"),
        ("import scenes", r"line 2 imports `scenes`, which is no installed package"),
        (MARKED + "\nsegbench.run()", r"line 4: .* starts a study. Put that under"),
        ("def own(image): return image", r"mine.py defines no step"),
        (MARKED.replace("own", "lbp"), r"line 2: segbench already has the name `lbp`"),
        (MARKED.replace("own", "power"), r"line 2: other.py already has the name `power`"),
        (MARKED.replace("own", "my_own"), r"line 2: `_` joins .* `myown`"),
        (MARKED.replace("step", "step(fit=abs, regions=abs)"), r"line 2: .* not both"),
        (MARKED.replace("step", "step('own')"), r"line 2: .* only a function"),
        (MARKED.replace("step", "network(defaults={'lr': 1})"), r"line 2: `lr` in `defaults`"),
        (MARKED.replace("step", "network(defaults={'crop': -1})"), r"line 2: .*crop=-1 is not"),
    ],
)
def test_a_bad_file_is_refused_by_its_line(text, message):
    save("sibling.py", "")
    with pytest.raises(segbench.InputError, match=message):
        combinations(plugins=[plugin(POWER, "other.py"), plugin(text)])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"plugins": "absent.py"}, r"absent.py does not exist"),
        ({"plugins": "."}, r"is not a .py file"),
        ({"variant": "powre"}, r"Did you mean 'power'"),
        ({"power.exponnt": 1}, r"Did you mean 'power.exponent'"),
        ({"power.exponent": "high"}, r"power.exponent=high is not valid"),
        ({"search": {"power.exponent": ["nan"]}}, r"search.power.exponent=nan is not valid"),
        ({"plugins": None, "power.exponent": 1}, r"`plugins` gives none"),
    ],
)
def test_a_bad_setting_is_refused(settings, message):
    with pytest.raises(segbench.InputError, match=message):
        combinations(**{"plugins": plugin(POWER)} | settings)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(
    ("options", "returned", "message"),
    [
        (
            "",
            "image[1:]",
            r"line 2: `own` returned the shape \(127, 128, 3\) for .* \(128, 128, 3\)",
        ),
        ("", "image.transpose(2, 0, 1)", r"returned the shape"),
        ("", "(255 * image).astype('uint8')", r"returned uint8. Return floats"),
        ("", "None", r"returned NoneType"),
        ("", "image / image.std()", r"NaN or infinity for an image of one colour"),
        ("", "255 * image", r"a forest cuts them off"),
        ("", "image[..., 5]", r"mine.py, line 3: `own` raised IndexError.*variant=rgb_own"),
        ("channels=['a']", "image", r"3 channel\(s\), and `channels` names 1"),
        ("fit=lambda images: {}", "image", r"returned dict"),
        ("regions=lambda image: image[..., 0]", "image", r"float32. Return an integer label"),
    ],
)
def test_a_bad_step_is_found_before_training(dataset, options, returned, message):
    file = plugin(f"@segbench.step({options})\ndef own(image, *_): return {returned}")
    with pytest.raises(segbench.InputError, match=message):
        ProbeTask(recipe_of(file, "rgb_own"), dataset).run(None)


def export_with(text, folder="export"):
    """A model that finds the nearest colour, behind a step named `own`."""
    plugins = recipe_of(plugin(text), "own").plugins
    manifest = Manifest.read(write_export(folder))
    manifest.model_copy(update={"variant": "own", "plugins": plugins}).write(Path(folder))
    Path("mine.py").unlink()
    return Path(folder)


def test_models_with_different_plugins_of_one_name_coexist():
    turned = MARKED.replace("return image", "return np.roll(image, 1, axis=2)")
    folders = export_with(MARKED, "one"), export_with(turned, "two")
    one, two = map(segbench.load, folders)
    labels, image = scene(0)
    np.testing.assert_array_equal(two(image), two.ids[(labels + 1) % 3])
    np.testing.assert_array_equal(one(image), one.ids[labels])


def test_a_strangers_plugin_runs_only_once_it_is_trusted(monkeypatch, tmp_path):
    folder = export_with(MARKED.replace("return", "open('ran', 'w').close(); return"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "another user"))
    image = save("image.png", scene(0)[1])
    for use in (segbench.load, segbench.time, lambda model: segbench.predict(model, image, "out")):
        with pytest.raises(segbench.InputError, match=r"mine\.py.* SEGBENCH_TRUST_PLUGINS=true"):
            use(folder)
    assert not Path("ran").exists()
    monkeypatch.setenv("SEGBENCH_TRUST_PLUGINS", "true")
    segbench.load(folder)(image)
    assert Path("ran").exists()


def test_a_listed_file_that_the_model_does_not_use_is_never_run():
    folder = write_export("export")
    unused = {"name": "x.py", "text": "open('ran', 'w')", "steps": ["own"]}
    stored = manifest_of(runtime="onnx").model_dump() | {"plugins": {"files": [unused]}}
    Manifest.model_validate(stored).write(folder)
    segbench.load(folder)(scene(0)[1])
    assert not Path("ran").exists()


def test_a_stored_plugin_that_was_changed_or_lost_is_refused():
    (stored,) = export_with(MARKED).glob("plugins/*mine.py")
    stored.write_text(stored.read_text() + "# Edited")
    with pytest.raises(segbench.InputError, match=r"mine\.py was changed after the training"):
        segbench.load("export")
    shutil.rmtree(stored.parent)
    with pytest.raises(segbench.InputError, match=r"mine\.py cannot be read"):
        segbench.load("export")


def test_only_a_model_with_a_plugin_is_refused_by_a_reader_of_format_1(monkeypatch):
    plain, plugged = write_export("plain"), export_with(MARKED)
    assert "plugins" not in json.loads((plain / "segbench.json").read_bytes())
    monkeypatch.setattr("segbench.pipelines.inference.manifest.FORMAT_VERSION", 1)
    segbench.load(plain)
    with pytest.raises(segbench.InputError, match="has model format 2"):
        segbench.load(plugged)


def test_a_steps_packages_are_required_and_its_files_network_is_not():
    text = f"import jinja2, os\n{MARKED}\n@segbench.network\ndef net(x):\n  import tensorflow"
    required = (export_with(text) / "requirements.txt").read_text()
    assert "jinja2==" in required
    assert "tensorflow" not in required
