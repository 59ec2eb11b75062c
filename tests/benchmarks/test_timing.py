"""The benchmarks time the work that they name, and no other. The clock moves only when told to."""

from types import SimpleNamespace

import numpy as np
import pytest

from bench import refit, serving, speed
from bench.contenders import Problem
from tables import make_estimator, make_table


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(seconds=1000.0, perf_counter=lambda: clock.seconds)
    for module in refit, serving, speed:
        monkeypatch.setattr(module, "time", clock)
    return clock


def test_a_round_leaves_out_the_set_up_and_a_fit_leaves_out_compiling(clock):
    y, compiling = np.zeros(3), [60]

    def fit(problem, rounds, device):
        clock.seconds += (compiling.pop() if compiling else 0) + 5 + 0.002 * rounds
        return lambda X, stop: y + 1 / stop

    found = speed.measure(fit, Problem("regression", y, y, y, y, 1), 2, "cpu", 100, curve=[4])
    assert found["round_ms"] == pytest.approx({"median": 2, "min": 2, "max": 2, "runs": 2})
    assert found["fit_seconds"] == pytest.approx({"median": 5.2, "min": 5.2, "max": 5.2, "runs": 2})
    assert (found["test_loss"], found["curve"]) == (pytest.approx(0.01), {4: 0.25})


def test_each_side_of_a_race_gets_the_time_of_one_of_its_own_calls(clock):
    def taking(seconds, result=1.0):
        def call():
            clock.seconds += seconds
            return np.array([result])

        return call

    found = serving.compare(taking(0.003), taking(0.007), repeats=3, n_calls=5)
    assert [found[side]["ms"]["median"] for side in ("ours", "peer")] == pytest.approx([3, 7])
    with pytest.raises(AssertionError):
        serving.compare(taking(0.003), taking(0.007, result=1.01), repeats=3)


def test_the_set_up_of_a_fit_holds_reading_its_table_but_no_round(clock):
    X, y = make_table()

    class SlowTable:
        def __array__(self, dtype=None, copy=None):
            clock.seconds = max(clock.seconds, 1000.25)
            return X

    def slow_objective(y, raw):
        clock.seconds += 60
        return raw - y, np.ones_like(raw)

    estimator = make_estimator(objective=slow_objective)
    assert refit.time_set_up(estimator, SlowTable(), y) == 250
    assert estimator.model_.n_rounds == 1 and clock.seconds > 1060
