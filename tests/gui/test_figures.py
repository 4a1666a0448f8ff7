from dataclasses import replace
from threading import Event

import numpy as np
import pytest
import tifffile
from PIL import Image
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QApplication, QDialogButtonBox, QLabel, QLineEdit

from tests.fake_driver import FakeDriver
from tests.gui.driving import (
    action_named,
    array_of,
    idle_for,
    picture,
    press,
    settle,
    show_image,
    wait_until,
)
from tests.gui.test_background_work import qt_objects_left_to_the_collector
from tests.support import noise
from tileloupe.gui.session.comparison import Arrangement, Layout
from tileloupe.gui.view.figure_canvas import FigureCanvas
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.statistics.regions import Region
from tileloupe.tiles.metadata import PixelSize
from tileloupe.tiles.pyramid_build import PyramidBuild
from tileloupe.tiles.source import ArraySource

WHOLE, VIEW, TYPED = "The whole image", "What is in view", "Typed coordinates"
YELLOW, WARNING = (255, 214, 0), (255, 233, 168)
# The labels of a comparison end above this row, in a figure of up to 1100 pixels.
LABELS = 44


def ask(window, path, area=WHOLE, as_shown=True):
    window.exports.ask_to_export(as_shown)
    dialog = window.exports.dialog
    dialog.path.setText(str(path))
    dialog.overwrite.setChecked(True)
    dialog.area.setCurrentIndex(dialog.area.findText(area))
    assert dialog.area.currentText() == area
    return dialog


def save(dialog):
    dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Save).click()


def written(window, path):
    wait_until(lambda: not window.exports.exporter.is_busy, 30)
    with Image.open(path) as image:
        return np.array(image).astype(int)


@pytest.fixture
def figure(tmp_path):
    def figure(window, area=WHOLE, width=None):
        dialog = ask(window, tmp_path / "figure.png", area)
        if width:
            dialog.size_fields.across.setValue(width)
        save(dialog)
        pixels = written(window, tmp_path / "figure.png")
        (tmp_path / "figure.png").unlink()
        return pixels

    return figure


def change(window, **fields):
    window.store.set(replace(window.store.session, **fields))
    settle(window)


def add_region(window, start, end):
    change(window, regions=window.store.session.regions.with_new(Region.between("", start, end)))


def where(pixels, colour):
    """The rows and the columns."""
    return np.nonzero((pixels == colour).all(axis=2))


def test_the_pieces_of_a_wipe_join_up_exactly(show, figure, strategy_name):
    pixels = noise(120, 1100)
    window = show(pixels, "invert", strategy=strategy_name, size=(550, 100))
    press(window, "B")
    change(window, arrangement=Arrangement(wipe_share=0.3))
    found = figure(window)
    np.testing.assert_array_equal(found[LABELS:, :327], pixels[LABELS:, :327])
    np.testing.assert_array_equal(found[LABELS:, 333:], 255 - pixels[LABELS:, 333:])
    assert (found[:, 330] == 255).all()
    for label in (found[14:26, 10:13], found[14:26, -13:-10]):
        assert (label == (0x20, 0x21, 0x24)).all()


def test_side_by_side_difference_and_flicker(show, figure):
    pixels = noise(1100, 90) // 16 + 120
    window = show(pixels, "invert", size=(200, 100))
    press(window, "B", "S")
    found = figure(window, width=180)
    np.testing.assert_array_equal(found[LABELS:, :87], pixels[LABELS:, :87])
    np.testing.assert_array_equal(found[LABELS:, 93:], 255 - pixels[LABELS:, 3:])

    change(window, arrangement=Arrangement(Layout.DIFFERENCE, gain=10))
    apart = np.abs(255 - 2 * pixels.astype(int))
    np.testing.assert_allclose(figure(window)[LABELS:], 10 * apart[LABELS:], atol=1)

    press(window, "X")
    for is_after, expected in ((True, 255 - pixels), (False, pixels)):
        wait_until(lambda side=is_after: window.canvas.status.value.is_flicked == side)
        np.testing.assert_array_equal(figure(window)[LABELS:], expected[LABELS:])


