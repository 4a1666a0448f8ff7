import threading
import time

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl, qVersion
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QOffscreenSurface, QOpenGLContext
from PySide6.QtWidgets import QApplication, QFileDialog

from tests.fake_driver import FakeDriver, Recorder
from tests.gui.driving import idle_for, picture, settle, show_image, type_into, wait_until
from tests.support import OTHER_GPU_CURE, allowed_name, assert_agrees, noise, reference
from tileloupe.gui.lab.timeline import REPAINT_INTERVAL_MS
from tileloupe.kernels import cpu
from tileloupe.kernels.chain.syntax import format_step
from tileloupe.tiles.source import ArraySource

SIZE = (300, 200)
PIXELS = noise(200, 300)


def drop(window, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    rest = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(window, QDragEnterEvent(QPoint(50, 90), *rest))
    QApplication.sendEvent(window, QDropEvent(QPointF(50, 90), *rest))


def test_sliders_and_fields_change_the_picture_live(show, qtbot, strategy_name):
    window = show(PIXELS, "gaussian", "levels", strategy=strategy_name, size=SIZE)
    blur, levels = window.chain_dock.cards
    blur.controls["sigma"].slider.setValue(250)
    type_into(qtbot, levels.controls["low"], "51")
    assert blur.controls["sigma"].field.text() == "1"
    assert levels.controls["low"].field.text() == "51"
    expected = reference(ArraySource(PIXELS), "gaussian:sigma=1", "levels:low=51")
    assert_agrees(picture(window), expected[..., :3])


@pytest.mark.parametrize("is_taken", [False, True])
def test_the_context_is_ready_for_the_next_change_unless_the_caller_has_its_own(
    show, monkeypatch, is_taken
):
    monkeypatch.setattr("tileloupe.gui.view.canvas._MORE_EXPECTED_S", 60)
    window, surface, callers = show(PIXELS), QOffscreenSurface(), QOpenGLContext()
    surface.create()
    callers.create()
    presented_in = []

    def after_presenting():
        presented_in.append(QOpenGLContext.currentContext())
        if is_taken:
            callers.makeCurrent(surface)

    window.canvas.frameSwapped.connect(after_presenting)
    window.update()
    wait_until(lambda: presented_in)
    idle_for(0.1)
    assert window.canvas.context() not in presented_in
    assert QOpenGLContext.currentContext() is (callers if is_taken else window.canvas.context())
    window.canvas.frameSwapped.disconnect(after_presenting)


@pytest.mark.usefixtures("any_view_is_affordable")
@pytest.mark.parametrize("change", ["slide", "pan", "zoom"])
def test_a_change_presents_the_window_once(show, change):
    if change == "zoom" and qVersion().startswith("6.8."):
        pytest.skip("Qt 6.8 paints the window again whenever a label changes its width")
    window = show(PIXELS, "levels", size=SIZE)
    canvas, slider = window.canvas, window.chain_dock.cards[0].controls["low"].slider
    make = {
        "slide": lambda: slider.setValue(slider.value() + 10),
        "pan": lambda: canvas.pan(1, 1),
        "zoom": lambda: canvas.zoom_to(canvas.camera.zoom * 1.1),
    }[change]
    counts = []
    canvas.frameSwapped.connect(lambda: counts.append(counts.pop() + 1))
    for _ in range(7):
        counts.append(0)
        make()
        settle(window)
        idle_for(0.05)
    assert counts[1:] == [1] * 6  # The first edit also changes the title and the Undo button.


def test_a_wrong_value_is_explained_and_changes_nothing(show, qtbot):
    window = show(PIXELS, "gaussian:sigma=3")
    control = window.chain_dock.cards[0].controls["sigma"]
    type_into(qtbot, control, "99")
    assert "from 0 to 64" in window.notice.text
    assert control.field.text() == "3"
    assert format_step(window.store.session.chain[0]) == "gaussian:sigma=3"
    type_into(qtbot, control, "4")
    assert not window.notice.text


def test_files_open_by_drop_and_by_dialog_and_keep_the_chain(show, qtbot, tmp_path, monkeypatch):
    window = show(PIXELS, "invert", size=SIZE)
    images = {
        tmp_path / allowed_name(f"<b>{seed} [*].tif"): noise(200, 300, seed=seed) for seed in (1, 2)
    }
    for path, pixels in images.items():
        tifffile.imwrite(path, pixels)
    first, second = images
    drop(window, second)
    np.testing.assert_array_equal(picture(window), 255 - images[second])
    assert window.windowHandle().title() == f"{second.name} - tileloupe"

    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (list(map(str, images)), ""))
    qtbot.keyClick(window.canvas, "o", Qt.KeyboardModifier.ControlModifier)
    np.testing.assert_array_equal(picture(window), 255 - images[first])
    qtbot.keyClick(window.canvas, Qt.Key.Key_PageDown)
    np.testing.assert_array_equal(picture(window), 255 - images[second])


