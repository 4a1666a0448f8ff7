"""The list of files, its thumbnails, the metadata, and where file dialogs start."""

import threading
import zlib

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton

from tests.gui.driving import array_of, idle_for, press, settle, wait_until
from tests.support import noise
from tileloupe.gui.files import thumbnails
from tileloupe.tiles import frame
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.limits import MIB, Limits
from tileloupe.tiles.thumbnail import thumbnail_of

LEFT = Qt.MouseButton.LeftButton


def write_flat(path, red):
    tifffile.imwrite(path, np.full((30, 40, 3), (red, 10, 200), np.uint8))


def row_area(dock, row):
    return dock.list.visualRect(dock.list.model().index(row))


def thumbnail_colour(dock, row):
    at = row_area(dock, row).topLeft() + QPoint(40, 30)
    return array_of(dock.list.viewport().grab().toImage())[at.y(), at.x()].tolist()


def test_the_list_follows_paging_and_the_folder_and_a_click_or_a_key_opens(show, tmp_path):
    for number in (1, 2, 10):
        write_flat(tmp_path / f"{number}.tif", 20 * number)
    (tmp_path / "3.png").write_text("damaged")
    (tmp_path / "notes.txt").write_text("no image")
    window = show(tmp_path / "2.tif", "invert")
    dock, place = window.file_list, window.file_list.place_button.text
    assert (place(), dock.isVisible()) == ("2 of 4", False)
    QTest.mouseClick(dock.place_button, LEFT)
    for row, red in ((0, 20), (1, 40), (3, 200)):
        wait_until(lambda row=row, red=red: thumbnail_colour(dock, row) == [red, 10, 200])
    press(window, "PgDown")
    assert (place(), dock.list.currentIndex().data()) == ("3 of 4", "3.png")
    assert "3.png" in window.notice.text
    wait_until(lambda: "cannot" in dock.list.currentIndex().data(Qt.ItemDataRole.ToolTipRole))

    QTest.mouseClick(dock.list.viewport(), LEFT, pos=row_area(dock, 0).center())
    settle(window)
    assert (place(), window.canvas.source.name) == ("1 of 4", "1.tif")
    QTest.keyClick(dock.list, Qt.Key.Key_Down)
    settle(window)
    assert (window.canvas.source.name, len(window.store.session.chain)) == ("2.tif", 1)

    write_flat(tmp_path / "2.tif", 99)
    write_flat(tmp_path / "0.tif", 0)
    wait_until(lambda: place() == "3 of 5" and thumbnail_colour(dock, 2) == [99, 10, 200])
    write_flat(tmp_path / "2b.tif", 0)
    press(window, "PgDown")
    assert (place(), window.canvas.source.name) == ("4 of 6", "2b.tif")


def test_of_thousands_only_the_rows_in_sight_are_read_and_only_in_workers(
    show, tmp_path, monkeypatch
):
    def noting(path, *rest):
        read[int(path.stem)] = threading.current_thread()
        return thumbnail_of(path, *rest)

    read = {}
    monkeypatch.setattr(thumbnails, "thumbnail_of", noting)
    write_flat(tmp_path / "0.tif", 50)
    for number in range(1, 2000):
        (tmp_path / f"{number}.tif").hardlink_to(tmp_path / "0.tif")
    window = show(tmp_path / "1000.tif")
    dock = window.file_list
    assert (dock.place_button.text(), read) == ("1001 of 2000", {})
    window.open([tmp_path])
    settle(window)
    assert dock.heading.text() == f"1 of 2000 in {tmp_path.name}"
    press(window, "PgUp")
    wait_until(lambda: thumbnail_colour(dock, 1999) == [50, 10, 200])
    idle_for(0.1)
    assert not [number for number in read if 50 < number < 1950]
    assert threading.main_thread() not in read.values()


def test_a_thumbnail_of_dim_data_is_stretched_despite_a_hot_pixel(tmp_path):
    pixels = np.repeat(np.uint16([[10, 110, 210]]), 40, axis=1).repeat(60, axis=0)
    pixels[0, 0] = 65535
    tifffile.imwrite(tmp_path / "a.tif", pixels)
    rgb, caption = thumbnail_of(tmp_path / "a.tif", 200, Limits(), Token())
    assert (rgb[30, [20, 60, 100], 0].tolist(), caption) == ([0, 128, 255], "120x60 uint16")


def test_a_thumbnail_of_a_huge_file_decodes_little_of_it(tmp_path, monkeypatch):
    def counting(raster, chunk, blank):
        decoded.append(chunk.area)
        return decode(raster, chunk, blank)

    side, decoded, decode = 64 * 512, [], frame._decoded
    halves = [zlib.compress(bytes([value]) * 512**2) for value in (30, 220)]
    tiles = (halves[column >= 32] for _ in range(64) for column in range(64))
    options = {"shape": (side, side), "dtype": "u1", "tile": (512, 512), "compression": "zlib"}
    tifffile.imwrite(tmp_path / "a.tif", tiles, **options)
    monkeypatch.setattr(frame, "_decoded", counting)
    rgb = thumbnail_of(tmp_path / "a.tif", 100, Limits(), Token()).rgb
    assert rgb[40, [5, -5], 0].tolist() == [30, 220]
    assert sum(decoded) < 64 * MIB


def test_the_metadata_is_shown_and_copied_and_names_no_patient(show, tmp_path):
    pydicom = pytest.importorskip("pydicom")
    scan = pydicom.Dataset()
    scan.SOPClassUID, scan.Modality = pydicom.uid.CTImageStorage, "CT"
    scan.set_pixel_data(noise(20, 30, 1, "uint16")[..., 0], "MONOCHROME2", 16)
    scan.PixelSpacing = [0.25, 0.5]
    scan.PatientName = scan.PatientID = scan.SeriesDescription = scan.ImageComments = "Doe"
    scan.save_as(tmp_path / "scan.dcm", enforce_file_format=True)
    notes = {"axes": "CYX", "Channel": {"Name": ["<i>actin", "DAPI"]}}
    tifffile.imwrite(tmp_path / "z.tif", np.zeros((2, 8, 9), "u1"), ome=True, metadata=notes)

    window, clipboard = show(tmp_path / "scan.dcm"), QApplication.clipboard()
    dock = window.metadata
    press(window, "Ctrl+I")
    QTest.mouseClick(dock.copy, LEFT)
    for text in (dock.text.toPlainText(), clipboard.text()):
        assert text.startswith("scan.dcm: DICOM")
        assert all(fact in text for fact in ("30x20", "uint16", "0.5 x 0.25 mm"))
        assert "Doe" not in text
    press(window, "PgDown")
    dock.text.setFocus()
    assert dock.text.find("<i>actin, DAPI")
    QTest.keyClick(dock.text, "c", Qt.KeyboardModifier.ControlModifier)
    assert clipboard.text() == "<i>actin, DAPI"
    clipboard.clear()


def test_file_dialogs_start_in_the_images_folder(show, tmp_path, dialogs):
    write_flat(tmp_path / "a.tif", 0)
    window = show(tmp_path / "a.tif")
    press(window, "Ctrl+O", "Ctrl+Alt+O", "Ctrl+Shift+O", "Ctrl+S")
    for ask in (window.exports.export, window.exports.apply):
        ask.trigger()
        for button in window.exports.dialog.findChildren(QPushButton):
            if button.text() == "Browse…":
                button.click()
        window.exports.dialog.reject()
    assert dialogs.folders == [tmp_path] * 7
