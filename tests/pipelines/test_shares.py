import pytest
from scenes import save
from segbench.pipelines.workers import shares
from segbench.pipelines.workers.shares import Division, Machine
from segbench.tracking.method import machine

GB = 2**30
LAPTOP, SERVER = Machine(2, 16 * GB, 0), Machine(16, 128 * GB, 0)


@pytest.mark.parametrize(
    ("machines", "trainings", "expected"),
    [
        ([LAPTOP], 1, (1, 2)),
        ([LAPTOP], 12, (2, 1)),
        ([Machine(8, 6 * GB, 0)], 12, (1, 8)),
        ([SERVER], 4, (4, 4)),
        ([Machine(16, 128 * GB, 2)], 12, (2, 8)),
        ([LAPTOP] * 3, 12, (6, 1)),
    ],
)
def test_epochs_get_as_many_workers_as_help_and_fit(machines, trainings, expected):
    division = Division.choose(machines, trainings, is_on_the_clock=False)
    assert (division.workers, division.threads) == expected


@pytest.mark.parametrize(("workers", "expected"), [(None, (1, 16)), (3, (3, 5)), (99, (16, 1))])
def test_on_the_clock_a_share_is_whole_cores_whatever_the_study(workers, expected):
    for trainings in (1, 50):
        division = Division.choose([SERVER], trainings, is_on_the_clock=True, workers=workers)
        assert (division.workers, division.threads) == expected


def test_workers_on_the_clock_get_equal_and_separate_processors_and_gpus(monkeypatch):
    monkeypatch.setattr(shares, "usable_cores", lambda: 8)
    monkeypatch.setattr(shares.os, "sched_getaffinity", lambda _: set(range(16)), raising=False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    first, second = Division(2, 4, is_strict=True).local_shares()
    assert (len(first.processors), len(second.processors)) == (8, 8)
    assert not set(first.processors) & set(second.processors)
    assert [each.environment["CUDA_VISIBLE_DEVICES"] for each in (first, second)] == ["3", "5"]


def test_gpus_are_shared_by_uuid_and_reported_by_name(tmp_path, monkeypatch):
    listing = "#!/bin/sh\necho 'GPU-a1, NVIDIA L4'\necho 'GPU-b2, NVIDIA L4'\n"
    save(tmp_path / "nvidia-smi", listing).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert [each.gpu for each in Division(2, 1, False).local_shares()] == ["GPU-a1", "GPU-b2"]
    assert machine().endswith(", NVIDIA L4, NVIDIA L4")
