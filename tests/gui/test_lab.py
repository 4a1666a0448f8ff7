import json
import threading
from itertools import count

import numpy as np
import pytest
from cuda.bindings import driver as bindings
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QLabel

from tests.fake_driver import FakeDriver, Recorder
from tests.gui.driving import action_named, array_of, picture, press, settle, wait_until
from tests.lab_reports import made_up_report, write_report
from tests.support import noise, run_python
from tileloupe.cli import main
from tileloupe.gui.lab import race_bar
from tileloupe.gui.lab.answer import AnswerCard
from tileloupe.gui.lab.bars import Bar, FrameStrip
from tileloupe.gui.lab.doctor_dialog import DoctorDialog
from tileloupe.gui.program import WindowProgram
from tileloupe.gui.storage import preferences
from tileloupe.interop.lab import doctor, reading
from tileloupe.kernels.chain.syntax import parse_chain

PIXELS = noise(200, 300)
TIMES = "\u00d7"


@pytest.fixture(autouse=True)
def a_short_race_and_a_known_recording(monkeypatch, tmp_path):
    monkeypatch.setitem(race_bar.EXTENTS, next(iter(race_bar.EXTENTS)), ((2, 1), 0))
    monkeypatch.setattr("tileloupe.interop.timing.race.ROUNDS", 1)
    monkeypatch.setattr("tileloupe.interop.timing.race.FRAMES_PER_TURN", 3)
    monkeypatch.setattr("tileloupe.interop.lab.run._DETAIL_BUDGET_MS", 0)
    monkeypatch.setattr("tileloupe.interop.lab.run.DRAW_SIZE", (64, 64))
    monkeypatch.setattr(reading, "RECORDING", write_report(tmp_path / "a.json", made_up_report()))


def on_show(parent, kind):
    """From the top down, and then from the left."""
    QApplication.processEvents()
    shown = [each for each in parent.findChildren(kind) if each.isVisible()]
    return sorted(shown, key=lambda each: each.mapTo(parent, each.rect().topLeft()).toTuple()[::-1])


def words_in(parent):
    return "\n".join(label.text() for label in on_show(parent, QLabel))


def click(parent, text):
    (button,) = (each for each in on_show(parent, QAbstractButton) if each.text() == text)
    QTest.mouseClick(button, Qt.MouseButton.LeftButton)


def go_to(page, title):
    index = next(i for i in range(page.tabs.count()) if page.tabs.tabText(i) == title)
    QTest.mouseClick(page.tabs, Qt.MouseButton.LeftButton, pos=page.tabs.tabRect(index).center())


def drawn_length(bar):
    row = array_of(bar.grab().toImage())[2].astype(int)
    return int((np.ptp(row, axis=1) > 90).cumprod().sum())


def race(window):
    press(window, "Ctrl+R")
    wait_until(lambda: not window.lab.page.race.runner.is_running)
    return window.lab.page