def test_the_limits_are_those_on_show_also_where_the_sides_have_their_own(show, figure):
    steps = np.zeros((200, 600), np.uint16) + np.uint16([1000, 1200, 1400]).repeat(200)
    window = show(steps, size=(100, 100))
    window.canvas.zoom_to(1)
    window.canvas.show_view(window.canvas.camera.looking_at(200, 100))
    press(window, "A")
    assert figure(window)[100, 100::200, 0].tolist() == [0, 255, 255]

    window = show(steps, "convert:dtype=float32", size=(100, 100))
    press(window, "B", "S")
    found = figure(window, width=1200)[100, 100::200, 0]
    np.testing.assert_allclose(found, [0, 127.5, 255] * 2, atol=1)


def test_the_scale_bar_and_regions_suit_the_figures_own_scale(show, figure):
    window = show(np.full((300, 500), 100, np.uint8), size=(200, 100))
    window.store.set(window.store.session.with_pixel_size(PixelSize(0.5, 0.5, "µm")))
    add_region(window, (100, 100), (199, 149))
    found = figure(window, width=3000)
    # The figure is 250 µm wide, and a bar takes at most 16% of that: 20 µm, or 240 pixels.
    bar = (found[-60:, 2000:] == 255).all(axis=2).sum(axis=1)
    assert abs(bar.max() - 240) <= 1
    assert (bar == bar.max()).sum() == 12  # Three times as thick as on a canvas of 1000 pixels.
    rows, columns = where(found, YELLOW)
    box = columns.min(), rows.min(), columns.max(), rows.max()
    np.testing.assert_allclose(box, (600, 600, 1200, 900), atol=3)
    assert (found[530:580, 620:680] > 240).all(axis=2).any()  # Its name.
    assert window.store.session.regions.selected

    press(window, "U")
    assert (figure(window, width=500)[200:] == 100).all()


def test_the_colour_bar_tile_grid_and_numbers_follow_their_switches(show, figure):
    window = show(np.full((300, 600), 7, np.uint8), size=(300, 200))
    press(window, "G")
    assert np.flatnonzero(figure(window)[100, :, 0] != 7).tolist() == [0, 256, 512]
    press(window, "G")
    action_named(window, "viridis").trigger()
    assert np.abs(figure(window)[:, 22] - (253, 231, 37)).max(axis=1).min() < 8
    window.canvas.zoom_to(50)
    press(window, "K")
    assert (figure(window, VIEW)[10:40, 10:40] > 200).all(axis=2).any()
    press(window, "N")
    assert len(np.unique(figure(window, VIEW).reshape(-1, 3), axis=0)) == 1


def test_both_dialogs_offer_the_selected_region_within_the_image(show, figure, tmp_path):
    pixels = noise(80, 100)
    window = show(pixels, size=(100, 80))
    add_region(window, (60, 20), (139, 49))
    save(ask(window, tmp_path / "a.png", "The selected region, R1", as_shown=False))
    np.testing.assert_array_equal(written(window, tmp_path / "a.png"), pixels[20:50, 60:])
    found = figure(window, "The selected region, R1", width=400)
    np.testing.assert_array_equal(found[45::10, 5::10], pixels[24:50, 60:])

    dialog = ask(window, tmp_path / "a.png", TYPED)
    for box, value in zip(dialog.region, (3, 4, 20, 10), strict=True):
        box.setValue(value)
    dialog.size_fields.down.setValue(20)
    save(dialog)
    expected = pixels[4:14, 3:23].repeat(2, 0).repeat(2, 1)
    np.testing.assert_array_equal(written(window, tmp_path / "a.png"), expected)


def test_the_plain_image_is_a_choice_of_its_own_with_all_frames(show, tmp_path):
    frames = noise(3, 40 * 50, 1).reshape(3, 40, 50)
    tifffile.imwrite(tmp_path / "a.tif", frames, imagej=True, metadata={"axes": "TYX"})
    window = show(tmp_path / "a.tif", "invert", size=(100, 80))
    add_region(window, (5, 5), (20, 20))
    press(window, "B", "D")
    dialog = ask(window, tmp_path / "b.tif")
    assert not dialog.frames.isVisible()
    dialog.content.setCurrentIndex(1)
    dialog.frames.setCurrentIndex(0)
    save(dialog)
    wait_until(lambda: not window.exports.exporter.is_busy)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "b.tif")[..., 1], 255 - frames)


