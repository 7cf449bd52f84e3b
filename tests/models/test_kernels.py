"""Our quicker layers and optimizers, against Keras's own."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from segbench.models.networks.layers import BatchNorm, Conv, Depthwise, Dropout
from segbench.models.networks.optimizers import Optimizer

INPUTS = np.random.default_rng(0).normal(size=(2, 7, 8, 5)).astype(np.float32)


def outputs_and_gradients(layer, **arguments):
    inputs = tf.constant(INPUTS)
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        outputs = layer(inputs, **arguments)
        loss = tf.reduce_sum(tf.sin(outputs))
    gradients = tape.gradient(loss, [inputs, *layer.trainable_weights])
    return [tf.convert_to_tensor(each).numpy() for each in (outputs, *gradients)]


def assert_alike(ours, theirs, **arguments):
    for layer in (ours, theirs):
        layer.build(INPUTS.shape)
    theirs.set_weights(ours.get_weights())
    pairs = zip(*(outputs_and_gradients(each, **arguments) for each in (ours, theirs)), strict=True)
    for found, expected in pairs:
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize(
    "shape",
    [{"padding": "same"}, {"padding": "same", "dilation_rate": 3}, {"strides": 2}],
)
def test_a_convolution_as_a_matrix_product(shape):
    assert_alike(Conv(128, 3, **shape), keras.layers.Conv2D(128, 3, **shape))


@pytest.mark.parametrize("stride", [1, 2])
def test_a_depthwise_gradient_from_four_corners(stride):
    assert_alike(
        Depthwise(5, stride, use_bias=False),
        keras.layers.DepthwiseConv2D(5, stride, use_bias=False),
        training=True,
    )


@pytest.mark.parametrize("training", [True, False])
def test_fused_batch_normalisation(training):
    ours, theirs = BatchNorm(), keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5)
    assert_alike(ours, theirs, training=training)
    # The fused kernel keeps the unbiased variance, as PyTorch does.
    np.testing.assert_allclose(ours.get_weights(), theirs.get_weights(), atol=2e-3)


def test_dropout_follows_its_variables():
    layer, ones = Dropout(), tf.ones((4, 50, 50, 4))
    assert (layer(ones, training=True).numpy() == 1).all()
    layer.rate.assign(0.25)

    def dropped(seed):
        layer.seeds.state.assign([seed, 0])
        return layer(ones, training=True).numpy()

    assert ((dropped(1) == 0).mean(), dropped(1).mean()) == pytest.approx((0.25, 1), abs=0.01)
    assert (dropped(1) == dropped(1)).all()
    assert (dropped(1) != dropped(2)).any()
    assert (layer(ones).numpy() == 1).all()


@pytest.mark.parametrize(("decay", "l2"), [(0, 0), (0.3, 0), (0, 0.3)])
@pytest.mark.parametrize("kind", ["adam", "adamw", "sgd", "rmsprop"])
def test_optimizers(kind, decay, l2):
    reference = {
        "sgd": keras.optimizers.SGD(0.1, 0.9, weight_decay=decay),
        "rmsprop": keras.optimizers.RMSprop(0.1, 0.99, epsilon=1e-16, weight_decay=decay),
    }.get(kind, keras.optimizers.Adam(0.1, epsilon=1e-8, weight_decay=decay))
    ours, theirs = tf.Variable(INPUTS), keras.Variable(INPUTS)
    optimizer = Optimizer([ours], [False])
    for step in range(1, 5):
        gradient = tf.constant(np.cos(INPUTS * step))
        optimizer.step(kind, [gradient], step, np.float32([0.1, 0]), decay, l2)
        reference.apply([gradient + l2 * theirs], [theirs])
    np.testing.assert_allclose(ours.numpy(), theirs.numpy(), atol=1e-3)


def test_small_decays_are_saved_up_and_not_lost():
    weight = tf.Variable(INPUTS)
    optimizer = Optimizer([weight], [True])
    for step in range(1, 301):
        optimizer.step("sgd", [tf.zeros_like(weight)], step, np.float32([0.02, 0.01]), 0.01, 0)
    np.testing.assert_allclose(weight.numpy(), INPUTS * (1 - 1e-4) ** 300, rtol=1e-3)
