"""Whether a logged model, its server and its float exports give the same masks, for every variant.

    python benchmarks/agreement.py CAMVID

It trains briefly on part of CamVid. A weak network has more near ties than a good one.
"""

import base64
import io
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import requests
from PIL import Image

import segbench

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests" / "support"))
from serving import serving

VARIANTS = "all,grey_gamma_clahe_edges_f17_hog_textons"


def part_of(camvid: Path, folder: Path) -> Path:
    for name in ("train", "trainannot", "val", "valannot"):
        (folder / name).mkdir(parents=True)
        for path in sorted((camvid / name).iterdir())[::10]:
            (folder / name / path.name).symlink_to(path)
    return folder


def masks_of(uri: str, files: list[bytes]) -> Iterator[tuple[str, list[np.ndarray]]]:
    import mlflow

    def decoded(png: bytes) -> np.ndarray:
        return np.asarray(Image.open(io.BytesIO(png)))

    yield "logged", [*map(decoded, mlflow.pyfunc.load_model(uri).predict({"image": files})["mask"])]
    with serving(uri) as address:
        records = [{"image": base64.b64encode(file).decode()} for file in files]
        answers = requests.post(address, json={"dataframe_records": records}).json()["predictions"]
    yield "server", [decoded(base64.b64decode(each["mask"])) for each in answers]
    for kind in ("onnx", "openvino", "litert"):
        with redirect_stdout(io.StringIO()):
            segbench.export(uri, kind, format=kind)
        yield kind, [*map(segbench.load(kind), files)]


def main(camvid: Path) -> None:
    data = part_of(camvid, Path("data"))
    with redirect_stdout(io.StringIO()):
        table = segbench.run(
            data=data, variant=VARIANTS, model="unet3", size="160x120", trials=0, minutes=0.05
        )
    files = [path.read_bytes() for path in sorted((data / "val").iterdir())]
    for variant, uri in zip(table["variant"], table["model_uri"], strict=True):
        (_, logged), *others = masks_of(uri, files)
        shares = (f"{name} {np.mean(np.equal(logged, masks)):.4%}" for name, masks in others)
        print(f"{variant} ({len(np.unique(logged))} classes): {', '.join(shares)}", flush=True)


if __name__ == "__main__":
    camvid = Path(sys.argv[1]).resolve()
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(camvid)
