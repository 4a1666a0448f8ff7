import csv
import io
import json
import math
from contextlib import closing
from dataclasses import replace
from datetime import date
from html.parser import HTMLParser

import numpy as np
import pytest

import tileloupe
from tests.fake_driver import FakeDriver, Recorder
from tests.support import noise, run_frame
from tileloupe.interop.engine import Engine
from tileloupe.interop.lab import page, run, tables
from tileloupe.interop.lab.results import (
    RaceResult,
    Report,
    Unavailable,
    fixed_and_per_tile_ms,
    format_ms,
)
from tileloupe.interop.lab.verdict import verdict
from tileloupe.interop.lab.workload import Workload
from tileloupe.interop.render.difference import PixelDifference
from tileloupe.interop.timing.gl_load import GlLoad
from tileloupe.interop.timing.race import Summary
from tileloupe.interop.timing.stages import FRAME_STAGES, SHARING_STAGES, TimedStage
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.cuda.driver import Driver
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.source import ArraySource

SOURCE = ArraySource(noise(99, 99))
MARKUP = '=HYPERLINK("x")<script>&'


def race(engine, names, *filters, extents=(2,), **options):
    lab = run.Lab(engine, Workload(SOURCE, parse_chain(filters), extents), names, **options)
    shares = [pause.share_done for pause in run.run_to_the_end(lab)]
    assert shares == sorted(shares)
    return lab.report


def result(name, median_ms, tiles=64, spread_ms=0.0, comparison=None):
    summary = Summary(9, median_ms, median_ms, 0, spread_ms)
    return RaceResult(
        name,
        tiles,
        summary,
        comparison,
        dict.fromkeys(FRAME_STAGES, 0) | {TimedStage.KERNELS: median_ms},
    )


def report_of(*results):
    machine = {"gl_renderer": MARKUP, "cuda_device": None}
    return Report(machine, MARKUP, [MARKUP], results, "uint8")


@pytest.mark.parametrize("count", [1, 2, 7, 64, 131])
def test_a_job_has_exactly_its_tiles(count):
    job = Workload(SOURCE).job(count)
    assert (job.tile_count, sum(region.area for region in job.regions)) == (count, count * 256**2)


def test_a_job_takes_a_frames_size_and_another_type():
    job = Workload(SOURCE, dtype="uint16").job((1920, 1080))
    assert job.regions == ((0, 0, 1920, 1080),)
    np.testing.assert_array_equal(job.source.read(99, 0, 99, 99), noise(99, 99) * np.uint16(257))


def test_slow_gl_work_before_the_map_lands_under_waiting(engine, any_strategy, monkeypatch):
    job = Job.whole(SOURCE, ())
    run_frame(engine, any_strategy, job)
    with closing(GlLoad(200)) as load:
        monkeypatch.setattr(engine.timer, "load", load)
        # Software may finish the work while queueing it, and other processes may hold a GPU up.
        splits = (engine.timer.split(any_strategy, job) for _ in range(30))
        assert any(split[TimedStage.WAITING] > 0.7 * sum(split.values()) for split in splits)


def test_each_strategy_has_the_stages_of_its_route_and_counted_calls(engine, any_strategy):
    name = any_strategy.name
    (found,) = race(engine, [name]).results
    assert found.comparison == PixelDifference(2 * 256**2)
    assert found.summary.frames >= 3
    maps = name.startswith(("cuda", "opencl")) and not name.endswith(("host", "only"))
    copies = name in ("cuda-pbo", "cuda-host", "cpu")
    assert [found.stages_ms[stage] > 0 for stage in SHARING_STAGES] == [maps, maps, copies]
    assert found.stages_ms[TimedStage.KERNELS] > 0
    assert (TimedStage.DRAW in found.stages_ms) == any_strategy.displays
    counted = sum(
        found.calls.get(c, 0) for c in ("cuGraphicsMapResources", "clEnqueueAcquireGLObjects")
    )
    assert counted == found.summary.maps_per_frame == maps * (2 if "per-tile" in name else 1)
    if name != "cpu":
        assert min(found.back_to_back_ms, found.python_ms) > 0