def test_the_lab_opens_on_the_recordings_answer_and_has_every_view_of_it(show):
    window = show(PIXELS)
    window.resize(1366, 730)
    before, size = picture(window), window.canvas.size()
    click(window, "Lab")
    page = window.lab.page
    cards = on_show(page, AnswerCard)
    assert page.width() > 1300
    assert "Recording from Made-up card, driver 1.2, 2020-02-03" in words_in(page.headlines)
    assert not on_show(page.headlines, QAbstractButton), "another card's winner is not for use"
    assert [card.words.text() for card in cards] == [
        f"Batched is 25{TIMES} as fast",
        f"The GL shader is 4.0{TIMES} as fast",
    ]
    assert [bar.accessibleName() for bar in on_show(cards[0], Bar)] == [
        "cuda-per-tile, 20.0 ms",
        f"cuda-batched, 0.800 ms, 25{TIMES} as fast",
        f"cuda-atlas, 0.400 ms, 50{TIMES} as fast",
    ]
    assert [strip.accessibleName() for strip in on_show(cards[0], FrameStrip)[:2]] == [
        "One frame: map, launch, wait, unmap; all that 64 times",
        "One frame: map, launch, wait, unmap",
    ]
    assert "A texture per tile; map, launch and unmap for each" in words_in(cards[0])

    reached = set()
    for _ in range(40):
        QTest.keyClick(window.focusWidget(), Qt.Key.Key_Tab)
        reached.add(window.focusWidget())
    assert {page.subject, page.race.button, page.leave_button, page.tabs} <= reached
    assert window.canvas not in reached

    go_to(page, "Stages")
    bars = on_show(page, Bar)
    assert [bar.accessibleName().split(",")[0] for bar in bars] == [
        *("gl-compute", "cuda-atlas", "gl-batched", "cuda-batched", "cpu", "cuda-per-tile"),
        "cuda-compute-only",
    ]
    assert drawn_length(bars[4]) == pytest.approx(drawn_length(bars[5]) / 5, abs=2)
    sentences = "Map 12.0 ms, kernels 4.00 ms, unmap 4.00 ms. Drawing the tiles adds 115 ms."
    assert sentences in words_in(page)
    page.shares.click()
    assert np.ptp([drawn_length(bar) for bar in on_show(page, Bar)]) <= 1
    assert "Map 60%, kernels 20%, unmap 20%." in words_in(page)

    go_to(page, "Scaling")
    chart = page.scaling.plot.chart
    drawn = {"cuda-per-tile", "cuda-batched", "cuda-atlas", "gl-compute"}
    assert {name for _, name in chart.curves} == drawn
    page.scaling.list.setCurrentItem(page.scaling.list.topLevelItem(0))
    QTest.keyClick(page.scaling.list, Qt.Key.Key_Space)
    assert chart.curves[0, "cpu"].yData.tolist() == [1, 4]
    assert "cpu, 4.00 ms" in [
        item.toPlainText().strip() for item in chart.widget.items() if hasattr(item, "toPlainText")
    ]

    QTest.keyClick(page.tabs, "b")
    assert not window.store.session.reference, "a letter must not reach the hidden picture"
    QTest.keyClick(page.tabs, Qt.Key.Key_Escape)
    np.testing.assert_array_equal(picture(window), before)
    assert (window.canvas.size(), page.isVisible()) == (size, False)


def test_a_race_fills_every_chart_and_its_report_opens_beside_another(show, tmp_path, monkeypatch):
    window = show(PIXELS, "invert")
    page, progress = window.lab.page, []
    page.headlines.progress.valueChanged.connect(progress.append)
    monkeypatch.setattr(race_bar, "monotonic", count(0, 0.03).__next__)
    page.race.chain.setCurrentText("Current chain")
    page.race.format.setCurrentText("RGBA16")
    race(window)
    assert len({value for value in progress if 0 < value < 100}) > 5

    folders = []

    def pick(_parent, _title, folder, _kinds):
        folders.append(folder)
        return str(tmp_path / "r.json"), ""

    for dialog in ("getSaveFileName", "getOpenFileName"):
        monkeypatch.setattr(QFileDialog, dialog, pick)
    click(page, "Save report…")
    saved = json.loads((tmp_path / "r.json").read_text())
    assert (saved["dtype"], saved["filters"]) == ("uint16", ["invert"])
    medians_ms = {r["strategy"]: r["median_ms"] for r in saved["results"] if r.get("tiles") == 2}
    fastest = min((name for name in medians_ms if "only" not in name), key=medians_ms.get)
    assert page.headlines.cards[0].words.text().startswith(f"{fastest} ")
    charted = window.lab.timeline.log.summaries()
    assert {name: summary.median_ms for name, summary in charted.items()} == medians_ms
    go_to(page, "Scaling")
    assert page.scaling.plot.chart.curves[0, fastest].yData[-1] == medians_ms[fastest]
    if "cuda-atlas" not in medians_ms:
        assert "Recording from Made-up card" in page.headlines.cards[1].caption.text()
        assert words_in(page).count("no NVIDIA driver") == 1

    (tmp_path / "r.json").write_text("{")
    click(page, "Open report…")
    assert "r.json: it is not a JSON report" in window.notice.text
    other = made_up_report("<b>Other card")
    other["results"][-1]["strategy"] = "from-a-newer-release"
    write_report(tmp_path / "r.json", other)
    click(page, "Open report…")
    assert all(
        folder.startswith(str(window.store.session.cursor.folder.absolute())) for folder in folders
    )
    captions = [card.caption.text() for card in page.headlines.cards]
    assert captions[0].startswith("This machine: ")
    assert captions[1].startswith("r.json: <b>Other card")
    assert "different work" in page.footer.text()
    go_to(page, "All strategies")
    assert len(on_show(page, Bar)) == len(medians_ms) + 7
    page.picker.first.setFocus()
    QTest.keyClick(page.picker.first, Qt.Key.Key_Down)
    assert len(on_show(page, Bar)) == 7

    page.reports.show(page.reports.own)
    go_to(page, "Answer")
    card = on_show(page, AnswerCard)[0]
    click(card, "Watch as A/B")
    overlay = window.compare_controls.overlay
    wait_until(lambda: overlay.has_times)
    assert {label.text().split(",")[0].partition("-")[2] for label in overlay.labels} == {
        "batched",
        "per-tile",
    }
    assert not page.isVisible()
    press(window, "Ctrl+Shift+L")
    assert not window.canvas.status.value.is_continuous, "A/B would disturb a race"


