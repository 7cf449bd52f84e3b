"""Users' Keras networks under our trainer."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from one_batch import OneBatch
from plugging import EXAMPLES, combinations, plugin, recipe_of
from scenes import save, write_folder
from segbench.models.checkpoint import Checkpoint
from segbench.models.interface import Training
from segbench.models.metrics import Objective
from segbench.models.runtimes import FORMATS
from segbench.models.runtimes.interface import Calibration, Threads
from segbench.pipelines.study.probe import ProbeTask

import segbench

pytestmark = pytest.mark.slow

DATA = OneBatch(side=16)
# A subclassed model around a custom layer, a nested model, and names that our own layers have.
ASSORTED = """
layers = keras.layers

class Gain(layers.Layer):
    def build(self, shape):
        self.gain = self.add_weight((), "ones", constraint=lambda w: keras.ops.clip(w, 1, 1.01))
        self.idle = self.add_weight((1,), "ones", regularizer="l2")
        self.unconnected = self.add_weight((), "ones")

    def call(self, features):
        return features * self.gain

class Net(keras.Model):
    def __init__(self):
        super().__init__()
        self.first = layers.Conv2D(8, 3, padding="same", dilation_rate=2, name="logits")
        self.gain = Gain()
        self.inner = keras.Sequential([
            layers.BatchNormalization(), layers.ReLU(), layers.Dropout(0.1, name="dropout"),
            layers.MaxPooling2D(), layers.GaussianNoise(0.1), layers.Lambda(lambda x: 2 * x),
        ])

    def call(self, image, training=None):
        return self.inner(self.gain(self.first(image)), training=training)

@segbench.network
def own(channels):
    return Net()
