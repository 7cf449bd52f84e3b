import math
from types import SimpleNamespace

import pytest
from segbench.models.budget import ActiveClock, Budget, Schedule
from segbench.models.options import TrainingOptions


def budget(**options):
    clock = SimpleNamespace(now=100.0)
    return Budget(TrainingOptions(**options), 7, lambda: clock.now), clock


def test_epochs_are_checked_one_by_one_whatever_the_clock_says():
    epochs, clock = budget(epochs=3)
    clock.now += 1e6
    assert [epochs.check_due(steps) for steps in (6, 7, 8, 14, 21)] == [None, 1, None, 2, 3]
    assert epochs.val_pixels == math.inf


def test_minutes_are_checked_at_tenths_whatever_the_steps():
    minutes, clock = budget(minutes=2)
    clock.now += 30
    assert (minutes.progress(10**6), minutes.check_due(10**6)) == (0.25, 2)


def test_slow_checks_are_skipped_but_never_the_last():
    minutes, clock = budget(minutes=1)
    made = []
    while 10 not in made:
        clock.now += 1
        if check := minutes.check_due(0):
            made.append(check)
            with minutes.checking():
                clock.now += 3
    assert made == [1, 5, 10]


def test_with_both_budgets_the_first_to_end_counts():
    both, clock = budget(epochs=10, minutes=1)
    clock.now += 30
    assert (both.progress(7), both.progress(70)) == (0.5, 1)


def test_the_cosine_schedule_warms_up_and_ends_at_zero():
    rates = [Schedule(TrainingOptions(), 10).rate(at) for at in (0, 0.05, 0.5, 1)]
    assert rates == pytest.approx([0.02, 1, 0.5, 0], abs=0.01)


def test_a_plateau_lowers_the_rate_and_a_long_one_stops_the_training():
    schedule, seen = Schedule(TrainingOptions(schedule="plateau", patience=4), 20), []
    for score in (0.1, 0.5, 0.4, 0.3, 0.4, 0.2):
        seen.append((schedule.is_best(score), round(schedule.rate(0.5), 3), schedule.should_stop))
    assert seen[1:] == [
        (True, 1, False),
        (False, 1, False),
        (False, 0.1, False),
        (False, 0.1, False),
        (False, 0.01, True),
    ]


def test_the_clock_leaves_out_time_in_which_nothing_ran(monkeypatch):
    now = SimpleNamespace(wall=0, work=0)
    clocks = SimpleNamespace(monotonic=lambda: now.wall, process_time=lambda: now.work)
    monkeypatch.setattr("segbench.models.budget.time", clocks)
    clock = ActiveClock()
    now.wall, now.work = 10, 19
    assert clock() == 10
    now.wall, now.work = 3610, 19.5
    assert clock() == 11.5


def test_a_restored_budget_has_only_what_was_left():
    first, clock = budget(minutes=1)
    clock.now += 45
    first.check_due(1)
    second, clock = budget(minutes=1)
    second.restore(first.state)
    assert (second.progress(1), second.check_due(1)) == (0.75, None)
