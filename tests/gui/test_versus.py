import json

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog

from tests.gui.driving import array_of, hover, picture, settle, turn_wheel, wait_until
from tests.support import noise
from tileloupe.gui.lab import lab_choices
from tileloupe.gui.lab.doctor_dialog import DoctorDialog
from tileloupe.interop.strategies.gl_per_tile import GlPerTile
from tileloupe.tiles.grid import Rect

SIZE = (300, 200)
PIXELS = noise(200, 300) // 2


def versus(window, name):
    window.lab.strategies.rival_menu.choices[name].trigger()
    wait_until(lambda: window.canvas.panes.versus and window.canvas.panes.versus.comparison)
    window.lab.timeline.continuous.setChecked(False)
    settle(window)
    return window


@pytest.fixture
def spoil(monkeypatch):
    """Make gl-per-tile add something to a region of its first tile."""

    def spoil(region, amount):
        render = GlPerTile.render

        def wrong(self, job):
            render(self, job)
            texture = next(self.results.patches(job.view)).texture
            texture.upload(region, texture.read(region) + np.array([amount] * 3 + [0], np.uint8))

        monkeypatch.setattr(GlPerTile, "render", wrong)

    return spoil


def test_two_right_strategies_are_identical_and_each_is_labelled(show, displaying_name):
    window = versus(show(PIXELS, "invert", strategy="cpu", size=SIZE), displaying_name)
    assert window.compare_controls.overlay.badge.text() == "identical"
    for label, start in zip(
        window.compare_controls.overlay.labels, ("A: cpu, ", f"B: {displaying_name}, "), strict=True
    ):
        assert label.text().startswith(start)
        assert float(label.text().removeprefix(start).split()[0]) > 0
    np.testing.assert_array_equal(picture(window), 255 - PIXELS)


@pytest.mark.parametrize(
    ("amount", "badge", "mark"),
    [
        (1, "within tolerance: 6 of 60,000 pixels differ, by up to 1", [0, 153, 255]),
        (9, "6 of 60,000 pixels differ, by up to 9", [255, 0, 0]),
    ],
)
def test_the_badge_and_the_difference_view_notice_a_wrong_strategy(
    show, qtbot, spoil, amount, badge, mark
):
    spoil(Rect(200, 50, 3, 2), amount)
    window = versus(show(PIXELS, strategy="gl-batched", size=SIZE), "gl-per-tile")
    assert window.compare_controls.overlay.badge.text() == badge
    qtbot.keyClick(window.canvas, "d")
    marked = np.argwhere((picture(window) == mark).all(axis=2))
    assert (len(marked), marked[0].tolist()) == (6, [50, 200])
    window.canvas.zoom_to(0.25)
    assert (picture(window) == mark).all(axis=2).any()


def test_the_badge_notices_a_fault_that_starts_later(show, spoil):
    window = versus(show(PIXELS, strategy="gl-batched", size=SIZE), "gl-per-tile")
    spoil(Rect(0, 0, 1, 1), 9)
    window.lab.timeline.continuous.trigger()
    wait_until(lambda: window.compare_controls.overlay.badge.text().startswith("1 of"))
    assert not window.canvas.panes.versus.comparison.agrees


def test_the_second_pane_rests_during_a_race(show):
    window, steps = versus(show(PIXELS, strategy="cpu", size=SIZE), "gl-batched"), []
    window.lab.timeline.continuous.trigger()
    window.lab.timeline.race.trigger()
    wait_until(lambda: window.lab.timeline.log.total > 1)
    window.canvas.painted.connect(lambda *both: steps.append(both))
    wait_until(lambda: len(steps) > 10)
    assert not any(rival.timing for _, rival in steps[:10])


def test_the_wipe_is_dragged(show, qtbot, spoil):
    spoil(Rect(0, 0, 256, 200), 100)
    window = versus(show(PIXELS, strategy="gl-batched", size=SIZE), "gl-per-tile")

    def first_column_of_b():
        return np.flatnonzero((picture(window) != PIXELS).any(axis=(0, 2)))[0]

    assert first_column_of_b() == 150
    divider = window.compare_controls.overlay.divider
    qtbot.mousePress(divider, Qt.MouseButton.LeftButton, pos=QPoint(5, 90))
    qtbot.mouseMove(divider, QPoint(-55, 90))
    qtbot.mouseRelease(divider, Qt.MouseButton.LeftButton)
    assert first_column_of_b() == 90
    window.lab.strategies.rival_menu.choices["off"].trigger()
    np.testing.assert_array_equal(picture(window), PIXELS)
    assert not divider.isVisible()


def test_side_by_side_has_one_camera(show, qtbot):
    window = versus(show(PIXELS, strategy="gl-batched", size=(600, 200)), "cpu")
    qtbot.keyClick(window.canvas, "s")
    np.testing.assert_array_equal(picture(window), np.hstack([PIXELS, PIXELS]))
    turn_wheel(window.canvas, 340, 20, 4)
    hover(window.canvas, 340, 20)
    assert window.status_bar.probe.text().startswith("x 40, y 20")
    settle(window)
    np.testing.assert_array_equal(*np.hsplit(array_of(window.canvas.grabFramebuffer()), 2))


def test_the_lab_fills_the_charts_and_saves_a_report(show, tmp_path, monkeypatch):
    window = show(PIXELS, "invert", size=SIZE)
    dock, lab = window.lab.chart_dock, window.lab.chart_dock.lab
    monkeypatch.setitem(lab_choices.EXTENTS, lab.choices.extent.currentText(), ((1, 2), 0))
    lab.choices.chain.setCurrentText("Current chain")
    lab.choices.format.setCurrentText("RGBA16")
    dock.run_lab()
    wait_until(lambda: lab.report)
    assert lab.verdict.toPlainText().startswith("Use ")
    assert dock.sweep.chart.curves["gl-batched"].xData.tolist() == [1, 2]
    shares = sum(bars.opts["width"] for bars in dock.stages.chart.bars.values())
    np.testing.assert_allclose(shares, [100] * len(dock.sweep.chart.curves))
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "r.json"), ""))
    lab.save.click()
    saved = json.loads((tmp_path / "r.json").read_text())
    assert (saved["dtype"], saved["filters"]) == ("uint16", ["invert"])
    assert next(r for r in saved["results"] if r["strategy"] == "cpu")["stages"]["present_ms"] > 0
    np.testing.assert_array_equal(picture(window), 255 - PIXELS)


@pytest.mark.parametrize("by_closing", [False, True])
def test_the_lab_shows_progress_and_can_be_cancelled(show, by_closing):
    window = show(PIXELS, size=SIZE)
    lab = window.lab.chart_dock.lab
    window.lab.chart_dock.run_lab()
    wait_until(lambda: lab.progress.value() > 0)
    wait_until(lambda: "stages of gl-batched" in lab.progress.format())
    assert not window.lab.timeline.race.isEnabled()
    (window.close if by_closing else lab.run.click)()
    assert (lab.runner.is_running, lab.run.text()) == (False, "Run")
    assert not lab.report, "no tile count had finished"


def test_the_doctor_is_in_the_help_menu(show, qtbot):
    window = show(PIXELS, size=SIZE)
    qtbot.keyClick(window.canvas, Qt.Key.Key_F1)
    dialog = window.findChild(DoctorDialog)
    assert window.canvas.pane.engine.devices.renderer.name in dialog.text.toPlainText()
    dialog.close()
    np.testing.assert_array_equal(picture(window), PIXELS)
