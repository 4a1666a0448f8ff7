"""A settled view's next frame: what it costs, in counts, and that its pixels are a full paint's."""

from dataclasses import replace
from functools import partial
from itertools import count, product
from threading import Event, current_thread, main_thread

import numpy as np
import pytest
import tifffile
from PySide6.QtWidgets import QApplication

from tests.fake_driver import FakeDriver, Recorder
from tests.gui.driving import last_painted, picture, press, settle, show_image, wait_until
from tests.support import noise, python_calls
from tileloupe.gui.live_frames import LiveFrames
from tileloupe.gui.pipeline.repeater import TIMED_ONE_IN
from tileloupe.kernels.cuda.foreign import DeviceSource, StridedSamples
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.texture import Texture
from tileloupe.kernels.live import LiveFeed
from tileloupe.tiles.background import wait_for
from tileloupe.tiles.pixels import PixelFormat
from tileloupe.tiles.pyramid_source import PyramidSource
from tileloupe.tiles.source import ArraySource

CHAIN = "median:radius=1", "unsharp:sigma=2", "levels"
ALLOCATING = "cuMemAlloc", "cuMemFree", "cuGraphicsGLRegisterImage", "cuSurfObjectCreate"
pytestmark = pytest.mark.usefixtures("any_view_is_affordable")


@pytest.fixture
def smallest_blocks(monkeypatch):
    """As on a card with little memory, a chain of several passes runs a tile at a time."""
    monkeypatch.setattr("tileloupe.gui.pipeline.layers._SCRATCH_SHARE", 0)


@pytest.fixture
def stack(tmp_path):
    def stack(frames):
        tifffile.imwrite(tmp_path / "stack.tif", frames, imagej=True, metadata={"axes": "TYX"})
        return tmp_path / "stack.tif"

    return stack


def counted(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(1) or function(*given))
    return calls


def steps_of(canvas):
    steps = []
    canvas.painted.connect(lambda first, _second: steps.append(first))
    return steps


def move(window, slider):
    slider.setValue(slider.value() + 5)
    while not window.canvas.status.value.is_settled:
        QApplication.processEvents()


def settled_slider(window):
    """That of `low` in the last step, once it has moved and the tuned kernels have taken over."""
    slider, pane = window.chain_dock.cards[-1].controls["low"].slider, window.canvas.pane
    for _ in range(3):
        move(window, slider)
        wait_for(pane.shown.compiling(pane.layers.jobs[-1], tuned=True))
        settle(window)
    return slider


def wait_until_samples_are_spread(window):
    wait_until(lambda: window.canvas.pane.shown._stage.is_ready_for(window.canvas.source.format))


def recomputed(window):
    """The picture from new textures, which no replay has written."""
    window.canvas.makeCurrent()
    window.canvas.pane.scheduler.release()
    window.canvas.refresh()
    return picture(window)


def test_a_settled_slider_step_makes_at_most_300_python_calls(show):
    window = show(noise(200, 300), *CHAIN, api=FakeDriver(), size=(300, 200))
    for zoom in (1, 0.25):
        window.canvas.zoom_to(zoom)
        step = partial(move, window, settled_slider(window))
        calls = [python_calls(step) for _ in range(TIMED_ONE_IN)]
        assert window.canvas.pane.shown.name == "cuda-atlas"
        assert 100 < np.mean(calls) <= 300, calls


def test_a_slider_step_is_one_paint_and_one_map_and_only_a_sample_waits(show, monkeypatch):
    window = show(noise(200, 300), *CHAIN, api=(api := Recorder(FakeDriver())), size=(300, 200))
    slider, steps = settled_slider(window), steps_of(window.canvas)
    waits, _ = counted(monkeypatch, GL, "glFinish"), api.take_counts()
    for _ in range(TIMED_ONE_IN):
        move(window, slider)
    counts = api.take_counts()
    assert len(steps) == counts["cuGraphicsMapResources"] == TIMED_ONE_IN
    assert (sum(bool(step.timing) for step in steps), len(waits)) == (1, 3)
    assert not counts.keys() & {*ALLOCATING, "cuMemcpy2DAsync"}

    window.lab.chart_dock.come_forward()
    settle(window)
    before = window.lab.timeline.log.total
    for _ in range(5):
        move(window, slider)
    assert window.lab.timeline.log.total == before + 5