def test_too_large_a_figure_and_the_compared_file_are_refused(show, tmp_path, answer):
    tifffile.imwrite(other := tmp_path / "other.tif", noise(20, 10))
    window = show(noise(20, 10), size=(100, 80))
    answer(other)
    press(window, "Ctrl+D")
    for path, width, complaint in (
        (tmp_path / "a.png", 5001, "at most 10000 pixels a side, not 5001x10002"),
        (other, 10, "is an input"),
    ):
        dialog = ask(window, path)
        dialog.size_fields.across.setValue(width)
        save(dialog)
        assert complaint in dialog.complaint.text()
        assert not window.exports.exporter.is_busy
        dialog.reject()


def test_an_export_is_exact_where_the_canvas_and_a_copy_are_previews(show, figure, monkeypatch):
    for name in ("EXACT_TILES_ON_GPU", "EXACT_TILES_IN_SOFTWARE"):
        monkeypatch.setattr(f"tileloupe.gui.pipeline.layers.{name}", 18)
    pixels = noise(320, 4800, 1)
    window = show(pixels, "threshold:level=200", size=(600, 80))
    press(window, "Ctrl+C")
    wait_until(lambda: not window.copier.is_busy)
    assert len(where(array_of(QApplication.clipboard().image()), WARNING)[0])
    assert "a preview, since it is computed at 1/8 resolution" in window.notice.text
    QApplication.clipboard().clear()

    means = (255 * (pixels > 200)).reshape(40, 8, 600, 8).mean(axis=(1, 3))
    np.testing.assert_allclose(figure(window, VIEW)[..., 0], means, atol=2)
    assert "a preview" not in window.notice.text
    change(window, chain=())
    means = pixels.reshape(40, 8, 600, 8).mean(axis=(1, 3))
    np.testing.assert_allclose(figure(window, VIEW)[..., 0], means, atol=2)
    assert "pyramid, at 1/8 resolution" in window.notice.text


def test_a_figure_that_is_asked_for_at_once_waits_for_automatic_contrast(show, figure):
    window = show(noise(9, 9), size=(100, 80))
    steps = np.zeros((20, 1200), np.uint16) + np.uint16([1000, 1100, 1500]).repeat(400)
    show_image(window, ArraySource(steps))
    assert figure(window)[10, 200::400, 0].tolist() == [0, 51, 255]


def test_a_figure_gives_back_all_that_it_shared_with_cuda(show, figure, tmp_path):
    api = FakeDriver()
    window = show(noise(60, 60), api=api, size=(100, 80))
    held = set(api.registered), set(api.surfaces), set(api.allocations)
    assert window.canvas.pane.shown.name == "cuda-atlas"
    assert figure(window).shape == (540, 540, 3)
    assert (set(api.registered), api.surfaces, api.allocations) == held
    change(window, chain=parse_chain(["invert"]))
    assert window.canvas.pane.shown.name == "cuda-atlas"
    save(ask(window, tmp_path / "a.png"))
    wait_until(lambda: len(api.registered) > len(held[0]))
    window.close()
    assert not any((api.registered, api.mapped, api.surfaces, api.allocations))


def test_a_cancel_a_failure_and_closing_leave_nothing_behind(show, tmp_path):
    (path := tmp_path / "a.png").write_text("earlier")
    window = show(noise(60, 60), size=(100, 80))
    with qt_objects_left_to_the_collector() as orphans:
        dialog = ask(window, path)
        dialog.size_fields.across.setValue(9000)
        save(dialog)
        wait_until(lambda: window.status_bar.export.bar.value() > 0)
        window.status_bar.export.cancel.click()
        assert "cancelled" in window.notice.text

        change(window, chain=show(noise(9, 9), "crop:x=70,y=70").store.session.chain)
        save(ask(window, path))
        wait_until(lambda: "The export failed" in window.notice.text, 10)

        change(window, chain=())
        save(ask(window, path))
        window.close()
        idle_for(0.3)
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert (orphans, window.findChildren(FigureCanvas)) == ([], [])
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "earlier")


