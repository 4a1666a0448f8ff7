import math
from collections import Counter
from contextlib import closing

import numpy as np
import pytest

from tests.fake_driver import FakeDriver, Recorder
from tests.support import noise
from tileloupe.interop import race as racing
from tileloupe.interop.bench import job_of_tiles, max_difference, run_bench
from tileloupe.interop.engine import Engine
from tileloupe.interop.race import Race, Summary
from tileloupe.interop.report import format_ms
from tileloupe.interop.timing import FrameTime
from tileloupe.kernels.cuda.driver import Driver
from tileloupe.tiles.source import ArraySource


def order_of(race, costs_ms):
    order = []
    while race.current:
        order.append(race.current)
        race.record(FrameTime(race.current, 1, costs_ms[race.current], 0))
    return order


def test_strategies_warm_up_and_then_alternate():
    race = Race(["a", "b"])
    turns = (["a"] * racing.FRAMES_PER_TURN + ["b"] * racing.FRAMES_PER_TURN) * racing.ROUNDS
    assert order_of(race, {"a": 1, "b": 1}) == ["a", "b", *turns]
    assert len(race.frames["a"]) == turns.count("a")


def test_a_slow_strategy_gets_only_its_least_number_of_frames():
    assert Counter(order_of(Race(["a", "b"]), {"a": 1, "b": 9000}))["b"] == 1 + racing.MIN_FRAMES


def test_a_withdrawn_strategy_gets_no_more_turns():
    race = Race(["a", "b"])
    race.withdraw("it failed")
    assert set(order_of(race, {"b": 1})) == set(race.frames) == {"b"}


def test_summary():
    frames = [FrameTime("a", 1, elapsed_ms, 2) for elapsed_ms in range(101)]
    assert Summary.of(frames) == Summary(101, 50, 95, 2)


@pytest.mark.parametrize("count", [1, 2, 7, 64, 1021])
def test_a_bench_job_has_exactly_its_tiles(count):
    job = job_of_tiles(ArraySource(noise(3, 3)), (), count)
    assert job.tile_count == count
    assert sum(region.area for region in job.regions) == count * 256 * 256


def test_max_difference():
    assert max_difference(np.array([0, 9], "u1"), np.array([3, 8], "u1")) == 3
    assert max_difference(np.array([np.nan, 1]), np.array([np.nan, 1.5])) == 0.5
    assert max_difference(np.array([np.nan]), np.array([0.0])) == math.inf


def test_the_bench_notices_wrong_pixels_and_a_failing_strategy(engine, monkeypatch):
    jobs = [job_of_tiles(ArraySource(noise(99, 99)), (), 2)]
    with closing(Engine(Driver(Recorder(FakeDriver(), cuLaunchKernel=701)))) as engine:
        monkeypatch.setattr(engine.strategies["gl-per-tile"], "render", lambda _job: None)
        failed, wrong, right = run_bench(engine, jobs, ["cuda-atlas", "gl-per-tile", "cpu"])
    assert "cuLaunchKernel failed" in failed.reason
    assert wrong.max_difference > 100
    assert right.max_difference == 0


def test_milliseconds_have_three_digits():
    assert [format_ms(ms) for ms in (0.0123, 0.5, 21.14, 4321)] == [
        "0.012",
        "0.500",
        "21.1",
        "4321",
    ]
