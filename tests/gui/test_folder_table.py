"""One table for a folder, from the window. scikit-image and the command say what is right."""

import csv
from threading import Event

import numpy as np
import pytest
import tifffile
from PySide6.QtWidgets import QApplication, QLabel, QPushButton
from scipy import ndimage
from skimage import measure

from tests.gui.driving import action_named, drag, press, settle, wait_until
from tileloupe.cli import main
from tileloupe.gui.notice import Tone
from tileloupe.kernels.objects.batch import ObjectsTask
from tileloupe.tiles.metadata import PixelSize

COMMAND = "Table for the folder…"
NAMES = "a10.tif", "a2.tif", "a9.tif"
SHAPE = 60, 80


@pytest.fixture
def plate(tmp_path):
    (folder := tmp_path / "plate").mkdir()
    for seed, name in enumerate(NAMES):
        smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=SHAPE), 2)
        tifffile.imwrite(folder / name, (100 + 30 * smooth / smooth.std()).astype(np.uint8))
    return folder


@pytest.fixture
def window(show, plate):
    window = show(plate / "a2.tif", "threshold:level=130", size=SHAPE[::-1])
    assert not action_named(window, COMMAND).isEnabled()
    press(window, "Z")
    return window


def count_in(path, least=0, part=np.s_[:]):
    labels = measure.label(tifffile.imread(path)[part] > 130)
    return sum(each.area >= least for each in measure.regionprops(labels))


def counts(summary):
    with summary.open(encoding="utf-8-sig") as file:
        return [int(row["count"]) for row in csv.DictReader(file)]


def ask(window):
    action_named(window, COMMAND).trigger()
    return window.exports.dialog


def finish(window, dialog):
    dialog.start.click()
    assert window.status_bar.export.isVisible(), dialog.complaint.text()
    wait_until(lambda: not window.exports.exporter.is_busy)


def pointers_in(dialog):
    return [each for each in dialog.findChildren(QPushButton) if each.text() == COMMAND]


def words_in(dialog):
    return "\n".join(label.text() for label in dialog.findChildren(QLabel) if label.isVisible())


def test_it_is_the_table_of_the_command_and_a_bad_file_is_named(window, plate, tmp_path, answer):
    (plate / "a5.tif").write_bytes(b"II*\0 cut short")
    window.store.set(window.store.session.with_pixel_size(PixelSize(0.5, 0.5, "mm")))
    window.objects_dock.form.controls["min_area"].asked.emit("12")
    finish(window, ask(window))
    assert window.notice.tone is Tone.ERROR
    assert window.notice.text.startswith("3 counted, 1 failed: ")
    assert "a5.tif" in window.notice.text
    table, summary = plate / "plate_objects.csv", plate / "plate_objects_summary.csv"
    assert counts(summary) == [count_in(plate / name, 12) for name in NAMES]

    recipe, own, own_summary = answer(tmp_path / "r.toml"), tmp_path / "t.csv", tmp_path / "s.csv"
    action_named(window, "Save recipe…").trigger()
    words = "objects", plate, "--recipe", recipe, "-o", own, "--summary", own_summary
    assert main(list(map(str, words))) == 1
    assert b"area_mm2" in table.read_bytes()
    assert table.read_bytes() == own.read_bytes()
    assert summary.read_bytes() == own_summary.read_bytes()


def test_it_replaces_nothing_unasked_and_searches_the_region_in_each_file(window, plate):
    (summary := plate / "plate_objects_summary.csv").write_text("mine")
    window.open([plate / "a9.tif", plate / "a10.tif"])
    settle(window)
    press(window, "M")
    drag(window.canvas, (10.5, 5.5), (30, 30), (49.5, 44.5))
    window.objects_dock.form.inside.activated.emit(1)
    dialog = ask(window)
    assert "at the same place in every file" in words_in(dialog)
    dialog.start.click()
    assert dialog.complaint.text() == f"{summary.name} exists; tick the box to replace it"
    assert summary.read_text() == "mine"
    dialog.overwrite.click()
    finish(window, dialog)
    x, y, width, height = window.store.session.regions.items[0].box
    part = np.s_[y : y + height, x : x + width]
    assert counts(summary) == [count_in(plate / name, 0, part) for name in ("a9.tif", "a10.tif")]


def test_files_that_are_open_as_a_stack_are_counted_as_one_image(window, plate):
    assert window.file_list.place_button.text() == "1 of 3"
    press(window, "Ctrl+Alt+K")
    assert window.file_list.place_button.text() == "Stack of 3 files"
    finish(window, ask(window))
    assert window.notice.text.startswith("1 counted: ")
    in_order = [count_in(plate / f"a{number}.tif") for number in (2, 9, 10)]
    assert counts(plate / "plate_objects_summary.csv") == in_order
    press(window, "PgDown")
    assert window.file_list.place_button.text() == "2 of 3"


@pytest.mark.parametrize(
    ("names", "follows_the_name"),
    [
        (["GFP", "DAPI"], True),
        (["DAPI", "dapi"], False),
        (["1", "0"], False),
        (["a", "Cy5, far red"], True),
        (["a", "CD3 [Opal 520]"], True),
        (["405", "488"], True),
        (["a", "None"], False),
    ],
    ids=str,
)
def test_the_chosen_channel_is_found_by_its_name_in_each_file(
    show, plate, tmp_path, names, follows_the_name
):
    (wells := tmp_path / "wells").mkdir()
    planes = np.stack([tifffile.imread(plate / name) for name in NAMES[:2]])
    for name, order in (("a", 1), ("b", -1)):
        notes = {"axes": "CYX", "Channel": {"Name": names[::order]}}
        tifffile.imwrite(wells / f"{name}.ome.tif", planes[::order], metadata=notes)
    window = show(wells / "a.ome.tif", "threshold:level=130", size=SHAPE[::-1])
    press(window, "Z")
    window.objects_dock.form.channel.activated.emit(2)
    finish(window, ask(window))
    other, chosen = (count_in(plate / name) for name in NAMES[:2])
    assert other != chosen
    expected = [chosen, chosen if follows_the_name else other]
    assert counts(wells / "wells_objects_summary.csv") == expected


def test_apply_to_folder_leads_to_it_and_a_cancel_leaves_nothing(window, plate, monkeypatch):
    has_begun = Event()

    def endless(_task, _chain, token, *_):
        has_begun.set()
        while not Event().wait(0.01):
            token.report(0.5)

    monkeypatch.setattr(ObjectsTask, "carry_out", endless)
    window.exports.apply.trigger()
    (pointer,) = pointers_in(window.exports.dialog)
    pointer.click()
    dialog = QApplication.activeModalWidget()
    assert dialog.windowTitle() == "Table for the folder"
    dialog.start.click()
    wait_until(lambda: has_begun.is_set() and "0 of 3 files" in words_in(window.status_bar))
    window.status_bar.export.cancel.click()
    wait_until(lambda: not window.exports.exporter.is_busy)
    assert window.notice.text == "Cancelled: plate_objects.csv was not written"
    assert sorted(path.name for path in plate.iterdir()) == list(NAMES)
    window.objects_dock.counts.trigger()
    window.exports.apply.trigger()
    assert not pointers_in(window.exports.dialog)
