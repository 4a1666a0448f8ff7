"""The Metadata panel: what `tileloupe info` says of the series on show."""

from html import escape
from operator import attrgetter

from PySide6.QtWidgets import QApplication, QPushButton, QTextBrowser, QVBoxLayout

from tileloupe.gui.dock import Dock, Panel
from tileloupe.gui.session.cursor import ImageCursor
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.theme import muted_text
from tileloupe.tiles.description import as_text, facts_of, lines_of, printable


class MetadataDock(Dock):
    """The facts of the image as its file states them, before any filter."""

    def __init__(self, store: SessionStore) -> None:
        super().__init__("Metadata")
        self._store, self._is_blank = store, False
        self.text = QTextBrowser()
        self.text.setAccessibleName("Metadata")
        self.copy = QPushButton("Copy all")
        self.copy.setToolTip("Copy the metadata as text")
        self.copy.setAccessibleName("Copy all the metadata")
        self.copy.clicked.connect(self._copy)
        content = Panel(270, 280)
        column = QVBoxLayout(content)
        column.setContentsMargins(6, 4, 2, 4)
        column.addWidget(self.text)
        column.addWidget(self.copy)
        self.setWidget(content)
        self.visibilityChanged.connect(self._show)
        self.recoloured.connect(self._show)
        store.watch(attrgetter("cursor.series_id"), self._show)

    def set_blank(self, is_blank: bool) -> None:
        """While the session's image is not on show."""
        self._is_blank = is_blank
        self.copy.setDisabled(is_blank)
        self._show()

    def _show(self) -> None:
        if not self.isVisible():
            return
        if self._is_blank:
            self.text.setHtml("No image is open.")
            return
        title, lines = _description_of(self._store.session.cursor)
        muted = muted_text(QApplication.palette()).name()
        rows = "".join(
            f'<tr><td style="color: {muted}; white-space: pre">{label} </td>'
            f"<td>{escape(printable(text))}</td></tr>"
            for label, text in lines.items()
        )
        self.text.setHtml(f'<b>{escape(title)}</b><table cellpadding="2">{rows}</table>')

    def _copy(self) -> None:
        title, lines = _description_of(self._store.session.cursor)
        QApplication.clipboard().setText("\n".join([title, *as_text(lines), ""]))


def _description_of(cursor: ImageCursor) -> tuple[str, dict[str, str]]:
    """A title, and the facts by their labels."""
    if not (image := cursor.opened):
        source, layout = cursor.source, cursor.source.stored_format
        return source.name, {
            "size": f"{source.width}x{source.height}",
            "channels": f"{layout.channels}{' (the last is alpha)' if layout.has_alpha else ''}",
            "type": f"{layout.dtype.name}, white {layout.white:.10g}",
        }
    contents, facts = image.contents, facts_of(image.series(cursor.series))
    lines = lines_of(facts)
    if (count := len(contents.series)) > 1:
        lines = {"series": f"{cursor.series} {facts['name']}".rstrip() + f" (of {count})", **lines}
    if contents.labels:
        lines["labels"] = ", ".join(path.name for path in contents.labels)
    return printable(f"{image.path.name}: {contents.kind}"), lines
