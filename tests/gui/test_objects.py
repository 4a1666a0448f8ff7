"""Counting objects in the window. scikit-image says what is right."""

import csv
import json
from dataclasses import replace
from threading import Event

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import Qt
from scipy import ndimage
from skimage import filters, measure

import tileloupe
from tests.gui.driving import (
    action_named,
    array_of,
    drag,
    hover,
    picture,
    press,
    settle,
    type_into,
    wait_until,
)
from tileloupe.gui.objects import counter
from tileloupe.gui.pipeline import count
from tileloupe.gui.session import workspace
from tileloupe.gui.session.camera import View
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.gl.api import GL
from tileloupe.tiles.metadata import PixelSize

LINE, MARK = (0, 255, 128), (255, 51, 255)
SIZE = 320, 200


def spots(shape=SIZE[::-1], seed=0):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 4)
    return (100 + 30 * smooth / smooth.std()).clip(0, 255).astype(np.uint8)


def parts_of(image, level=130):
    return measure.regionprops(measure.label(image > level), image)


def rim_of(mask):
    return mask & ~ndimage.binary_erosion(mask)


def coloured(pixels, colour=LINE):
    return np.abs(pixels.astype(int) - colour).max(axis=2) <= 1


def cells(window, name):
    model = window.objects_dock.table.rows
    column = model.columns.index(name)
    return [float(model.index(row, column).data()) for row in range(model.rowCount())]


def change(window, **fields):
    window.store.set(replace(window.store.session, **fields))
    settle(window)


def set_options(window, **values):
    change(window, object_options=window.store.session.object_options.updated(values))


@pytest.fixture
def counting(show):
    def counting(image, *chain, settles=True, **more):
        window = show(image, *(chain or ["threshold:level=130"]), size=SIZE, **more)
        window.overlays.switches["map"].setChecked(False)
        window.objects_dock.counts.trigger()
        if settles:
            settle(window)
        return window

    return counting


@pytest.fixture
def held_count(monkeypatch):
    """A whole count gets half way, and goes on once the event is set."""
    may_go_on = Event()

    def held(query, token):
        while not may_go_on.wait(0.01):
            token.report(0.5)
        return count.count_objects(query, token)

    yield lambda: monkeypatch.setattr(counter, "count_objects", held) or may_go_on
    may_go_on.set()


def test_outlines_lie_on_the_original_and_the_table_has_every_object(counting, strategy_name):
    window = counting(image := spots(), strategy=strategy_name)
    shown, mask, parts = picture(window), image > 130, parts_of(image)
    np.testing.assert_array_equal(coloured(shown), rim_of(mask))
    inner = mask & ~rim_of(mask)
    np.testing.assert_array_equal(shown[inner, 0], image[inner])
    assert cells(window, "area") == [part.area for part in parts]
    assert cells(window, "mean") == pytest.approx([part.intensity_mean for part in parts], 1e-5)
    assert window.objects_dock.summary.text().startswith(f"{len(parts)} objects, ")
    window.objects_dock.fills.trigger()
    assert np.ptp(picture(window)[mask], axis=1).min() > 50
    window.objects_dock.counts.trigger()
    np.testing.assert_array_equal(picture(window)[..., 0], mask * 255)


@pytest.mark.parametrize("options", [{}, {"fill_holes": True, "min_area": 40}])
def test_outlines_follow_a_value_at_once_and_no_partial_count_is_shown(
    counting, held_count, qtbot, options
):
    window = counting(image := spots())
    set_options(window, **options)
    may_go_on, dock, canvas = held_count(), window.objects_dock, window.canvas
    type_into(qtbot, window.chain_dock.cards[0].controls["level"], "110")
    wait_until(lambda: canvas.is_settled and "50%" in dock.summary.text())
    mask = ndimage.binary_fill_holes(image > 110) if options else image > 110
    labels = measure.label(mask)
    mask &= np.bincount(labels.ravel())[labels] >= options.get("min_area", 0)
    np.testing.assert_array_equal(coloured(array_of(canvas.grabFramebuffer())), rim_of(mask))
    assert window.overlays.preview_mark.text().startswith("Preview: outlines")
    assert dock.table.rows.rowCount() == 0
    assert not any(action.isEnabled() for action in dock.saver.actions)
    dock.counter.cancel()
    assert "cancelled" in dock.summary.text()
    may_go_on.set()
    dock.again.trigger()
    settle(window)
    assert len(cells(window, "label")) == measure.label(mask).max()
    assert window.overlays.preview_mark.isHidden()


