"""A driver, a disk or a file that fails, or a chain that changes, in the middle of some work."""

import errno
import os
import shutil
import time
from dataclasses import replace
from operator import attrgetter

import numpy as np
import pytest
import tifffile

from tests.fake_driver import FakeDriver, Recorder
from tests.gui.driving import action_named, picture, settle, show_image, wait_until
from tests.gui.test_faults import listen
from tests.gui.test_long_run import keep_things_small
from tests.kernels.stages.test_cuda_faults import FailingOnce, as_the_gpu
from tests.support import noise
from tests.tiles.format_files import FORMAT_NAMES, write_format
from tileloupe.gui.lab import race_bar
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.cuda.compiler import Compiler
from tileloupe.tiles.source import ArraySource

SIZE = 150, 100
STACK = noise(3 * 100, 150, 1).reshape(3, 100, 150)
CUDA_RACERS = "cuda-batched", "cuda-pbo"


@pytest.fixture
def short_race(monkeypatch):
    keep_things_small(monkeypatch)
    monkeypatch.setattr(race_bar, "STRATEGIES", (*CUDA_RACERS, "gl-batched"))
    monkeypatch.setattr(Compiler, "_cubin_of", lambda _self, _code: b"")


def race(window):
    window.lab.race.trigger()
    wait_until(lambda: not window.lab.page.race.runner.is_running)
    return window.lab.page.reports.own.report


@pytest.mark.parametrize(
    ("call", "code"), [("cuMemAlloc", 2), ("cuLaunchKernel", 999), ("cuStreamSynchronize", 700)]
)
def test_a_race_goes_on_without_the_racers_whose_driver_fails(show, short_race, call, code):
    api = Recorder(driver := FakeDriver())
    window = show(STACK[0], strategy="gl-batched", api=api, size=SIZE)
    api.failures = {call: code}
    report = race(window)
    assert {result.strategy for result in report.measured} == {"gl-batched"}
    refused = {name for why, names in report.refusals.items() if call in why for name in names}
    assert refused == set(CUDA_RACERS)
    window.lab.close()
    np.testing.assert_array_equal(picture(window)[..., 0], STACK[0])
    if code == 700:
        assert api.calls[-1] == call
        assert not window.lab.strategies.menu.choices["cuda-batched"].isEnabled()
    else:
        assert not any((driver.registered, driver.mapped, driver.surfaces, driver.allocations))
        api.failures = {}
        assert {result.strategy for result in race(window).measured} >= set(CUDA_RACERS)


def test_a_race_keeps_its_shape_steps_when_the_chain_changes_under_it(show, short_race, caplog):
    window = show(STACK[0], "rotate:30", "invert", size=SIZE)
    page = window.lab.open()
    page.race.chain.setCurrentText("Current chain")
    window.chain_dock.propose(parse_chain(["rotate:40", "invert"]))
    window.lab.race.trigger()
    window.chain_dock.propose(())
    wait_until(lambda: not page.race.runner.is_running)
    assert (caplog.text, window.notice.text) == ("", "")
    assert page.reports.own.report.filters == ["invert"]
    assert not window.canvas.sources.lent


