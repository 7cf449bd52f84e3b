"""A confusion matrix and its scores, against Keras's metric, on one thread."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from segbench.models.metrics import Scores

from ..harness import Bench, in_turns, stopwatch
from ..inputs import small_and_large
from ..table import Row, Target
from ..training import use_threads

CLASSES = 11


def rows(bench: Bench) -> Iterator[Row]:
    use_threads(1)
    import tensorflow as tf

    tf.config.threading.set_inter_op_parallelism_threads(1)
    for name, mask in small_and_large(bench.data / "camvid/valannot").items():
        truth = np.where(mask == CLASSES, -1, mask.astype(np.int32))
        # Like a good prediction, it is wrong along the edges.
        predicted = np.roll(truth, (3, 3), (0, 1)).clip(min=0)
        contenders = ours(truth, predicted), keras_metric(truth, predicted)
        assert math.isclose(*(each() for each in contenders), abs_tol=1e-5)
        own, theirs = in_turns(bench.pick(1, 15), *map(stopwatch, contenders))
        work, peer = "Confusion matrix and scores", "`keras.metrics.MeanIoU`"
        yield Row(work, name, own, Target("faster", 5), peer, theirs)


def ours(truth: np.ndarray, predicted: np.ndarray) -> Callable[[], float]:
    def miou() -> float:
        scores = Scores.empty(CLASSES)
        scores.add(truth, predicted)
        return scores.summary()["miou"]

    return miou


def keras_metric(truth: np.ndarray, predicted: np.ndarray) -> Callable[[], float]:
    """As one traced graph on tensors, as it runs inside `Model.evaluate`."""
    import keras
    import tensorflow as tf

    metric = keras.metrics.MeanIoU(CLASSES, ignore_class=-1)
    tensors = tf.constant(truth), tf.constant(predicted)

    @tf.function(autograph=False)
    def miou(truth: tf.Tensor, predicted: tf.Tensor) -> tf.Tensor:
        metric.reset_state()
        return metric(truth, predicted)

    return lambda: float(miou(*tensors))