"""


def fit(file, model="own", data=DATA, checkpoint=None, seed=0, **settings):
    recipe = recipe_of(file, model=model, **{"epochs": 4, "learning_rate": 0.02} | settings)
    training = Training(data, recipe, Objective(), seed, checkpoint=Checkpoint(checkpoint))
    return recipe.entry.load().fit(training)[0]


def accuracy(model):
    predicted = [model.predict_scores(image).argmax(axis=-1) for image in DATA.images]
    return np.mean(np.stack(predicted) == DATA.labels)


def test_an_assortment_of_layers_trains_and_runs_at_any_size_in_every_format():
    model = fit(plugin(ASSORTED))
    assert accuracy(model) > 0.85
    gain = model.model.get_layer("body").layers[1].gain
    assert 1 <= gain.gain.numpy() <= 1.01
    assert gain.idle.numpy()[0] < 0.9
    model.save(Path())
    runners = [type(model).load(Path())]
    calibration = Calibration(DATA.images, lambda image: image)
    for format in FORMATS.values():
        format.load().write(model, Path(format.files[0]), calibration, False)
        runners.append(format.load()(Path(format.files[0]), Threads(1, 1)))
    for height, width in ((9, 8), (16, 31)):
        image = np.ascontiguousarray(DATA.images[0, :height, :width])
        scores = model.predict_scores(image)
        assert scores.shape == (height, width, 3)
        for runner in runners:
            np.testing.assert_allclose(runner.predict_scores(image), scores, atol=1e-3)


def test_a_resumed_training_equals_an_unbroken_one(monkeypatch):
    class Interrupted(OneBatch):
        def batches(self, start=0):
            for _ in range(start, 13):
                yield self.images, self.labels
            raise KeyboardInterrupt

    monkeypatch.setattr("segbench.models.networks.trainer._SECONDS_WORTH_KEEPING", 0)
    monkeypatch.setattr("segbench.models.checkpoint._SHARE_OF_THE_TIME", math.inf)
    file, state = plugin(ASSORTED), Path("state.npz")
    unbroken = fit(file, epochs=2)
    with pytest.raises(KeyboardInterrupt):
        fit(file, data=Interrupted(side=16), checkpoint=state, epochs=2)
    assert state.exists()
    resumed, other = fit(file, checkpoint=state, epochs=2), fit(file, epochs=2, seed=1)
    scores = [each.predict_scores(DATA.images[0]) for each in (unbroken, resumed, other)]
    np.testing.assert_array_equal(scores[0], scores[1])
    assert not np.array_equal(scores[0], scores[2])


def test_batch_statistics_settle_in_a_short_training_and_keep_keras_meaning():
    import keras

    text = """
    @segbench.network(standardize=False)
    def own(channels, classes):
        return keras.layers.Conv2D(classes, 1)(keras.layers.BatchNormalization()(channels))
    """
    model = fit(plugin(text), epochs=6, monitor="loss")
    _, norm, last = model.model.get_layer("body").layers
    np.testing.assert_allclose(norm.moving_mean, DATA.images.mean(axis=(0, 1, 2)), rtol=0.02)
    plain = keras.layers.BatchNormalization()
    plain.build(DATA.images.shape)
    plain.set_weights(norm.get_weights())
    expected = last(plain(DATA.images))[0]
    np.testing.assert_allclose(model.predict_scores(DATA.images[0]), expected, atol=1e-4)


def test_loaded_weights_learn_slowly_or_stay_frozen_and_need_no_file_later(root, load):
    text = """
    @segbench.network
    def own(channels, classes, pretrained):
        convolutions = [keras.layers.Conv2D(3, 1, use_bias=False) for _ in range(2)]
        backbone = keras.Sequential([keras.Input((None, None, 3)), *convolutions])
        if pretrained:
            backbone.set_weights(np.load("start.npy"))
        convolutions[0].trainable = False
        return keras.layers.Conv2D(classes, 1)(backbone(channels))
    """
    start, file = np.stack([np.eye(3, dtype=np.float32)[None, None]] * 2), plugin(text)
    np.save("start.npy", start)
    models = [fit(file, epochs=1, encoder_rate=rate, weight_decay=0) for rate in (0.001, 1)]
    slow, quick = (abs(each.model.get_weights()[2:4] - start).max((1, 2, 3, 4)) for each in models)
    assert slow[0] == quick[0] == 0
    assert 0 < slow[1] < quick[1] / 100

    write_folder(root)
    probe = ProbeTask(recipe_of(file, model="own"), load(root))
    before = probe.run(None)
    assert probe.run(None) == before
    np.save("start.npy", 2 * start)
    assert probe.run(None) != before

    Path("start.npy").unlink()
    models[0].save(Path())
    assert accuracy(type(models[0]).load(Path())) == accuracy(models[0])
    with pytest.raises(segbench.InputError, match=r"mine\.py, line 7: `own` raised FileNotFound"):
        probe.run(None)
    replace(probe, recipe=recipe_of(file, model="own", weights="random")).run(None)


def test_the_manuals_backbone_predicts_at_a_size_that_it_does_not_divide():
    file = save("backbone.py", EXAMPLES["backbone.py"])
    recipe = recipe_of(file, model="mobile", weights="random")
    model = recipe.entry.load().untrained(Training(DATA, recipe, Objective(), 0))
    assert model.predict_scores(DATA.images[0]).shape == (*DATA.labels[0].shape, 3)


def test_only_settings_that_reach_a_network_are_tuned_and_in_its_key():
    files = [save(name, EXAMPLES[name]) for name in ("my_networks.py", "backbone.py")]
    small, mobile = combinations(plugins=files, variant="rgb", model="small,mobile", data=".")
    assert mobile.space.keys() - small.space.keys() == {"dropout"}
    assert {"learning_rate", "optimizer"} <= small.space.keys()
    assert not {"width", "weights", "trees"} & small.recipe.in_use().keys()
    assert (mobile.recipe.crop, small.recipe.crop) == (192, 128)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ("Conv2D(classes, 1, activation='softmax')(x)", r"line 3: `own` gives probabilities"),
        ("Conv2D(classes, 1, activation='sigmoid')(x)", r"gives probabilities"),
        ("Conv2D(1, 1)(x)", r"gives 1 channel\(s\), and the data has 4 classes"),
        ("Conv2D(classes, 3)(x)", r"gives the shape \(1, 30, 62, 4\).*padding=\"same\""),
        ("Dense(classes)(GlobalAveragePooling2D()(x))", r"gives the shape \(1, 4\)"),
        ("keras.Model(y := keras.Input((64, 64, 3)), Conv2D(classes, 1)(y))", r"one size only"),
        (
            "keras.Sequential([keras.Input((None, None, 1)), Conv2D(classes, 1)])",
            r"line 3: .*shape",
        ),
        ("[Conv2D(classes, 1)(x)] * 2", r"returned list"),
        ("Conv2D(classes, 1, trainable=False)(x)", r"no weight to train"),
        ("Conv2D(classes)(x)", r"mine.py, line 5: `own` raised TypeError"),
    ],
)
def test_a_bad_network_is_found_before_training(root, load, returned, message):
    write_folder(root)
    head = "from keras.layers import *\n@segbench.network\ndef own(x, classes):"
    with pytest.raises(segbench.InputError, match=message):
        ProbeTask(recipe_of(plugin(f"{head}\n  return {returned}"), model="own"), load(root)).run(
            None
        )