def test_a_replayed_slider_step_has_the_pixels_of_a_full_paint(show, strategy_name):
    window = show(noise(300, 530, 4), "levels", strategy=strategy_name, size=(200, 150))
    engine, slider = window.canvas.pane.engine, settled_slider(window)
    steps = steps_of(window.canvas)
    for computes, zoom in product((False, True), (0.2, 0.7, 2)):
        engine.mosaic._computes = computes and engine.devices.renderer.has_compute_shaders
        window.canvas.zoom_to(zoom)
        before = picture(window)
        steps.clear()
        slider.setValue(slider.value() + 60)
        settle(window)
        replayed = last_painted(window.canvas)
        assert steps[0].is_replay == (strategy_name != "cpu")
        np.testing.assert_array_equal(replayed, picture(window))
        assert (replayed != before).any()


def test_no_change_leaves_a_replay_with_an_outdated_picture(show, smallest_blocks):
    window = show(noise(130, 530, 3, "uint16") // 4, "box:radius=1", "levels", size=(200, 150))
    canvas, store, steps = window.canvas, window.store, steps_of(window.canvas)

    def setting(**fields):
        return lambda: store.set(replace(store.session, **fields))

    def switch_first_step():
        window.chain_dock.cards[0].switch.click()

    changes = {
        "zoom": lambda: canvas.zoom_to(0.5),
        "pan": lambda: canvas.pan(70, 20),
        "size": lambda: canvas.setFixedSize(230, 140),
        "grid": setting(shows_grid=True),
        "clipping": setting(marks_clipping=True),
        "strategy": setting(strategy="gl-per-tile"),
        "step off": switch_first_step,
        "contrast": lambda: press(window, "Shift+A"),
        "comparison": lambda: press(window, "B", "Shift+B"),
        "undo": store.undo,
        "image": lambda: show_image(window, ArraySource(noise(130, 530, 3, "uint16", 1))),
        "hiding": lambda: (window.hide(), window.show()),
    }
    for name, change in changes.items():
        slider = window.chain_dock.cards[-1].controls["low"].slider
        change()
        # The first move comes before the change has been painted, and the second is a replay.
        for _ in range(2):
            steps.clear()
            slider.setValue(slider.value() + 9)
            settle(window)
            painted, was_replayed = last_painted(canvas), steps[0].is_replay
            np.testing.assert_array_equal(painted, recomputed(window), name)
        assert was_replayed, name


def test_a_replayed_live_frame_is_one_launch_into_the_reduced_texture(show, monkeypatch):
    monkeypatch.setattr("tileloupe.gui.pipeline.contrast._STREAM_FIT_S", 1e6)
    window = show(noise(9, 9), api=(api := Recorder(fake := FakeDriver())), size=(256, 128))
    canvas, stream, revisions = window.canvas, object(), count(1)

    def put():
        samples = StridedSamples(0x10000, (4096, 4, 1))
        frame = DeviceSource(samples, 1024, 512, PixelFormat.of(noise(1, 1, 4)), 0)
        frame.make_live(stream, next(revisions))
        window.store.set(window.store.session.with_live_frame(frame))
        wait_until(lambda: canvas.status.value.is_settled)
        return canvas.pane._halvings_done

    def size_last_mapped():
        return fake.registered[int(api.arguments["cuGraphicsSubResourceGetMappedArray"][0])][1:3]

    wait_until(put)
    api.take_counts()
    assert put() or put()
    counts = api.take_counts()
    assert size_last_mapped() == (256, 128)
    assert counts["cuLaunchKernel"] == counts["cuGraphicsMapResources"] <= 2
    assert not [name for name in counts if name in ALLOCATING or name.startswith("cuMemcpy")]

    canvas.zoom_to(1)
    wait_until(lambda: canvas.is_settled)
    assert size_last_mapped() == (1024, 512)


def test_an_error_in_a_replay_is_reported_and_the_next_strategy_takes_over(show):
    window = show(noise(64, 64), "levels", api=(api := Recorder(FakeDriver())), size=(64, 64))
    slider, told = settled_slider(window), []
    window.canvas.failed.connect(told.append)
    api.failures = {"cuGraphicsMapResources": 999}
    move(window, slider)
    assert ["cuda-atlas failed" in each for each in told] == [True]
    assert window.canvas.pane.shown.name == "cuda-host"


@pytest.mark.parametrize("by", [1, 7], ids=["read ahead", "jumping"])
def test_stepping_through_a_stack_registers_and_allocates_nothing(show, stack, monkeypatch, by):
    path, api = (
        stack(noise(40 * 300, 600, 1, "uint16").reshape(40, 300, 600)),
        Recorder(FakeDriver()),
    )
    window = show(path, "gaussian", api=api, size=(200, 100))

    def step():
        window.playback.step(by)
        settle(window)

    wait_until_samples_are_spread(window)
    step()
    window.image_bar.sliders[0].setValue(9)
    settle(window)
    textures, _ = counted(monkeypatch, Texture, "__init__"), api.take_counts()
    for _ in range(4):
        step()
    counts = api.take_counts()
    assert counts["cuGraphicsMapResources"] >= 4
    assert not textures
    assert not counts.keys() & {*ALLOCATING}


def test_fast_playback_takes_one_paint_and_one_upload_of_the_samples_a_frame(show, stack):
    path, api = stack(noise(8 * 300, 600, 1).reshape(8, 300, 600)), Recorder(FakeDriver())
    window = show(path, "gaussian", api=api, size=(200, 100))
    wait_until_samples_are_spread(window)
    window.image_bar.rate.setValue(120)
    steps = steps_of(window.canvas)
    window.playback.play.setChecked(True)
    wait_until(lambda: len(steps) > 3)
    steps.clear()
    api.take_counts()
    wait_until(lambda: len(steps) >= 20)
    counts = api.take_counts()
    assert all(step.is_replay for step in steps)
    assert counts["cuMemcpyHtoDAsync"] == counts["cuGraphicsMapResources"] == len(steps)
    assert api.arguments["cuMemcpyHtoDAsync"][2] == 300 * 600
    assert not counts.keys() & {*ALLOCATING, "cuMemcpy2DAsync"}


def test_each_frame_of_a_stack_shows_only_its_own_pixels(show, stack, strategy_name):
    frames = noise(7 * 64, 1600, 1).reshape(7, 64, 1600)
    window = show(stack(frames), "invert", strategy=strategy_name, size=(400, 64))
    for zoom, position in product((0.25, 1), (1, 2, 6, 5, 0)):
        window.canvas.zoom_to(zoom)
        settle(window)
        window.image_bar.sliders[0].setValue(position)
        settle(window)
        shown, expected = last_painted(window.canvas)[..., 0], 255.0 - frames[position]
        if zoom == 1:
            np.testing.assert_array_equal(shown, expected[:, 600:1000])
        else:
            means = expected.reshape(16, 4, 400, 4).mean((1, 3))
            np.testing.assert_allclose(shown[24:40], means, rtol=0, atol=1)


def test_a_slider_never_reads_the_file_in_the_windows_thread(show, stack, monkeypatch):
    window = show(stack(noise(20 * 300, 600, 1).reshape(20, 300, 600)), "levels", size=(200, 150))
    steps, readers, may_read = steps_of(window.canvas), set(), Event()

    def read_rgba(*arguments, read=PyramidSource.read_rgba):
        readers.add(current_thread())
        if current_thread() is not main_thread():
            may_read.wait(60)
        return read(*arguments)

    # The first frame's results outlast this visit to another, but its source tiles do not.
    monkeypatch.setattr(PyramidSource, "read_rgba", read_rgba)
    window.image_bar.sliders[0].setValue(10)
    wait_until(lambda: steps)
    window.image_bar.sliders[0].setValue(0)
    may_read.set()
    settle(window)
    move(window, window.chain_dock.cards[-1].controls["low"].slider)
    assert readers
    assert main_thread() not in readers


def test_a_view_that_has_become_too_slow_for_one_frame_is_not_replayed(show):
    window = show(noise(300, 600), "levels", size=(600, 300))
    slider, steps = settled_slider(window), steps_of(window.canvas)
    window.canvas.pane._repeater._time_budget.tiles = lambda _job: 2
    move(window, slider)
    assert len(steps) > 1
    assert not any(step.is_replay for step in steps)


def test_the_frame_at_which_fast_playback_stops_gets_its_own_contrast(show, stack, monkeypatch):
    monkeypatch.setattr("tileloupe.gui.pipeline.contrast._STREAM_FIT_S", 1e6)
    ramp = np.tile(np.arange(64, dtype=np.uint16), (64, 1))
    window = show(stack(np.stack([ramp, ramp, *[10 * ramp] * 200])), size=(64, 64))
    window.image_bar.rate.setValue(60)
    window.playback.play.setChecked(True)
    wait_until(lambda: window.store.session.cursor.position > 4)
    assert window.display.display.ranges[0][1] == 63
    window.playback.play.setChecked(False)
    settle(window)
    assert window.display.display.ranges[0][1] == 630


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("shape", "dtype", "filters", "zoom"),
    [
        ((301, 523, 4), "uint8", (), 0.25),
        ((301, 523, 3), "uint8", ("invert",), 0.3),
        ((301, 523, 1), "uint16", (), 0.05),
        ((301, 523, 1), "float32", ("gaussian",), 0.5),
        ((301, 523, 1), "int16", (), 0.12),
        pytest.param((1100, 1700, 1), "uint16", (), 0.4, id="far from the corner"),
        pytest.param((1100, 1700, 3), "uint8", ("invert",), 0.4, id="filtered there"),
    ],
)
def test_a_live_frame_that_cuda_has_reduced_has_the_pixels_of_a_full_paint(
    show, cupy, monkeypatch, smallest_blocks, shape, dtype, filters, zoom
):
    monkeypatch.setattr("tileloupe.gui.pipeline.contrast._STREAM_FIT_S", 1e6)
    window = show(noise(9, 9), *filters, size=(200, 150))
    canvas, frames = window.canvas, LiveFrames(LiveFeed("YXC"), window.canvas)

    def put(seed):
        before = canvas.source
        frames.put(cupy.asarray(noise(*shape, dtype, seed)))
        wait_until(lambda: canvas.source is not before and canvas.status.value.is_settled)
        return canvas.pane._halvings_done

    put(0)
    canvas.zoom_to(zoom)
    wait_for(canvas.pane.shown.compiling(canvas.pane.layers.jobs[-1], tuned=True))
    wait_until(lambda: put(1))
    assert put(2) or put(2)
    reduced = last_painted(canvas).astype(int)
    assert np.abs(reduced - recomputed(window)).max() <= 1

    # Zooming in needs the detail that a reduced frame has left out.
    wait_until(lambda: put(3))
    canvas.zoom_to(1)
    detailed = picture(window)
    window.lab.strategies.menu.choices["cuda-pbo"].trigger()
    assert np.abs(detailed.astype(int) - picture(window)).max() <= 1
    frames.close()