def test_gl_calls_are_counted(engine):
    per_tile, batched = race(engine, ["gl-per-tile", "gl-batched"], extents=(5,)).results
    assert (per_tile.calls["glDrawArrays"], batched.calls["glDrawArrays"]) == (5, 2)


def test_the_race_notices_wrong_pixels_and_a_failing_strategy(engine, monkeypatch):
    with closing(Engine(Driver(Recorder(FakeDriver(), cuLaunchKernel=701)))) as engine:
        monkeypatch.setattr(engine.strategies["gl-per-tile"], "render", lambda _job: None)
        report = race(engine, ["cuda-atlas", "gl-per-tile", "cpu"])
    failed, wrong, right = report.results
    assert "cuLaunchKernel failed" in failed.reason
    assert (wrong.comparison.agrees, right.comparison.agrees) == (False, True)
    assert [line.split()[:3] for line in verdict(report)] == [
        ["gl-per-tile", "gave", "wrong"],
        ["Use", "cpu", "here:"],
        ["That", "is", "for"],
        ["No", "CUDA", "or"],
    ]


def test_a_slow_reference_checks_a_sample_of_tiles(engine, monkeypatch):
    monkeypatch.setattr(run, "REFERENCE_BUDGET_S", 0)
    (found,) = race(engine, ["gl-batched"], "invert", extents=(6,)).results
    assert found.comparison == PixelDifference(2 * 256**2)


def test_a_strategy_sits_out_what_would_hold_the_window(engine):
    measured, skipped = race(engine, ["cpu"], extents=(1, 4), longest_frame_ms=1e-9).results
    assert measured.tiles == 1
    assert "a frame" in skipped.reason
    assert race(engine, ["cpu"], extents=(4,), longest_frame_ms=1e-9).results == [skipped]


def test_comparisons():
    def compare(first, second, dtype):
        first, second = (np.array(each, dtype)[None, :, None] for each in (first, second))
        return PixelDifference.of(first, second, ArraySource(first).format)

    assert str(compare([0, 9], [0, 9], "u1")) == "identical"
    assert (
        str(compare([0, 9], [0, 8], "u1")) == "within tolerance: 1 of 2 pixels differ, by up to 1"
    )
    assert str(compare([0, 9], [3, 8], "u1")) == "2 of 2 pixels differ, by up to 3"
    assert compare([np.nan, 100], [np.inf, 100.005], "f4").agrees
    assert compare([np.nan], [0], "f4").max_difference == math.inf


def test_the_verdict_follows_the_figures():
    times = {"cuda-per-tile": 20, "cuda-batched": 0.8, "cuda-atlas": 0.4, "cuda-compute-only": 0.1}
    results = [result(name, ms) for name, ms in times.items()]
    assert verdict(
        report_of(*results, result("gl-compute", 0.2), result("cpu", 0.01, tiles=1))
    ) == [
        "Use gl-compute here: 0.200 ms for 64 tiles. It is 2.0 times as fast as cuda-atlas.",
        "With CUDA, use cuda-atlas: 0.400 ms, of which 75% is getting the pixels to GL. "
        "The kernels alone take 0.100 ms.",
        "cuda-batched is 25.0 times as fast as cuda-per-tile.",
    ]


def test_wrong_pixels_at_any_tile_count_rule_a_strategy_out():
    wrong = result("cuda-batched", 1, 1024, comparison=PixelDifference(9, 9, 200, 9))
    lines = verdict(report_of(result("cuda-batched", 1), wrong, result("cuda-per-tile", 9)))
    assert [line.split()[:2] for line in lines[:2]] == [
        ["cuda-batched", "gave"],
        ["Use", "cuda-per-tile"],
    ]
    assert not any("times as fast" in line for line in lines)