def test_the_winner_is_remembered_for_this_card_alone(show, monkeypatch):
    window = show(PIXELS, remembers=True)
    page = race(window)
    winner = page.headlines.cards[0].winner
    click(page, "Use this")
    assert page.headlines.cards[0].use.text() == "✓ In use, and remembered"
    window.close()

    again = show(PIXELS, remembers=True)
    assert again.status_bar.strategy.text().startswith(f"{winner} on")
    assert again.chain_dock.isVisible(), "the lab had hidden it as the window closed"
    assert show(PIXELS, remembers=True, api=FakeDriver()).store.session.strategy == "auto"

    started_on = []

    def run(program, *_):
        program._window.show()
        settle(program._window)
        started_on.append(program._window.store.session.strategy)
        program._window.close()
        program._window.deleteLater()

    monkeypatch.setattr(WindowProgram, "run", run)
    monkeypatch.setattr("tileloupe.tiles.chart.chart_source", lambda: again.canvas.source)
    assert (main(["--lab"]), main(["--strategy", "auto"])) == (0, 0)
    assert started_on == [winner, "auto"]

    preferences.update(winners=preferences.load().winners | {"Other card": "cpu"})
    action_named(again, "Forget the winners").trigger()
    assert again.store.session.strategy == "auto"
    assert preferences.load().winners == {"Other card": "cpu"}


def test_a_winner_gives_way_to_a_chain_that_it_cannot_run(show, tmp_path):
    (tmp_path / "own.glsl").write_text("vec4 apply(vec4 v) { return v; }")
    window = show(PIXELS, kernels=[tmp_path / "own.glsl"])
    window.lab.winners.take("", "cpu")
    window.chain_dock.propose(parse_chain(["own"], window.store.session.catalog))
    wait_until(lambda: window.canvas.is_settled)
    assert window.store.session.strategy == "auto"


@pytest.mark.parametrize("kind", ["stand-in", pytest.param("real", marks=pytest.mark.gpu)])
def test_a_race_is_cancelled_by_its_button_and_by_closing_and_unregisters_everything(show, kind):
    recorder = Recorder(FakeDriver() if kind == "stand-in" else bindings)
    window = show(PIXELS, api=recorder)
    page = window.lab.page
    for stop in (lambda: click(page, "Cancel"), window.close):
        launches = recorder.calls.count("cuLaunchKernel")
        window.lab.race.trigger()
        wait_until(lambda n=launches: recorder.calls.count("cuLaunchKernel") > n + 12)
        assert page.headlines.progress.isVisible()
        stop()
        assert (page.race.runner.is_running, page.race.button.text()) == (False, "Race")
        assert not page.reports.own, "no tile count had finished"
    counts = recorder.take_counts()
    registered = counts["cuGraphicsGLRegisterImage"] + counts["cuGraphicsGLRegisterBuffer"]
    assert registered == counts["cuGraphicsUnregisterResource"] > 4
    assert not recorder.calls_without_gl


