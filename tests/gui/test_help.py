import re

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QAction, QTextDocument
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import tileloupe
from tests.gui.driving import action_named, press, wait_until
from tests.gui.test_background_work import qt_objects_left_to_the_collector
from tests.support import ROOT, noise


def line_at_top(text):
    return text.cursorForPosition(text.viewport().rect().topLeft()).block().text()


def test_the_guide_shows_its_pictures_follows_links_and_finds_words(show):
    window = show(noise(9, 9))
    press(window, "Shift+F1")
    guide = window.help.dialogs["guide"]
    text = guide.text
    assert text.toPlainText().startswith("An operator's guide")
    for name in re.findall(r"!\[.*?\]\((.*?)\)", (ROOT / "docs/guide.md").read_text("utf-8")):
        assert text.document().resource(QTextDocument.ResourceType.ImageResource, QUrl(name))
    assert text.horizontalScrollBar().maximum() == 0

    assert text.find("glossary")
    middle = text.textCursor()
    middle.setPosition(middle.position() - 4)
    QTest.mouseClick(
        text.viewport(), Qt.MouseButton.LeftButton, pos=text.cursorRect(middle).center()
    )
    assert (guide.pages.currentText(), line_at_top(text)) == ("Architecture", "Glossary")
    guide.back.click()
    assert guide.pages.currentText() == "An operator's guide"

    for words, found, remark in (("EOSIN", "eosin", ""), ("zzz", "eosin", "No match")):
        guide.search.setText(words)
        QTest.keyClick(guide.search, Qt.Key.Key_Return)
        assert (text.textCursor().selectedText(), guide.no_match.text()) == (found, remark)
    assert guide.isVisible()


def test_the_shortcuts_list_every_key_and_about_gives_the_version(show):
    window = show(noise(9, 9))
    with qt_objects_left_to_the_collector() as found:
        press(window, "?")
        dialog = window.help.dialogs["shortcuts"]
        listed = set(re.split(r"\n| or ", dialog.text.toPlainText()))
        keys = {key.toString() for a in window.findChildren(QAction) for key in a.shortcuts()}
        assert {"Ctrl+W", "Ctrl+Z", "F"} <= keys <= listed
        QTest.keyClicks(dialog.search, "ctrl+w")
        row = ["Ctrl+W", "Close image", "Go back to the start screen. Unsaved work is kept."]
        assert dialog.text.toPlainText().strip().splitlines() == ["File", *row]
        QTest.keyClicks(dialog.search, "zz")
        assert dialog.text.toPlainText() == "No shortcut matches."
        action_named(window, "About tileloupe").trigger()
        window.help.guide.trigger()
        assert f"tileloupe {tileloupe.__version__}" in window.help.dialogs["about"].text()
        for dialog in list(window.help.dialogs.values()):
            QTest.keyClick(dialog, Qt.Key.Key_Escape)
        del dialog
        wait_until(lambda: not window.help.dialogs, 10)
    assert found == []
    assert QApplication.windowIcon().pixmap(32).toImage().pixelColor(16, 16).alpha() == 255
