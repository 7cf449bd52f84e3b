"""The peer of a tuned study: Optuna with its median pruner, `Model.fit` and MLflow autologging.

    python plain_study.py TRIALS EPOCHS SEED POLICY VARIANT.npz...

It has `unet3` in ordinary Keras layers, with our search space, loss, schedule and flips. Its
channels come ready-made, and it logs no models. Each epoch prints the time and its val mIoU.
"""

import sys
import time
from pathlib import Path

import keras
import mlflow
import numpy as np
import optuna
import tensorflow as tf
from keras import layers, ops

CLASSES, BATCH, WIDTH, DEPTH = 11, 4, 16, 3
USUAL_RATES = {"adamw": 3e-3, "adam": 3e-3, "sgd": 5e-2, "rmsprop": 1e-3}


def unet(shape, dropout):
    def block(features, filters):
        for _ in range(2):
            features = layers.Conv2D(filters, 3, padding="same", use_bias=False)(features)
            features = layers.ReLU()(layers.BatchNormalization(momentum=0.9)(features))
        return features

    features = image = keras.Input(shape)
    skips = []
    for level in range(DEPTH):
        skips.append(block(features, WIDTH * 2**level))
        features = layers.MaxPooling2D()(skips[-1])
    features = block(features, WIDTH * 2**DEPTH)
    for skip in reversed(skips):
        features = layers.UpSampling2D(interpolation="bilinear", dtype="float32")(features)
        features = block(layers.Concatenate()([features, skip]), skip.shape[-1])
    logits = layers.Conv2D(CLASSES, 1, dtype="float32")(layers.Dropout(dropout)(features))
    return keras.Model(image, logits)


def weighted_cross_entropy_and_dice(labels):
    weights = (np.bincount(labels[labels >= 0]) ** (-1 / 3)).astype(np.float32)

    def loss(labels, logits):
        truth = ops.one_hot(ops.reshape(ops.cast(labels, "int32"), (-1,)), CLASSES)
        logs = ops.log_softmax(ops.reshape(logits, (-1, CLASSES)))
        shares, pixels = ops.exp(logs) * ops.sum(truth, 1, keepdims=True), ops.sum(truth, 0)
        entropy = -ops.sum(ops.sum(truth * logs, 0) * weights) / ops.sum(pixels * weights)
        dice = 2 * ops.sum(truth * shares, 0) / (ops.sum(shares, 0) + pixels + 1e-9)
        return entropy + ops.sum((1 - dice) * ops.sign(pixels)) / ops.sum(ops.sign(pixels))

    return loss


def suggest_optimizer(trial, steps):
    kind = trial.suggest_categorical("optimizer", list(USUAL_RATES))
    peak = trial.suggest_float("rate", USUAL_RATES[kind] / 6, USUAL_RATES[kind] * 5, log=True)
    rate = keras.optimizers.schedules.CosineDecay(
        peak / 50, steps * 0.95, warmup_target=peak, warmup_steps=steps * 0.05
    )
    if kind == "adam":
        return keras.optimizers.Adam(rate)
    most = 1e-2 if kind == "sgd" else 0.3
    decay = trial.suggest_float("decay", most / 1000, most, log=True)
    if kind == "sgd":
        return keras.optimizers.SGD(rate, momentum=0.9, weight_decay=decay)
    if kind == "rmsprop":
        return keras.optimizers.RMSprop(rate, rho=0.99, weight_decay=decay)
    return keras.optimizers.AdamW(rate, weight_decay=decay)


def flipped_at_random(image, labels):
    return tf.cond(
        tf.random.uniform(()) < 0.5,
        lambda: (image[:, ::-1], labels[:, ::-1]),
        lambda: (image, labels),
    )


def tune(variant, trials, epochs, seed):
    images, labels, val_images, val_labels = np.load(variant).values()
    train = tf.data.Dataset.from_tensor_slices((images, labels)).shuffle(len(images))
    train = train.map(flipped_at_random).batch(BATCH, drop_remainder=True).prefetch(2)

    def objective(trial):
        model = unet(images.shape[1:], trial.suggest_float("dropout", 0, 0.3))
        optimizer = suggest_optimizer(trial, epochs * len(train))
        model.compile(optimizer, weighted_cross_entropy_and_dice(labels), jit_compile=False)

        # Scoring here spares `fit` a metric on every training batch.
        def validate(epoch, logs):
            predicted = model.predict(val_images, BATCH, verbose=0).argmax(-1)
            pairs = (val_labels * CLASSES + predicted)[val_labels >= 0]
            counts = np.bincount(pairs, minlength=CLASSES**2).reshape(CLASSES, CLASSES)
            union = counts.sum(0) + counts.sum(1) - counts.diagonal()
            logs["val_miou"] = np.mean(counts.diagonal() / union)
            print(time.time(), logs["val_miou"])
            trial.report(logs["val_miou"], epoch)
            if trial.should_prune():
                raise optuna.TrialPruned

        with mlflow.start_run():
            checks = keras.callbacks.LambdaCallback(on_epoch_end=validate)
            fitted = model.fit(train, epochs=epochs, callbacks=[checks], shuffle=False, verbose=0)
        return max(fitted.history["val_miou"])

    # With the default of five, a study this small would never prune.
    pruner = optuna.pruners.MedianPruner(n_startup_trials=2)
    sampler = optuna.samplers.TPESampler(seed=seed)
    study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
    study.optimize(objective, trials)


if __name__ == "__main__":
    trials, epochs, seed = map(int, sys.argv[1:4])
    keras.utils.set_random_seed(seed)
    keras.config.set_dtype_policy(sys.argv[4])
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    mlflow.keras.autolog(log_models=False, log_datasets=False, silent=True)
    for number, variant in enumerate(sys.argv[5:]):
        tune(Path(variant), trials, epochs, 100 * seed + number)
