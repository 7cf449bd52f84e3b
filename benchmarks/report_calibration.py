"""How often the report's statistics are right, over more simulated studies than the tests run.

python benchmarks/report_calibration.py
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))

from simulation import World, coverage, false_winners, power

STUDIES = 2_000

if __name__ == "__main__":
    for images in (100, 8):
        score, gap = coverage(World(images=images), STUDIES)
        print(
            f"{images} images: "
            f"false winners {false_winners(World(images=images), STUDIES):.1%} (at most 5%), "
            f"scores covered {score:.1%} and differences {gap:.1%} (at least 92%), "
            f"three deviations found {power(World(images=images, seeds=5), 3, STUDIES):.1%}"
        )
