"""What each postprocessing step gains on val, and what it costs.

python benchmarks/postprocessing.py CAMVID EXPORT
"""

import io
import sys
from contextlib import redirect_stdout
from pathlib import Path

from segbench.pipelines.latency import medians, time_stages
from segbench.preprocessing.sources import File

import segbench

STEPS = "none", "flip", "scales", "smooth", "superpixels", "despeckle"


def main(camvid: Path, export: Path) -> None:
    images = [File(str(path)) for path in sorted(camvid.glob("val/*.png"))[::25]]
    for step in STEPS:
        with redirect_stdout(io.StringIO()):
            scores = segbench.evaluate(export, data=camvid, split="val", postprocess=step)
        passes = time_stages(segbench.load(export, postprocess=step), images, seconds=1)
        print(f"{step}: val mIoU {scores['miou']:.4f}, {medians(passes)['latency_ms']:.1f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
