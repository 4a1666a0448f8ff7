"""Presets and the steps that prepare an image, in the window."""

import numpy as np
import tifffile

from tests.gui.driving import action_named, settle, wait_until
from tests.radiographs import write_radiographs
from tileloupe.kernels.filters import FILTERS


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
