from collections import Counter

from tileloupe.interop.timing import race as racing
from tileloupe.interop.timing.frames import FrameTime
from tileloupe.interop.timing.race import Pause, Race, Summary
from tileloupe.kernels.errors import GpuError


def order_of(race, costs_ms):
    """A racer with no cost fails."""
    order = []

    def timed_frame(name):
        yield Pause()
        if name not in costs_ms:
            raise GpuError("it failed")
        order.append(name)
        return FrameTime(name, 1, costs_ms[name], 0)

    list(race.steps(timed_frame))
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
    assert set(order_of(race, {"b": 1})) == set(race.frames) == {"b"}
    assert race.withdrawn == {"a": "it failed"}


def test_summary():
    frames = [FrameTime("a", 1, elapsed_ms, 2) for elapsed_ms in range(101)]
    assert Summary.of(frames) == Summary(101, 50, 95, 2, 50)