@pytest.mark.parametrize("is_counted", [False, True])
def test_outlines_keep_their_place_in_a_large_image_at_any_zoom(counting, held_count, is_counted):
    image = np.zeros((3000, 5000), np.uint8)
    image[1024:1280, 2048:2560] = 200
    window = counting(image)
    if not is_counted:
        held_count()
        window.store.set(window.store.session.with_chain(parse_chain(["threshold:level=99"])))
    for zoom in (1 / 8, 1 / 2):
        window.canvas.show_view(View(zoom, (2304, 1152)))
        wait_until(lambda: window.canvas.is_settled)
        expected, across, down = np.zeros(SIZE[::-1], bool), int(256 * zoom), int(128 * zoom)
        expected[100 - down : 100 + down, 160 - across : 160 + across] = True
        shown = array_of(window.canvas.grabFramebuffer())
        np.testing.assert_array_equal(coloured(shown), rim_of(expected))
        assert bool(window.canvas.status.value.outline_preview) != is_counted


def test_an_object_smaller_than_a_screen_pixel_shows_as_a_dot(counting):
    image = np.zeros((3200, 5120), np.uint8)
    image[1603, 2565] = 200
    assert np.argwhere(coloured(picture(counting(image)))).tolist() == [[100, 160]]


def test_a_row_goes_to_its_object_and_an_object_to_its_row(counting):
    window = counting(image := spots())
    table, parts = window.objects_dock.table, parts_of(image)
    table.horizontalHeader().setSortIndicator(1, Qt.SortOrder.DescendingOrder)
    settle(window)
    by_area = sorted(parts, key=lambda part: -part.area)
    assert cells(window, "label") == [part.label for part in by_area]
    y, x = by_area[5].coords[len(by_area[5].coords) // 2]
    drag(window.canvas, (x, y))
    assert table.currentIndex().row() == 5
    own = measure.label(image > 130) == by_area[5].label
    np.testing.assert_array_equal(coloured(picture(window), MARK), rim_of(own))
    table.selectRow(2)
    top, left, bottom, right = by_area[2].bbox
    assert window.store.session.view.centre == ((left + right) / 2, (top + bottom) / 2)


def test_the_histograms_limits_choose_objects_without_another_search(counting, qtbot, monkeypatch):
    window = counting(image := spots())
    histogram, parts = window.objects_dock.histogram, parts_of(image)
    monkeypatch.setattr(count, "find_objects", None)
    histogram.column.setCurrentText("max")
    settle(window)
    assert histogram.bars.counts.sum() == len(parts)
    histogram.plot.chart.limits.lines[0].setValue(149.5)
    settle(window)
    bright = [part for part in parts if part.intensity_max > 149.5]
    assert cells(window, "area") == [part.area for part in bright]
    assert histogram.bars.counts.sum() == len(parts) > len(bright)
    kept = np.isin(measure.label(image > 130), [part.label for part in bright])
    np.testing.assert_array_equal(coloured(picture(window)), rim_of(kept))
    qtbot.keyClicks(histogram.fields[1], "many\r")
    assert "two numbers" in window.notice.text
    window.store.undo()
    settle(window)
    assert len(cells(window, "area")) == len(parts)


def test_a_result_with_several_channels_asks_which(counting):
    image = np.stack([spots(seed=seed) for seed in range(3)], -1)
    window = counting(image)
    dock = window.objects_dock
    assert "choose which has the objects" in dock.summary.text()
    dock.form.channel.activated.emit(3)
    settle(window)
    assert cells(window, "area") == [part.area for part in parts_of(image[..., 2])]


def test_the_search_follows_the_region_that_it_is_inside(counting):
    window = counting(image := spots())
    window.regions.add((10, 20), (109, 119), False)
    window.objects_dock.form.inside.activated.emit(1)
    window.regions.put(0, window.regions.regions.items[0].moved(50, 0))
    settle(window)
    assert cells(window, "area") == [part.area for part in parts_of(image[20:120, 60:160])]
    window.regions.clear.trigger()
    settle(window)
    assert len(cells(window, "area")) == len(parts_of(image))


def test_objects_of_a_projection_and_a_python_step_lie_on_the_projected_original(
    counting, tmp_path
):
    @tileloupe.step(reach=0)
    def halved(block):
        return block // 2

    stack = np.stack([spots(seed=seed) for seed in range(3)])
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    chain = "flip:horizontal", "invert", "project:Z,min", "halved", "invert", "threshold:level=200"
    window = counting(tmp_path / "a.tif", *chain, kernels=[halved])
    mask = 255 - (255 - stack[..., ::-1]).min(axis=0) // 2 > 200
    shown, far = picture(window), ~ndimage.binary_dilation(mask)
    np.testing.assert_array_equal(coloured(shown), rim_of(mask))
    np.testing.assert_array_equal(shown[far, 0], stack[..., ::-1].min(axis=0)[far])


def test_the_saved_files_are_of_the_count_on_show(counting, answer, tmp_path):
    tifffile.imwrite(source := tmp_path / "=a.tif", image := spots())
    window, parts = counting(source), parts_of(image)
    names = {"table": "t.csv", "summary": "s.csv", "labels": "l.tif", "outlines": "o.geojson"}
    for noun, name in names.items():
        answer(tmp_path / name)
        action_named(window, f"Save objects' {noun}…").trigger()
        wait_until(lambda: window.objects_dock.saver.task.is_done)
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["file"], int(row["area"])) for row in rows] == [("'=a.tif", p.area) for p in parts]
    (summary,) = csv.DictReader((tmp_path / "s.csv").read_text("utf-8-sig").splitlines())
    assert (summary["file"], int(summary["count"])) == ("'=a.tif", len(parts))
    assert float(summary["area_fraction"]) == pytest.approx((image > 130).mean())
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "l.tif"), measure.label(image > 130))
    assert len(json.loads((tmp_path / "o.geojson").read_text())["features"]) == len(parts)
    answer(source)
    action_named(window, "Save objects' labels…").trigger()
    wait_until(lambda: "is an input" in window.notice.text)