def test_the_window_may_move_on_from_a_projection_meanwhile(show, tmp_path):
    frames = noise(3, 600 * 700, 1).reshape(3, 600, 700)
    tifffile.imwrite(tmp_path / "a.tif", frames, imagej=True, metadata={"axes": "ZYX"})
    window = show(tmp_path / "a.tif", "project", size=(100, 80))
    dialog = ask(window, tmp_path / "a.png")
    window.store.set(window.store.session.with_image(show(noise(9, 9)).canvas.source))
    change(window, chain=())
    save(dialog)
    np.testing.assert_array_equal(written(window, tmp_path / "a.png")[..., 0], frames.max(axis=0))


@pytest.mark.parametrize("moves_on", [False, True])
def test_a_figure_waits_for_the_pyramid_whoever_builds_it(show, tmp_path, monkeypatch, moves_on):
    for name in ("EXACT_TILES_ON_GPU", "EXACT_TILES_IN_SOFTWARE"):
        monkeypatch.setattr(f"tileloupe.gui.pipeline.layers.{name}", 1)
    window, may_build, builds = show(noise(9, 9), size=(100, 80)), Event(), []
    first, run = window.canvas.source, PyramidBuild.run

    def held_up(build, token):
        builds.append(token)
        may_build.wait(20)
        return run(build, token)

    monkeypatch.setattr(PyramidBuild, "run", held_up)
    stripes = np.zeros((4352, 4352), np.uint8) + np.uint8([0, 200] * 2176)
    tifffile.imwrite(tmp_path / "a.tif", stripes, tile=(256, 256), compression="zlib")
    window.open([tmp_path / "a.tif"])
    wait_until(lambda: builds, 10)
    dialog = ask(window, tmp_path / "a.png")
    dialog.size_fields.across.setValue(272)
    save(dialog)
    if moves_on:
        window.store.set(window.store.session.with_image(first))
    idle_for(0.3)
    assert window.exports.exporter.is_busy
    may_build.set()
    assert (written(window, tmp_path / "a.png") == 100).all()
    assert len(builds) == 1 + moves_on


def test_ctrl_c_copies_the_view_without_the_map_unless_text_has_it(show, qtbot):
    pixels, clipboard = noise(600, 800), QApplication.clipboard()
    window = show(pixels, "gaussian:sigma=2", size=(400, 300))
    field = next(each for each in window.chain_dock.findChildren(QLineEdit) if each.text() == "2")
    window.notice.report("<b>words")
    for widget, text in ((field, "2"), (window.notice.label, "<b>words")):
        widget.setFocus()
        widget.setSelection(0, len(text))
        qtbot.keyClick(widget, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
        assert (clipboard.text(), window.copier.is_busy) == (text, False)

    window.canvas.setFocus()
    window.canvas.zoom_to(1)
    change(window, chain=())
    assert window.overlays.map.isVisible()
    press(window, "Ctrl+C")
    wait_until(lambda: not window.copier.is_busy)
    np.testing.assert_array_equal(array_of(clipboard.image()), pixels[150:450, 200:600])
    np.testing.assert_array_equal(picture(window), pixels[150:450, 200:600])
    clipboard.clear()


def test_the_dialog_says_why_a_figure_will_have_no_scale_bar(show, tmp_path):
    def reasons(content=0):
        dialog = ask(window, tmp_path / "a.png")
        dialog.content.setCurrentIndex(content)
        texts = [each.text() for each in dialog.findChildren(QLabel) if each.isVisible()]
        dialog.reject()
        return "".join(text for text in texts if text.startswith("None, as"))

    window = show(noise(20, 30))
    assert "the pixel size is unknown" in reasons()
    assert not reasons(content=1)
    window.store.set(window.store.session.with_pixel_size(PixelSize(1, 1, "mm")))
    assert not reasons()
    window.overlays.switches["scale"].trigger()
    assert "switched off" in reasons()


def test_the_dialog_opens_in_the_file_field(show, tmp_path):
    dialog = ask(show(noise(40, 60)), tmp_path / "a.png")
    wait_until(dialog.focusWidget)
    assert dialog.focusWidget() is dialog.path