def test_the_verdict_says_what_it_does_not_cover():
    report = report_of(result("cpu", 1), Unavailable("cuda-atlas", "no driver"))
    assert verdict(replace(report, filters=[]))[1:] == [
        "That is for a plain copy. Filters can change the order, so race your own chain too.",
        "No CUDA or OpenCL strategy could run, so this says nothing about sharing.",
    ]
    assert len(verdict(report_of(result("cpu", 1)))) == 1


def test_the_verdict_is_not_for_a_tile_count_with_one_racer():
    results = result("cpu", 1, 4), result("gl-batched", 5, 4), result("cpu", 16)
    assert verdict(report_of(*results)) == [
        "Use cpu here: 1.00 ms for 4 tiles. It is 5.0 times as fast as gl-batched."
    ]


def test_the_page_says_when_where_and_what(engine):
    report = replace(race(engine, ["gl-batched"], extents=(1,)), day=date(2001, 2, 3))
    text = page.to_html(report)
    assert "2001-02-03" in text
    assert f"<td>tileloupe</td><td>{tileloupe.__version__}</td>" in text
    assert "<td>gl-batched</td><td>Fragment shaders, one draw per pass</td>" in text


def test_a_difference_inside_the_noise_is_a_tie():
    results = result("gl-batched", 1, spread_ms=0.3), result("gl-compute", 1.2), result("cpu", 2)
    assert verdict(report_of(*results))[0].endswith(
        "ties with gl-compute, and is 2.0 times as fast as cpu."
    )


def test_a_sweep_gives_fixed_cost_and_cost_per_tile():
    sweep = [result("cpu", 0.33 + 0.006 * tiles, tiles) for tiles in (1, 16, 1024)]
    assert fixed_and_per_tile_ms(sweep) == pytest.approx((0.33, 0.006))


def test_the_page_is_self_contained_and_names_stay_text():
    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            names.update([tag, *(name for name, _ in attributes)])

        def handle_data(self, data):
            texts.append(data)

    names, texts = set(), []
    results = result("cpu", 1, 1), result("cpu", 9), Unavailable("cuda-pbo", MARKUP)
    Reader().feed(page.to_html(report_of(*results)))
    assert {"svg", "polyline", "table"} <= names
    assert not names & {"script", "src", "href", "link"}
    assert texts.count(MARKUP) == 2
    assert any(text.startswith("Use cpu here") for text in texts)


def test_csv_and_json_hold_the_same_figures_and_no_formula():
    report = report_of(Unavailable("cuda-pbo", MARKUP), result("cpu", 1.5))
    refused, row = csv.DictReader(io.StringIO(tables.to_csv(report)))
    assert refused["unavailable"] == row["image"] == row["gl_renderer"] == f"'{MARKUP}"
    fields = json.loads(tables.to_json(report))["results"][1]
    assert float(row["kernels_ms"]) == fields["stages"]["kernels_ms"] == fields["median_ms"] == 1.5


def test_milliseconds_have_three_digits():
    assert list(map(format_ms, (0.0123, 0.5, 21.14, 4321))) == ["0.012", "0.500", "21.1", "4321"]


def test_with_little_room_the_racers_take_turns_at_the_memory(engine, monkeypatch):
    monkeypatch.setattr(engine.devices, "default_budget", 1)
    names = ["gl-batched", "gl-per-tile"]
    lab = run.Lab(engine, Workload(SOURCE, (), (2,)), names)
    holders = {
        sum(bool(engine.strategies[n]._held) for n in names) for _ in run.run_to_the_end(lab)
    }
    assert max(holders) == 1
    assert [each.comparison.max_difference for each in lab.report.measured] == [0, 0]


def test_a_racer_that_runs_out_of_host_memory_leaves_the_others_their_results(engine, monkeypatch):
    def compute(_job):
        raise MemoryError

    monkeypatch.setattr(engine.strategies["cpu"], "compute", compute)
    report = race(engine, ["cpu", "gl-batched"])
    assert [each.strategy for each in report.measured] == ["gl-batched"]
    assert report.refusals == {"there is not enough memory": ["cpu"]}
