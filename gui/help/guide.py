"""The manual in a window. Its pages are installed with the package, so it needs no network."""

import re
from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, QUrl
from PySide6.QtGui import (
    QDesktopServices,
    QFontDatabase,
    QImageReader,
    QKeyEvent,
    QKeySequence,
    QResizeEvent,
    QTextBlock,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextFrameFormat,
    QTextTable,
)
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from tileloupe.gui.layout import fit_to_screen
from tileloupe.gui.text import plain_label

# Beside `gui`, in a checkout and in an install alike.
DOCS = Path(__file__).parents[2] / "docs"
_FIRST_PAGES = "guide.md", "window.md", "usage.md"
_MARGIN = 20


class _Pages(QTextBrowser):
    """Qt's Markdown, with what that lacks: links to headings, room, and pictures that fit."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("The page")
        self.setOpenLinks(False)
        self.anchorClicked.connect(self._follow)
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 1.15)
        self.setFont(font)

    def doSetSource(
        self,
        name: QUrl | str,
        kind: QTextDocument.ResourceType = QTextDocument.ResourceType.UnknownResource,
    ) -> None:
        super().doSetSource(name, kind)
        self._dress()
        if heading := QUrl(name).fragment():
            self.scrollToAnchor(heading)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_pictures()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            self._dress()

    def _follow(self, link: QUrl) -> None:
        target = self.source().resolved(link)
        if not target.isLocalFile():
            QDesktopServices.openUrl(target)
        elif (path := Path(target.toLocalFile())).suffix == ".md" and path.is_file():
            self.setSource(target)

    def _dress(self) -> None:
        document = self.document()
        document.setDocumentMargin(_MARGIN)
        editing = QTextCursor(document)
        editing.beginEditBlock()
        for block in self._blocks():
            self._dress_block(block)
        fixed = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).families()
        for cursor, style in self._spans():
            if style.anchorHref():
                style.setForeground(self.palette().link())
            if style.fontFixedPitch() or style.fontFamilies() == fixed:
                style.setFontPointSize(self.font().pointSizeF() * 0.95)
            cursor.setCharFormat(style)
        for table in document.rootFrame().childFrames():
            if isinstance(table, QTextTable):
                grid = table.format()
                grid.setCellPadding(5)
                grid.setBorderCollapse(True)
                grid.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
                grid.setBorderBrush(self.palette().placeholderText())
                table.setFormat(grid)
        editing.endEditBlock()
        self._fit_pictures()

    def _dress_block(self, block: QTextBlock) -> None:
        cursor, style = QTextCursor(block), block.blockFormat()
        if style.headingLevel():
            style.setTopMargin(22 if block.blockNumber() else 0)
            style.setBottomMargin(8)
            anchor = QTextCharFormat()
            anchor.setAnchor(True)
            # As GitHub names them.
            anchor.setAnchorNames([re.sub(r"[^\w -]", "", block.text().lower()).replace(" ", "-")])
            cursor.movePosition(cursor.MoveOperation.NextCharacter, cursor.MoveMode.KeepAnchor)
            cursor.mergeCharFormat(anchor)
        elif style.hasProperty(QTextFormat.Property.BlockCodeFence):
            style.setBackground(self.palette().window())
            style.setNonBreakableLines(False)
        cursor.setBlockFormat(style)

    def _fit_pictures(self) -> None:
        room = max(self.viewport().width() - 2 * _MARGIN - 4, 1)
        for cursor, style in self._spans():
            if style.isImageFormat():
                picture = style.toImageFormat()
                reader = QImageReader(str(DOCS / picture.name()))
                size = reader.size()
                if size.isValid() and picture.width() != (width := min(size.width(), room)):
                    # Qt's own scaling drops pixels, and leaves a screenshot's words unreadable.
                    smooth = reader.read().scaledToWidth(
                        round(width * self.devicePixelRatioF()),
                        Qt.TransformationMode.SmoothTransformation,
                    )
                    kind = QTextDocument.ResourceType.ImageResource
                    place = self.document().baseUrl().resolved(QUrl(picture.name()))
                    self.document().addResource(kind, place, smooth)
                    picture.setWidth(width)
                    picture.setHeight(size.height() * width / size.width())
                    cursor.setCharFormat(picture)

    def _blocks(self) -> Iterator[QTextBlock]:
        document = self.document()
        return map(document.findBlockByNumber, range(document.blockCount()))

    def _spans(self) -> list[tuple[QTextCursor, QTextCharFormat]]:
        """Each stretch of text with one style, selected."""
        spans = []
        for block in self._blocks():
            for each in block.textFormats():
                cursor = QTextCursor(block)
                cursor.setPosition(start := block.position() + each.start)
                cursor.setPosition(start + each.length, cursor.MoveMode.KeepAnchor)
                spans.append((cursor, QTextCharFormat(each.format)))
        return spans


class GuideDialog(QDialog):
    """The manual, open at the operator's guide, with a choice of its pages and a search."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Guide")
        self.text = _Pages()
        self.back = QPushButton("&Back", autoDefault=False)
        self.back.setEnabled(False)
        self.back.setShortcut(QKeySequence.StandardKey.Back)
        self.back.clicked.connect(self.text.backward)
        self.text.backwardAvailable.connect(self.back.setEnabled)
        self.pages = QComboBox()
        self.pages.setAccessibleName("Page of the manual")
        for path in sorted(DOCS.glob("*.md"), key=lambda p: (p.name not in _FIRST_PAGES, p.name)):
            title = path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")
            self.pages.addItem(title, path.name)
        self.pages.activated.connect(self._show_chosen)
        self.text.sourceChanged.connect(self._on_page_changed)
        self.search = QLineEdit(placeholderText="Find on this page")
        self.search.setAccessibleName("Find on this page")
        self.search.returnPressed.connect(self._find_next)
        self.no_match = plain_label()
        self.search.textChanged.connect(self.no_match.clear)
        self.addAction("Find", QKeySequence.StandardKey.Find, self._focus_search)
        buttons = QDialogButtonBox()
        buttons.addButton(QDialogButtonBox.StandardButton.Close).setAutoDefault(False)
        buttons.rejected.connect(self.reject)
        bar, column = QHBoxLayout(), QVBoxLayout(self)
        for widget in (self.back, self.pages, self.search, self.no_match):
            bar.addWidget(widget)
        column.addLayout(bar)
        column.addWidget(self.text)
        column.addWidget(buttons)
        fit_to_screen(self, 900, 820)
        self.text.setFocus()
        if self.pages.count():
            self._show_chosen()
        else:
            self.text.setPlainText(f"The manual is missing from {DOCS}. Install tileloupe again.")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter finds the next match, and does not press Close."""
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)

    def _show_chosen(self) -> None:
        self.text.setSource(QUrl.fromLocalFile(DOCS / self.pages.currentData()))

    def _on_page_changed(self, page: QUrl) -> None:
        self.pages.setCurrentIndex(self.pages.findData(page.fileName()))

    def _focus_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _find_next(self) -> None:
        """It goes on from the top."""
        document, words = self.text.document(), self.search.text()
        if (found := document.find(words, self.text.textCursor())).isNull():
            found = document.find(words)
        if found.isNull():
            self.no_match.setText("No match" if words else "")
        else:
            self.text.setTextCursor(found)
