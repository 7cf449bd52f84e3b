"""The peer: segmentation_models.pytorch's U-Net on a pretrained ResNet-18, trained on CamVid.

    PEER_PYTHON benchmarks/peers/smp_unet.py CAMVID MINUTES CHECKS

It prints its val mIoU against time as JSON. It gets its images in memory, channels-last tensors and
the quicker of bfloat16 and float32, and its validation is not charged to its clock.
"""

import json
import math
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import segmentation_models_pytorch as smp
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

CLASSES, CROP, BATCH, RATE = 11, 192, 6, 1.5e-3


def read(camvid, split):
    names = sorted(path.name for path in (camvid / split).glob("*.png"))
    images = [cv2.imread(camvid / split / name, cv2.IMREAD_COLOR_RGB) for name in names]
    return images, [cv2.imread(camvid / f"{split}annot" / name, -1) for name in names]


def as_tensor(images):
    pixels = torch.from_numpy(np.stack(images)) / 255 - torch.tensor([0.485, 0.456, 0.406])
    return (pixels / torch.tensor([0.229, 0.224, 0.225])).permute(0, 3, 1, 2)


def draw_batch(images, masks, rng):
    crops, labels = [], []
    for index in rng.integers(len(images), size=BATCH):
        side = round(CROP * 1.4 ** rng.uniform(-1, 1))
        top, left = (rng.integers(length - side + 1) for length in masks[index].shape)
        window, flip = np.s_[top : top + side, left : left + side], rng.choice([1, -1])
        crops.append(cv2.resize(images[index][window], (CROP, CROP))[:, ::flip])
        nearest = cv2.resize(
            masks[index][window], (CROP, CROP), interpolation=cv2.INTER_NEAREST_EXACT
        )
        labels.append(nearest[:, ::flip])
    return as_tensor(crops), torch.from_numpy(np.stack(labels)).long()


@torch.no_grad()
def val_miou(model, images, masks):
    model.eval()
    counts = np.zeros((CLASSES + 1, CLASSES), np.int64)
    for image, mask in zip(images, masks, strict=True):
        padded = torch.nn.functional.pad(as_tensor([image]), (0, 0, 0, 24), "reflect")
        predicted = model(padded)[0, :, :360].argmax(0).numpy()
        counts += np.bincount(
            (mask.astype(int) * CLASSES + predicted).ravel(), minlength=counts.size
        ).reshape(counts.shape)
    model.train()
    scored = counts[:CLASSES]
    return float(np.mean(scored.diagonal() / (scored.sum(0) + scored.sum(1) - scored.diagonal())))


def main(camvid, minutes, checks):
    torch.manual_seed(0)
    rng, train, val = np.random.default_rng(0), read(camvid, "train"), read(camvid, "val")
    model = smp.Unet("resnet18", encoder_weights=None, classes=CLASSES)
    model.encoder.load_state_dict(
        load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    )
    model.to(memory_format=torch.channels_last)
    weights = torch.tensor(np.bincount(np.ravel(train[1]))[:CLASSES] ** (-1 / 3)).float()
    optimizer = torch.optim.AdamW(model.parameters(), RATE, fused=True)

    def step(rate, in_bfloat16):
        started = time.perf_counter()
        optimizer.param_groups[0]["lr"] = rate
        images, labels = draw_batch(*train, rng)
        with torch.autocast("cpu", torch.bfloat16, in_bfloat16):
            logits = model(images)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(
            logits.float(), labels, weights, ignore_index=CLASSES
        ).backward()
        optimizer.step()
        return time.perf_counter() - started

    in_bfloat16 = min((False, True), key=lambda choice: min(step(0, choice) for _ in range(4)))
    seconds, curve = 0, []
    while len(curve) < checks:
        progress = seconds / (60 * minutes)
        seconds += step(
            RATE * min(1, 0.02 + 20 * progress) * (1 + math.cos(math.pi * progress)) / 2,
            in_bfloat16,
        )
        if seconds >= 60 * minutes * (len(curve) + 1) / checks:
            curve.append((seconds, val_miou(model, *val)))
    print(json.dumps(curve))


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3]))