def test_a_workspace_and_a_recipe_keep_the_options(counting, show, answer, tmp_path):
    tifffile.imwrite(source := tmp_path / "a.tif", spots())
    window = counting(source)
    window.regions.add((10, 20), (209, 119), False)
    window.objects_dock.form.inside.activated.emit(1)
    set_options(window, split=1, min_area=20, limits={"circularity": (0.5, None)})
    expected = cells(window, "area")
    window.workspaces.save(saved := tmp_path / "w.toml")
    recipe = answer(tmp_path / "r.toml")
    action_named(window, "Save recipe…").trigger()
    for path in (saved, recipe):
        other = show(source)
        other.open([path])
        settle(other)
        assert other.store.session.object_options == window.store.session.object_options
        assert cells(other, "area") == expected
        assert tileloupe.objects(source, recipe=path).table["area"].tolist() == expected


def test_a_preset_is_one_step_to_undo(show):
    y, x = np.mgrid[:200, :320] % 40 - 20
    window = show(np.where(np.hypot(y, x) < 10, 200, 20).astype(np.uint8))
    action_named(window, "count-nuclei").trigger()
    settle(window)
    assert len(cells(window, "label")) == 5 * 8
    assert window.chain_dock.cards[-1].freeze.text().startswith("Freeze at")
    window.store.undo()
    assert (window.store.session.chain, window.objects_dock.counts.isChecked()) == ((), False)


def test_a_copied_figure_has_the_outlines(counting, qapp):
    window = counting(image := spots())
    window.copier.action.trigger()
    wait_until(lambda: not window.copier.is_busy)
    copied = array_of(qapp.clipboard().image())
    np.testing.assert_array_equal(coloured(copied), rim_of(image > 130))


def test_a_label_image_gives_the_objects_and_keeps_its_labels(counting, tmp_path):
    labels = np.zeros(SIZE[::-1], np.uint16)
    labels[10:20, 10:30], labels[20:40, 10:30] = 700, 5
    tifffile.imwrite(tmp_path / "l.tif", labels)
    window = counting(spots())
    set_options(window, from_labels=str(tmp_path / "l.tif"))
    assert (cells(window, "label"), cells(window, "area")) == ([5, 700], [400, 200])
    np.testing.assert_array_equal(
        coloured(picture(window)), rim_of(labels == 5) | rim_of(labels == 700)
    )


def test_exports_are_of_the_count_s_own_level_or_as_shown_of_the_original(counting, tmp_path):
    image = np.stack([spots(seed=0) // 3, spots(seed=1), spots(seed=2) // 2], -1)
    window = counting(image, "otsu")
    set_options(window, channel=1)
    for as_shown in (False, True):
        window.exports.ask_to_export(as_shown)
        dialog = window.exports.dialog
        dialog.path.setText(str(path := tmp_path / f"{as_shown}.tif"))
        if as_shown:
            dialog.content.setCurrentIndex(1)
        dialog.accept()
        wait_until(lambda: path.exists() and not window.exports.exporter.is_busy)
    mask = image[..., 1] > filters.threshold_otsu(image[..., 1])
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "False.tif")[..., 1] > 0, mask)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "True.tif"), image)


