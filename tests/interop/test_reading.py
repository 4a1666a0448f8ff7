import json
import re

import pytest

from tests.lab_reports import made_up_report, write_report
from tests.support import ROOT
from tileloupe.interop.lab.charts import stage_bars
from tileloupe.interop.lab.questions import answers
from tileloupe.interop.lab.reading import RECORDING, load_report
from tileloupe.interop.lab.tables import to_json
from tileloupe.tiles.errors import TileloupeError


@pytest.mark.parametrize("name", ["report.json", "scene-report.json"])
def test_a_released_report_opens_whole(name):
    path = ROOT / "tests" / "released" / name
    assert json.loads(to_json(load_report(path))) == json.loads(path.read_text())


def test_the_shipped_recording_is_from_an_h100_and_answers_both_questions():
    report = load_report(RECORDING)
    assert "H100" in report.machine["cuda_device"]
    assert "H100" in report.machine["gl_renderer"]
    assert (report.image, report.filters, report.headline[0].tiles) == ("Test chart", [], 64)
    batching, sharing = answers(report)
    assert batching.pair == ("cuda-batched", "cuda-per-tile")
    assert {name.split("-")[0] for name in sharing.pair} == {"gl", "cuda"}
    assert len(report.sweeps["cuda-per-tile"]) > 2
    assert not re.search(r'[" ]/\w+/', RECORDING.read_text()), "it holds a path"


def with_result(**changes):
    document = made_up_report()
    document["results"][0] |= changes
    return json.dumps(document)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a JSON report"),
        ("[1]", "not a JSON report"),
        ("[" * 100_000, "not a JSON report"),
        ('{"version": 1, "machine": {}}', "missing required field"),
        ('{"version": 2}', "newer tileloupe"),
        (json.dumps(made_up_report() | {"scene": "teapot"}), "a scene that"),
        (with_result(median_ms=0), "median_ms"),
        (with_result(median_ms=float("nan")), "median_ms"),
        (with_result(tiles=0), "tiles"),
        (with_result(stages={"map_ms": -1}), "stages"),
    ],
    ids=range(10),
)
def test_a_bad_report_is_refused_with_its_name_and_the_cause(tmp_path, text, cause):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(TileloupeError, match=rf"r\.json: .*{cause}"):
        load_report(tmp_path / "r.json")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"median_ms": 1.6}, "CUDA is 1.25\u00d7 as fast"),
        ({"median_ms": 0.39, "spread_ms": 0.05}, "They tie, within their spread"),
        ({"checked_pixels": 9, "pixels_beyond_tolerance": 9}, "CUDA is 1.25\u00d7 as fast"),
    ],
)
def test_a_slow_noisy_or_wrong_shader_does_not_win(tmp_path, changes, words):
    document = made_up_report()
    for result in document["results"]:
        if result["strategy"] == "gl-compute":
            result |= changes
    assert answers(load_report(write_report(tmp_path / "r.json", document)))[1].words == words


def test_the_pages_stage_bars_are_sorted_and_as_long_as_their_frames(tmp_path):
    results = load_report(write_report(tmp_path / "r.json", made_up_report())).headline
    lengths = {}
    for y, width in re.findall(r'y="([\d.]+)" width="([\d.]+)" height="18"', stage_bars(results)):
        lengths[y] = lengths.get(y, 0) + float(width)
    shares = [length / max(lengths.values()) for length in lengths.values()]
    assert shares == pytest.approx([0.002, 0.005, 0.02, 0.025, 0.04, 0.2, 1], abs=3e-4)
