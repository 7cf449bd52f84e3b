"""The benchmark suite's arithmetic and its table. Nothing here is timed."""

import math
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks import suite
from benchmarks.harness import Bench, command, in_turns
from benchmarks.table import HEADER, Row, Target


def cells(line):
    return [cell.strip() for cell in str(line).split("|")[1:-1]]


def test_a_ratio_is_the_median_of_each_turn_s_own():
    row = Row(
        "LBP", "small", [0.001, 0.002, 0.004], Target("faster", 30), "peer", [0.05, 0.02, 0.14]
    )
    assert cells(row) == [
        *("LBP", "small", "peer", "2.00 ms", "50.0 ms"),
        *("35.0x (10.0x to 50.0x)", "30x", "met"),
    ]
    assert len(cells(row)) == len(cells(HEADER.splitlines()[0]))


def test_scores_are_compared_by_their_difference():
    row = Row("mIoU", "", [np.float64(0.6)], Target("ahead", 0.05), "peer", [0.58], "score")
    assert cells(row)[3:] == ["0.600", "0.580", "+0.020", "+0.050", "**MISS**"]


def test_a_row_without_a_peer_shows_its_own_range():
    row = Row("Waiting", "", [0.02, 0.09, 0.03], Target("at most", 0.05), unit="share")
    assert cells(row)[3:] == ["3.0% (2.0% to 9.0%)", "", "", "at most 5.0%", "met"]
    assert cells(Row("Start", "", [1200]))[3:] == ["1,200 s", "", "", "", ""]


@pytest.mark.parametrize(
    ("kind", "met", "missed"),
    [("faster", 1.5, 1.501), ("ahead", -1, -0.999), ("at least", 2, 2.001), ("at most", 2, 1.999)],
)
def test_each_kind_of_target_is_missed_just_past_its_bound(kind, met, missed):
    row = Row("", "", [2], peer="peer", theirs=[3])
    assert row.meets(Target(kind, met))
    assert not row.meets(Target(kind, missed))


@pytest.mark.parametrize("seconds", [math.inf, math.nan])
def test_work_that_never_finished_is_a_miss(seconds):
    assert cells(Row("", "", [seconds], Target("faster", 3), "peer", [1]))[-1] == "**MISS**"


def test_contenders_alternate():
    ticks = iter(range(6))
    assert in_turns(3, ticks.__next__, ticks.__next__) == [(0, 2, 4), (1, 3, 5)]


def test_a_command_that_fails_is_not_timed():
    assert command(sys.executable, "-c", "import os; print(os.environ['A'])", A=1).output == "1\n"
    with pytest.raises(RuntimeError, match="half way"):
        command(sys.executable, "-c", "print('half way'); exit(3)")


def test_a_part_that_dies_keeps_its_rows_and_spares_the_others(tmp_path, monkeypatch):
    part = (
        "import os\nfrom benchmarks.table import Row\ndef rows(bench):\n yield Row({!r}, '', [1])\n"
    )
    (tmp_path / "dying_part.py").write_text(part.format("Before") + " os._exit(9)")
    (tmp_path / "sound_part.py").write_text(part.format("After"))
    monkeypatch.syspath_prepend(tmp_path)
    table, parts = tmp_path / "table.md", {"dying": "dying_part", "sound": "sound_part"}
    assert suite.run(parts, Bench(Path(), Path(), "smoke"), table) == ["dying"]
    rows = [cells(line) for line in table.read_text().splitlines()[2:]]
    assert [(row[0], row[-1]) for row in rows] == [
        ("Before", ""),
        ("Part `dying`", "**FAILED**"),
        ("After", ""),
    ]