def test_frames_are_not_read_ahead_in_the_type_of_the_picture_before(show, tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", STACK, imagej=True, metadata={"axes": "ZYX"})
    window, asked = show(tmp_path / "a.tif", strategy="gl-batched", size=SIZE), set()

    def want(sources, job):
        asked.update((source.format.dtype.name, job.source.format.dtype.name) for source in sources)

    monkeypatch.setattr(window.canvas.read_ahead, "want", want)
    window.chain_dock.propose(parse_chain(["convert:float32"]))
    # As when a worker's news comes between the last paint and the status that follows it.
    for is_settled in (True, False):
        window.canvas.status.set(replace(window.canvas.status.value, is_settled=is_settled))
    settle(window)
    assert asked == {("float32", "float32")}


@pytest.mark.parametrize("code", [999, 700])
def test_a_projection_and_its_count_are_made_on_the_cpu_when_cuda_fails(show, tmp_path, code):
    tifffile.imwrite(tmp_path / "a.tif", STACK, imagej=True, metadata={"axes": "ZYX"})
    window = show(tmp_path / "a.tif", strategy="gl-batched", size=SIZE)
    with as_the_gpu(api := Recorder(FailingOnce(), cuLaunchKernel=code)):
        window.chain_dock.propose(parse_chain(["project:Z,max", "threshold:level=250"]))
        np.testing.assert_array_equal(picture(window)[..., 0] > 0, STACK.max(axis=0) > 250)
        window.objects_dock.counts.trigger()
        settle(window)
        count = window.objects_dock.counter.state.value.count
        assert count.selection.summary["area"] == (STACK.max(axis=0) > 250).sum()
        window.close()
    assert "cuLaunchKernel" in api.calls


@pytest.mark.parametrize("name", sorted({"a.zarr", "slices"} & {*FORMAT_NAMES}))
def test_a_projection_of_a_file_that_has_gone_is_called_damaged_and_not_exported(
    show, tmp_path, name
):
    path = write_format(tmp_path, name, STACK.astype("u2"))
    window = show(path, size=SIZE)
    told = listen(window)
    window.store.session.cursor.file.cache.clear()
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    window.chain_dock.propose(parse_chain(["project:Z,max", "threshold:level=250"]))
    window.objects_dock.counts.trigger()
    settle(window)
    assert "damaged" in window.objects_dock.summary.text()
    window.exports.ask_to_export()
    window.exports.dialog.accept()
    wait_until(lambda: any("export failed" in text for text in told))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("fault", ["No space left", "no folder"])
def test_each_kind_of_file_that_cannot_be_written_is_said_and_spoils_none(
    show, short_race, tmp_path, answer, monkeypatch, caplog, fault
):
    def fsync(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    def save_figure():
        window.exports.ask_to_export(as_shown=True)
        window.exports.dialog.path.setText(str(path))
        window.exports.dialog.overwrite.setChecked(True)
        window.exports.dialog.accept()

    window = show(STACK[0], "threshold:level=250", strategy="gl-batched", size=SIZE)
    race(window)
    window.lab.close()
    window.objects_dock.counts.trigger()
    window.measure_dock.show()
    window.regions.add((1, 1), (50, 9), True)
    settle(window)
    told, saves = listen(window), {"figure.png": save_figure}
    for name, text in {
        "objects.csv": "Save objects' table…",
        "summary.csv": "Save objects' summary…",
        "labels.tif": "Save objects' labels…",
        "outlines.geojson": "Save objects' outlines…",
        "regions.geojson": "Export regions…",
        "regions.zip": "Export regions…",
        "table.csv": "Save table…",
        "profile.csv": "Save profile…",
        "recipe.toml": "Save recipe…",
        "report.html": "Save the report…",
    }.items():
        saves[name] = action_named(window, text).trigger
    monkeypatch.setattr(os, "fsync", fsync)
    for name, save in saves.items():
        (tmp_path / name).write_text("earlier")
        path = answer(tmp_path / "gone" / name if fault == "no folder" else tmp_path / name)
        save()
        wait_until(lambda: told and window.objects_dock.saver.task.is_done, 20)
        assert name in told[0]
        assert fault == "no folder" or fault in told[0]
        told.clear()
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == dict.fromkeys(
        saves, "earlier"
    )
    assert caplog.text == ""


def test_a_paint_in_the_middle_of_an_edit_has_the_new_channels(show):
    window = show(noise(40, 50, 3, "uint16"), strategy="gl-batched", size=SIZE)

    def paint_until_drawn():
        for _ in range(20):
            window.canvas.grabFramebuffer()
            time.sleep(0.005)

    # As when the first of the store's watchers shows a notice, for which Qt paints at once.
    first = window.store._watchers[0]
    first.part_of, first.on_change = attrgetter("cursor"), paint_until_drawn
    show_image(window, ArraySource(grey := noise(*SIZE[::-1], 1)))
    np.testing.assert_array_equal(picture(window), grey.repeat(3, 2))
