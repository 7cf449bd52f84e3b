"""Where pretrained weights come from. This imports no framework, so a study can ask up front."""

import os
from pathlib import Path

from ..errors import InputError
from .options import NetworkOptions

IMAGENET = {
    "resnet18": "timm/resnet18.tv_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
    "resnet101": "timm/resnet101.a1_in1k",
    "mobilenetv3_small": "timm/mobilenetv3_small_100.lamb_in1k",
    "mobilenetv3_large": "timm/mobilenetv3_large_100.ra_in1k",
    "mobilenetv4_small": "timm/mobilenetv4_conv_small.e2400_r224_in1k",
}
_FILE = "model.safetensors"


def find_weights(options: NetworkOptions) -> Path | None:
    """The safetensors file that the encoder starts from, downloaded if need be."""
    if options.encoder == "plain" or options.weights == "random":
        return None
    path = Path(options.weights).expanduser()
    if path.is_file():
        return path
    repository = IMAGENET[options.encoder] if options.weights == "imagenet" else options.weights
    if repository.count("/") != 1 or path.suffix in (".safetensors", ".pth", ".pt", ".bin"):
        raise InputError(
            f"weights={options.weights} is not imagenet, random, a file that exists, or a Hugging "
            f"Face repository such as {IMAGENET[options.encoder]}."
        )
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(repository, _FILE)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, _FILE))
    except Exception as error:  # The hub passes on the errors of its HTTP client.
        raise InputError(
            f"Could not download the weights of {options.encoder} ({type(error).__name__}). On a "
            f"machine that is online, save https://huggingface.co/{repository}/resolve/main/{_FILE}"
            " and pass it as weights=FILE. To train without them, use weights=random."
        ) from error
