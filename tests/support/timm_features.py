"""Run by a Python that has timm: the reference features of image.npy, at strides 2 to 32."""

import sys

import numpy as np
import timm
import torch
from safetensors.torch import load_file, save_file

architecture, weights = sys.argv[1:]
torch.manual_seed(0)
model = timm.create_model(architecture)
image = torch.from_numpy(np.load("image.npy")).permute(2, 0, 1)[None]
if weights == "random":
    for name, gain in model.named_parameters():
        if gain.ndim == 1 and name.endswith(
            "weight"
        ):  # timm starts some at 0, which hides a block.
            torch.nn.init.uniform_(gain, 0.1, 0.4)
    for _ in range(30):  # Settles the batch statistics, or the features would grow without bound.
        model.forward_features(image)
else:
    model.load_state_dict(load_file(weights))
save_file(model.state_dict(), "used.safetensors")

# We leave out the widening layer with which a MobileNet ends.
names = ["act1", "layer1", "layer2", "layer3", "layer4"]
if "mobilenet" in architecture:
    names = ["bn1", *(f"blocks.{index}" for index in range(len(model.blocks) - 1))]
by_height = {}
for name in names:
    model.get_submodule(name).register_forward_hook(
        lambda _, __, output: by_height.update(
            {output.shape[2]: output.permute(0, 2, 3, 1).numpy().copy()}
        )
    )
with torch.no_grad():
    model.eval().forward_features(image)
np.savez("features.npz", *by_height.values())