def test_the_menus_give_a_reason_once_and_no_bare_letter_starts_anything(show):
    window = show(PIXELS, api=Recorder(FakeDriver(), cuGLGetDevices=304))
    menu = window.lab.strategies.menu
    assert not menu.choices["cuda-batched"].isEnabled()
    assert "(304)" in menu.choices["cuda-batched"].toolTip()
    (note,) = (action.text() for action in menu.actions() if "cannot share" in action.text())
    assert note.startswith("4 CUDA strategies: ")
    actions = (a for part in (window.lab, window.lab.timeline) for a in part.findChildren(QAction))
    keys = [key.toString() for action in actions for key in action.shortcuts()]
    assert "Ctrl+R" in keys
    assert not [key for key in keys if len(key.removeprefix("Shift+")) == 1]


def test_the_window_goes_on_while_the_doctor_works(show, monkeypatch):
    window, may_answer = show(PIXELS, size=(300, 200)), threading.Event()
    monkeypatch.setattr(doctor, "nvrtc_version", lambda: may_answer.wait(20))
    QTest.keySequence(window.canvas, QKeySequence(window.lab.doctor.shortcut()))
    dialog = window.findChild(DoctorDialog)
    window.chain_dock.propose(parse_chain(["invert"]))
    np.testing.assert_array_equal(picture(window), 255 - PIXELS)
    assert dialog.progress.isVisible()
    may_answer.set()
    wait_until(dialog.progress.isHidden)
    assert window.canvas.pane.engine.devices.renderer.name in dialog.text.toPlainText()
    assert "auto  " in dialog.text.toPlainText()
    dialog.close()
    np.testing.assert_array_equal(picture(window), 255 - PIXELS)


def test_the_command_line_opens_a_report_and_prints_a_race(tmp_path, capsys):
    assert main(["--lab", str(tmp_path / "none.json")]) == 1
    assert "none.json" in capsys.readouterr().err
    np.save(tmp_path / "a.npy", PIXELS)
    flags = "--lab", "a.json", "-f", "invert", "--race", "--screenshot", "a.png"
    process = run_python("-m", "tileloupe", "a.npy", *flags, cwd=tmp_path)
    assert (process.returncode, process.stderr) == (0, "")
    assert process.stdout.startswith("a.npy, uint8: invert")

    colours = {colour[:3] for _, colour in Image.open(tmp_path / "a.png").getcolors(2**24)}
    assert (0xA0, 0x70, 0xDC) in colours, "a second report's bars are purple"


def test_reports_on_different_images_are_of_different_work(show, tmp_path):
    window = show(PIXELS)
    for name in ("ann.json", "bob.json"):
        window.open([write_report(tmp_path / name, made_up_report())])
    assert "different work" not in window.lab.page.footer.text()
    window.open([write_report(tmp_path / "eve.json", made_up_report() | {"image": "grey.tif"})])
    assert "different work" in window.lab.page.footer.text()


def test_beside_another_report_scales_and_ratios_say_whose_they_are(show, tmp_path):
    window = show(PIXELS)
    window.open([write_report(tmp_path / "ann.json", made_up_report())])
    page = window.lab.page
    assert "own scale" not in words_in(page)
    window.open([write_report(tmp_path / "bob.json", made_up_report())])
    assert "Each card has its own scale" in words_in(page)
    go_to(page, "All strategies")
    bars = on_show(page, Bar)
    assert [bar.accessibleName() for bar in bars[:4]] == [
        "gl-compute, 0.100 ms, ann.json's fastest",
        "gl-compute, 0.100 ms, bob.json's fastest",
        f"cuda-atlas, 0.400 ms, 4.0{TIMES} ann.json's fastest",
        f"cuda-atlas, 0.400 ms, 4.0{TIMES} bob.json's fastest",
    ]
    assert drawn_length(bars[8]) == pytest.approx(drawn_length(bars[11]) / 5, abs=2)