def test_a_recipe_keeps_the_pixel_size_that_its_limits_are_in(counting, tmp_path):
    window = counting(image := spots())
    window.store.set(window.store.session.with_pixel_size(PixelSize(0.5, 0.5, "mm")))
    set_options(window, limits={"area_mm2": (20, None)})
    workspace.save_recipe(tmp_path / "r.toml", window.store.session)
    found = tileloupe.objects(image, recipe=tmp_path / "r.toml")
    assert found.table["area"].tolist() == [p.area for p in parts_of(image) if p.area >= 80]


def test_a_preview_keeps_a_large_object_that_the_view_cuts(counting, held_count):
    image = np.zeros((1000, 2000), np.uint8)
    image[:, 1000:] = 200
    held_count()
    window = counting(image, settles=False)
    options = window.store.session.object_options.updated({"min_area": 500_000})
    window.store.set(
        replace(window.store.session, object_options=options, view=View(1, (1000, 500)))
    )
    wait_until(lambda: window.canvas.is_settled)
    assert coloured(array_of(window.canvas.grabFramebuffer()))[:, 160].all()


def test_a_drag_of_the_least_area_outlasts_a_search_and_the_count_being_switched_off(
    counting, monkeypatch
):
    window = counting(image := spots())
    set_options(window, min_area=50)
    line = window.objects_dock.histogram.plot.chart.limits.lines[0]
    for area in (90, 10, 120):
        line.setValue(area)
    settle(window)
    monkeypatch.setattr(count, "find_objects", None)
    for _ in range(2):
        window.objects_dock.counts.trigger()
        settle(window)
    assert cells(window, "area") == [part.area for part in parts_of(image) if part.area >= 120]


def test_the_blending_of_outlines_never_reaches_a_later_filter(counting, strategy_name):
    window = counting(image := spots(), strategy=strategy_name)
    window.objects_dock.counts.trigger()
    settle(window)
    window.canvas.makeCurrent()
    GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE)  # The outlines' own spoils only some kinds of image.
    change(window, chain=parse_chain(["gaussian:sigma=2", "invert"]))
    expected = 255 - ndimage.gaussian_filter(image.astype(float), 2, mode="nearest")
    np.testing.assert_allclose(picture(window)[..., 0], expected, atol=1)


def test_the_summary_has_the_area_and_stays_in_front_while_an_area_is_drawn(counting):
    window = counting(image := spots())
    objects, figures = window.objects_dock, window.measure_dock
    pixels, share = (image > 130).sum(), f"({100 * (image > 130).mean():.4g}% of the area)"
    for side, unit, area in (
        (0.5, "µm", f"{pixels / 4:,.0f} µm²"),
        (100, "µm", f"{pixels / 100:.4g} mm²"),
        (0, "", f"{pixels:,} px²"),
    ):
        size = PixelSize(side, side, unit) if side else None
        change(window, pixel_sizes=window.store.session.with_pixel_size(size).pixel_sizes)
        wait_until(lambda area=area: f"objects, {area} {share}, " in objects.summary.text())
    press(window, "M")
    drag(window.canvas, (20, 20), (60, 60), (90, 90))
    assert figures.visibleRegion().isEmpty()
    assert not objects.visibleRegion().isEmpty()
    press(window, "L")
    wait_until(lambda: "no filters while counting" in figures.remark.text())
    assert not figures.visibleRegion().isEmpty()
    assert (figures.values.currentText(), figures.values.isEnabled()) == ("source", False)


def test_while_counting_the_unfiltered_value_is_not_called_the_result(counting):
    image = spots()
    window = counting(image, "flip", "threshold:level=130")
    probe, values, value = window.status_bar.probe, window.measure_dock.values, image[9, -6]
    hover(window.canvas, 5.5, 9.5)
    wait_until(lambda: probe.text().endswith(f" {value}   unfiltered {value}"))
    assert (values.currentText(), values.isEnabled()) == ("unfiltered picture", True)
    window.objects_dock.counts.trigger()
    wait_until(lambda: probe.text().endswith(f" {value}   result {255 * (value > 130)}"))
    assert values.currentText() == "result"
