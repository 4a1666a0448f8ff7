"""Presets and the steps that prepare an image, in the window."""

import numpy as np
import tifffile
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import tileloupe
from tests.gui.driving import action_named, settle, show_image, wait_until
from tests.radiographs import write_radiographs
from tests.support import noise
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.objects.options import ObjectOptions
from tileloupe.kernels.statistics.regions import Region
from tileloupe.tiles.source import ArraySource


def names(window):
    return [step.filter.name for step in window.store.session.chain]


def take(window, preset):
    action_named(window, preset).trigger()
    settle(window)


def test_a_preset_follows_the_projection_whichever_is_added_first(show, tmp_path):
    y, x = np.mgrid[:80, :160]
    is_nucleus = np.hypot(y % 40 - 20, x % 40 - 20) < 10
    stack = np.stack([20 + 180 * (is_nucleus & (x // 40 == z)) for z in range(4)]).astype("u1")
    tifffile.imwrite(tmp_path / "z.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    expected = ["project", "gaussian", "top-hat", "unsharp", "li"]
    window = show(tmp_path / "z.tif", "project", "invert")
    take(window, "count-nuclei")
    assert names(window) == expected
    assert "taken the place of invert" in window.notice.text
    assert window.objects_dock.summary.text().startswith("8 objects")

    window.chain_dock.cards[0].remove.click()
    settle(window)
    assert window.objects_dock.summary.text().startswith("2 objects")
    window.chain_dock.add(FILTERS["project"])
    assert names(window) == expected


def test_the_cards_say_what_align_found_and_that_a_flat_is_a_stack(show, tmp_path):
    frames = write_radiographs(tmp_path)
    tifffile.imwrite(tmp_path / "flats.tif", [tifffile.imread(tmp_path / "flat.tif")] * 2)
    good = tmp_path / "good.tif"
    window = show(frames[0], f"align:to={good}", f"flat-field:flat={tmp_path / 'flats.tif'}")
    align, flat = window.chain_dock.cards
    assert "only the first frame of flats.tif" in flat.note.text()
    wait_until(lambda: "No shift was found" in align.note.text(), 10)
    align.edited.emit("match", "intensity")
    wait_until(lambda: align.note.text().startswith("Shifted by"), 10)
    across, down = map(float, align.note.text().split()[2::3])
    np.testing.assert_allclose((across, down), (5, -3), atol=0.5)


def test_a_preset_drops_steps_that_were_for_another_image(show, tmp_path):
    tifffile.imwrite(tmp_path / "z.tif", np.zeros((2, 9, 9), "u1"))
    window = show(tmp_path / "z.tif", "project")
    show_image(window, ArraySource(noise(30, 40)))
    assert "remove the step" in window.store.session.staging.refusal
    take(window, "stained-area")
    assert names(window) == ["stains", "gaussian", "threshold"]


def test_a_stain_is_chosen_outlined_and_raced(show):
    window = show(pixels := noise(60, 80))
    take(window, "stained-area")
    box = window.chain_dock.cards[0].controls["set"].box
    box.setFocus()
    box.showPopup()
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Return):
        QTest.keyClick(box.view(), key)
    settle(window)
    assert (box.currentText(), window.focusWidget() is box) == ("h-e", False)

    known = window.chain_dock._distributions
    window.chain_dock.cards[1].switch.click()
    eosin = tileloupe.process(pixels, ["stains:h-e", "select:eosin"])

    def is_of_eosin_alone():
        found = known.known.get(2)
        return found and abs(found.counts - np.histogram(eosin, found.edges)[0]).max() < 10

    wait_until(is_of_eosin_alone, 10)

    window.lab.open()
    race = window.lab.page.race
    race.chain.setCurrentText("Current chain")
    race.extent.setCurrentText("This image")
    race.button.click()
    wait_until(lambda: window.lab.page.reports.own)
    assert window.lab.page.reports.own.report.filters[-1].startswith("threshold")


def test_a_region_beside_the_image_gives_words_and_no_figures(show):
    window = show(noise(60, 80, 1), "otsu")
    options = ObjectOptions(inside=(Region.between("R1", (200, 200), (220, 220)),))
    window.store.set(window.store.session.counting_with(options))
    settle(window)
    assert window.objects_dock.summary.text().startswith("Not counted: ")
    assert "region" in window.objects_dock.summary.text()
