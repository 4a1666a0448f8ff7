from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from tests.gui.driving import array_of, hover, picture, settle, turn_wheel, wait_until
from tests.support import noise
from tileloupe.interop.strategies.gl_per_tile import GlPerTile
from tileloupe.interop.timing.frames import FrameTimer
from tileloupe.tiles.grid import Rect

SIZE = (300, 200)
PIXELS = noise(200, 300) // 2


def versus(window, name):
    window.lab.strategies.rival_menu.choices[name].trigger()
    wait_until(lambda: window.canvas.panes.versus and window.canvas.panes.versus.comparison)
    wait_until(lambda: window.compare_controls.overlay.has_times)
    window.lab.timeline.live_box.click()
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
    window.lab.timeline.live_box.click()
    wait_until(lambda: window.compare_controls.overlay.badge.text().startswith("1 of"))
    assert not window.canvas.panes.versus.comparison.agrees


def test_a_cold_frame_is_left_out_of_the_label(show, monkeypatch):
    run, frames = FrameTimer.run, Counter()

    def slow_at_first(timer, strategy, *rest):
        frames[strategy.name] += 1
        elapsed_ms = 8.0 if frames[strategy.name] == 1 else 0.5
        return replace(run(timer, strategy, *rest), elapsed_ms=elapsed_ms)

    window, seen = show(PIXELS, strategy="gl-batched", size=SIZE), set()
    monkeypatch.setattr(FrameTimer, "run", slow_at_first)
    label = window.compare_controls.overlay.labels[1]
    window.canvas.status.watch(lambda _: object(), lambda: seen.add(label.text()))
    for _ in range(2):
        frames.clear()
        versus(window, "gl-per-tile")
        window.lab.strategies.rival_menu.choices["off"].trigger()
        settle(window)
    assert {text for text in seen if "ms" in text} == {"B: gl-per-tile, 0.500 ms for 2 tiles"}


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