def test_an_unreadable_file_gives_one_line_and_the_image_stays(show, tmp_path):
    window = show(PIXELS, size=SIZE)
    (tmp_path / "notes.png").write_text("words")
    drop(window, tmp_path / "notes.png")
    np.testing.assert_array_equal(picture(window), PIXELS)
    assert "notes.png" in window.notice.text
    assert "\n" not in window.notice.text
    label = window.notice.label
    assert label.visibleRegion().boundingRect() == label.rect()
    assert label.heightForWidth(label.width()) <= window.notice.height() < 60


def test_refused_sharing_is_labelled_greyed_out_and_explained(show):
    window = show(PIXELS, api=Recorder(FakeDriver(), cuGLGetDevices=304), size=SIZE)
    renderer = window.canvas.pane.engine.devices.renderer.name
    assert (
        window.status_bar.strategy.text() == f"cuda-host (auto, fallback: no sharing) on {renderer}"
    )
    assert renderer in window.notice.text
    assert OTHER_GPU_CURE in window.notice.text
    choice = window.lab.strategies.menu.choices["cuda-batched"]
    assert not choice.isEnabled()
    assert "(304)" in choice.toolTip()


def test_auto_moves_on_when_cuda_fails_in_a_frame(show, without_cuda):
    window = show(PIXELS, api=Recorder(FakeDriver(), cuLaunchKernel=999), size=SIZE)
    np.testing.assert_array_equal(picture(window), PIXELS)
    assert "cuda-host failed" in window.notice.text
    assert window.status_bar.strategy.text().startswith(f"{without_cuda} (auto, fallback")


def test_a_named_strategy_that_fails_never_falls_back(show):
    api = Recorder(FakeDriver(), cuGraphicsMapResources=999)
    window = show(PIXELS, strategy="cuda-batched", api=api, size=SIZE)
    assert window.status_bar.strategy.text().startswith("cuda-batched (failed)")
    assert not window.lab.timeline.log.recent


def test_continuous_redoes_every_visible_tile_and_the_chart_keeps_its_pace(show, monkeypatch):
    window, repaints = show(PIXELS), []
    chart = window.lab.timeline
    monkeypatch.setattr(chart.plot, "show", lambda _log: repaints.append(time.perf_counter()))
    chart.continuous.trigger()
    wait_until(lambda: len(repaints) > 5)
    assert {frame.tiles for frame in chart.log.recent} == {2}
    assert np.diff(repaints).min() > 0.98 * REPAINT_INTERVAL_MS / 1000
    chart.continuous.trigger()
    settle(window)
    total = chart.log.total
    idle_for(0.2)
    assert chart.log.total == total


def test_the_table_holds_only_frames_that_did_the_same_work(show):
    window = show(PIXELS, "levels", strategy="gl-batched")
    window.lab.strategies.menu.choices["gl-per-tile"].trigger()
    settle(window)
    assert window.lab.timeline.log.summaries().keys() == {"gl-batched", "gl-per-tile"}
    window.chain_dock.cards[0].remove.click()
    settle(window)
    assert window.lab.timeline.log.summaries().keys() == {"gl-per-tile"}


def test_abandoned_cpu_work_holds_nothing_up(show, monkeypatch):
    window, release = show(PIXELS, strategy="cpu", size=SIZE), threading.Event()
    monkeypatch.setattr(cpu, "evaluate", lambda *_: release.wait())
    window.lab.timeline.continuous.trigger()
    wait_until(lambda: window.canvas.pane.is_timing)
    window.lab.strategies.menu.choices["gl-batched"].trigger()
    show_image(window, ArraySource(255 - PIXELS))
    np.testing.assert_array_equal(picture(window), 255 - PIXELS)
    release.set()


def test_continuous_declines_a_frame_that_would_freeze_the_window(show, monkeypatch):
    window = show(PIXELS, strategy="gl-batched", size=SIZE)
    monkeypatch.setattr("tileloupe.gui.pipeline.scheduler._LONGEST_FREEZE_MS", 0)
    monkeypatch.setattr("tileloupe.kernels.gl.renderer.Renderer.is_software", True)
    window.lab.timeline.continuous.trigger()
    wait_until(lambda: "zoom in" in window.notice.text)
    assert not window.lab.timeline.continuous.isChecked()
    np.testing.assert_array_equal(picture(window), PIXELS)
