"""The training loop. Its traced graph is kept from one trial to the next."""

import math
import time
from collections.abc import Callable, Sequence

import keras
import numpy as np
import tensorflow as tf

from ..budget import Budget
from ..checkpoint import State
from ..decision import best_labels
from ..interface import Batch, Check, DivergedError, Training
from ..metrics import Scores
from .course import Course
from .layers import Dropout, Tensor
from .losses import class_weights, total_loss
from .optimizers import Optimizer

# Train curves are counted on every fourth row and column.
_GLANCE = np.s_[:, ::4, ::4]
_SECONDS_WORTH_KEEPING = 1.0
_SECONDS_OF_A_REHEARSAL = 1.0


def trace_inference(model: keras.Model) -> Callable[[np.ndarray], np.ndarray]:
    """The model as a function from one image of any size to its float32 logits."""

    @tf.function(input_signature=[tf.TensorSpec(model.input_shape[1:])], autograph=False)
    def infer(image: Tensor) -> Tensor:
        return tf.cast(model(image[None], training=False)[0], tf.float32)

    return lambda image: np.asarray(infer(image))


class Trainer:
    def __init__(self, model: keras.Model, loss: str, encoder: Sequence[keras.Variable]) -> None:
        """`encoder` holds the weights that learn at `encoder_rate`."""
        self._model, self._loss = model, loss
        trainable, in_encoder = model.trainable_weights, set(map(id, encoder))
        self._weights = [weight.value for weight in trainable]
        self._constrained = [weight for weight in trainable if weight.constraint]
        self._optimizer = Optimizer(self._weights, [id(each) in in_encoder for each in trainable])
        self._statistics, self._seeds = (
            [each.value for each in model.non_trainable_variables if each.name in names]
            for names in (("moving_mean", "moving_variance"), ("seed_generator_state",))
        )
        self._coarse = keras.Model(model.input, model.get_layer("logits").output)
        self._infer = trace_inference(model)

    def train(self, start: list[np.ndarray], training: Training) -> tuple[list[np.ndarray], float]:
        """The weights of the best check, and the seconds that the training took."""
        self._warm_up(training)
        if training.is_rehearsal:
            return start, self._rehearse(training)
        course = self._begin(start, training)
        budget, schedule = course.budget, course.schedule
        for batch in training.data.batches(course.steps):
            rate = schedule.rate(budget.progress(course.steps))
            loss, glimpse = self._step(batch, course.steps + 1, rate, training)
            course.count_step(loss, *glimpse)
            if not math.isfinite(loss):
                raise DivergedError(f"The loss became {loss} at step {course.steps}.")
            if check := budget.check_due(course.steps):
                training.on_check(self._check(check, rate, course, training))
                if check == budget.checks or schedule.should_stop:
                    break
            if budget.seconds > _SECONDS_WORTH_KEEPING:
                training.checkpoint.offer(lambda: self._state(course))
        return course.best, budget.seconds

    def _begin(self, start: list[np.ndarray], training: Training) -> Course:
        """From the checkpoint if there is one, and else from these weights."""
        self._model.set_weights(start)
        self._optimizer.reset()
        state, course = training.checkpoint.load(), Course(training, start)
        if state:
            kept = course.restore(state)
            self._model.set_weights(kept["weights"])
            self._optimizer.restore(kept["optimizer"])
        for layer in self._model.layers:
            if isinstance(layer, Dropout):
                layer.rate.assign(training.options.dropout)
        return course

    def _state(self, course: Course) -> State:
        return course.state(weights=self._model.get_weights(), optimizer=self._optimizer.state)

    def _check(self, number: int, rate: float, course: Course, training: Training) -> Check:
        options, budget = training.options, course.budget
        with budget.checking():
            val = self._validate(training, budget.val_pixels)
        curves = {f"val_{name}": value for name, value in val.summary().items()}
        curves |= course.take_train_curves() | {
            "epoch": course.steps / training.data.steps_per_epoch,
            "seconds": budget.seconds,
            "learning_rate": rate * options.rate_and_decay()[0],
        }
        objective = training.objective(val)
        if course.schedule.is_best(-curves["val_loss"] if options.monitor == "loss" else objective):
            course.best = self._model.get_weights()
        return Check(number, number / budget.checks, objective, curves)

    def _rehearse(self, training: Training) -> float:
        """The seconds that the training would take, from a few steps and a few val images."""
        data, marks = training.data, [time.perf_counter()]
        for step, batch in enumerate(data.batches(), start=2):
            self._step(batch, step, 0.0, training)
            marks.append(time.perf_counter())
            if len(marks) > 3 and marks[-1] - marks[0] > _SECONDS_OF_A_REHEARSAL:
                break
        budget, started = Budget(training.options, data.steps_per_epoch), time.perf_counter()
        self._validate(training, 0)
        of_a_sample = time.perf_counter() - started
        sampled, checked = (
            sum(1 for _ in data.val_images(most)) for most in (0, budget.val_pixels)
        )
        of_a_check = of_a_sample * checked / sampled
        return budget.expected_seconds(float(np.diff(marks[1:]).mean()), of_a_check)

    def _warm_up(self, training: Training) -> None:
        """Trace and compile before the clock starts, so that a first trial gets what others do."""
        self._step(next(training.data.batches()), 1, 0.0, training)
        image, labels = next(training.data.val_images(0))
        _score(Scores.empty(len(training.data.class_pixels)), self._infer(image), labels)

    def _step(
        self, batch: Batch, step: int, rate: float, training: Training
    ) -> tuple[float, np.ndarray]:
        options = training.options
        weights = class_weights(training.data.class_pixels, options.class_weights)
        seed = np.array([training.seed, step], np.int64)
        loss, glimpse, gradients = self._gradients(*batch, weights, seed, _pace(step, rate))
        peak, decay = options.rate_and_decay()
        rates = rate * peak * np.array([1, options.encoder_rate], np.float32)
        self._optimizer.step(options.optimizer, gradients, step, rates, decay, options.l2)
        for weight in self._constrained:
            weight.assign(weight.constraint(weight))
        return float(loss), np.asarray(glimpse)

    @tf.function(autograph=False)
    def _gradients(
        self, images: Tensor, labels: Tensor, weights: Tensor, seed: Tensor, pace: Tensor
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        for number, state in enumerate(self._seeds):
            state.assign(seed + np.array([number, 0], np.int64))
        before = [statistic.read_value() for statistic in self._statistics]
        with tf.GradientTape() as tape:
            logits, labels = _aligned(self._coarse(images, training=True), labels, seed[1])
            loss = total_loss(self._loss, logits, labels, weights)
            loss = sum((tf.cast(each, tf.float32) for each in self._coarse.losses), loss)
        for statistic, old in zip(self._statistics, before, strict=True):
            statistic.assign(old + pace * (statistic - old))
        glimpse = labels[_GLANCE], tf.argmax(logits[_GLANCE], axis=-1, output_type=tf.int32)
        gradients = tape.gradient(loss, self._weights, unconnected_gradients="zero")
        return loss, tf.stack(glimpse), list(map(tf.convert_to_tensor, gradients))

    def _validate(self, training: Training, most_pixels: float) -> Scores:
        scores = Scores.empty(len(training.data.class_pixels))
        for image, labels in training.data.val_images(most_pixels):
            _score(scores, self._infer(image), labels)
        if not math.isfinite(scores.summed_loss):
            raise DivergedError(f"The val loss became {scores.summed_loss}.")
        return scores


def _pace(step: int, rate: float) -> np.ndarray:
    """How much of their usual move the batch statistics make.

    They must keep up with weights that change fast. Once those settle, an average over the last
    ten small batches would be mostly noise.
    """
    return np.array(min(1, max(rate, 0.1, 50 / step)), np.float32)


def _aligned(logits: Tensor, labels: Tensor, step: Tensor) -> tuple[Tensor, Tensor]:
    """Logits and labels of one size.

    Coarse logits meet one pixel of every four, a different one at each step. On average that is
    the same lesson, for a quarter of the work.
    """
    stride = 2 ** round(math.log2(labels.shape[1] / logits.shape[1]))
    if stride == 1:
        return logits, labels
    height, width = labels.shape[1] // 2, labels.shape[2] // 2
    blocks = tf.reshape(labels[:, : 2 * height, : 2 * width], (-1, height, 2, width, 2))
    size = [side * stride // 2 for side in logits.shape[1:3]]
    return tf.image.resize(logits, size)[:, :height, :width], blocks[
        :, :, step % 2, :, step // 2 % 2
    ]


def _score(scores: Scores, logits: np.ndarray, labels: np.ndarray) -> None:
    scores.add(labels, best_labels(logits, *labels.shape))
    scores.add_loss(labels, logits)
