"""The number format that a network trains in."""

from functools import cache

import tensorflow as tf

_FIRST_GPUS_WITH_BFLOAT16 = (8, 0)


def policy_for(precision: str) -> str:
    """The Keras dtype policy to train under. bfloat16 needs no scaling of the loss."""
    wanted = precision == "bfloat16" or (precision == "auto" and _has_bfloat16())
    return "mixed_bfloat16" if wanted else "float32"


@cache
def _has_bfloat16() -> bool:
    for gpu in tf.config.list_physical_devices("GPU"):
        details = tf.config.experimental.get_device_details(gpu)
        return bool(details.get("compute_capability", (0, 0)) >= _FIRST_GPUS_WITH_BFLOAT16)
    from llvmlite import binding

    return bool(binding.get_host_cpu_features().get("avx512bf16"))
