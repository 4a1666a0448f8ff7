"""The Files panel: the images that paging goes through, with their thumbnails."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import (
    QAbstractListModel,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QSize,
    Qt,
    QTimer,
)
from PySide6.QtGui import QPainter, QPalette, QResizeEvent
from PySide6.QtWidgets import (
    QListView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolButton,
    QVBoxLayout,
)

from tileloupe.gui.dock import Dock, Panel
from tileloupe.gui.files.browser import ImageBrowser
from tileloupe.gui.files.listing import Listing
from tileloupe.gui.files.thumbnails import SIZE, Thumbnails
from tileloupe.gui.text import plain_label, plain_tooltip
from tileloupe.gui.theme import muted_text
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.limits import Limits

_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_GAP = 5
_NO_FILES = "Open a file or a folder, and its images are listed here."


class _Files(QAbstractListModel):
    def __init__(self, thumbnails: Thumbnails, parent: QObject) -> None:
        super().__init__(parent)
        self.listing, self.thumbnails = Listing(), thumbnails

    def show(self, listing: Listing) -> None:
        self.beginResetModel()
        self.listing = listing
        self.endResetModel()

    def rowCount(self, parent: _Index | None = None) -> int:
        return 0 if parent is not None and parent.isValid() else len(self.listing.files)

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> Any:
        path = self.listing.files[index.row()]
        if role in (_Role.DisplayRole, _Role.AccessibleTextRole):
            return path.name
        if role == _Role.ToolTipRole:
            preview = self.thumbnails.of(path)
            return plain_tooltip((preview and preview.failure) or str(path))
        return None


class _Row(QStyledItemDelegate):
    """Draws a thumbnail, and beside it the file's name and size."""

    def __init__(self, files: _Files, painted: QTimer) -> None:
        super().__init__(files)
        self._files, self._painted = files, painted

    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        height = max(SIZE.height(), 3 * option.fontMetrics.height())
        return QSize(SIZE.width(), height + 2 * _GAP)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        path, palette = self._files.listing.files[index.row()], option.palette
        if not (preview := self._files.thumbnails.of(path)):
            self._painted.start()
        style = option.widget.style()
        style.drawControl(QStyle.ControlElement.CE_ItemViewItem, option, painter, option.widget)
        inner = option.rect.adjusted(_GAP, _GAP, -_GAP, -_GAP)
        place = QRect(inner.topLeft(), QSize(SIZE.width(), inner.height()))
        painter.save()
        if preview and preview.image:
            fitted = preview.image.size().scaled(SIZE, Qt.AspectRatioMode.KeepAspectRatio)
            target = QRect(QPoint(), fitted)
            target.moveCenter(place.center())
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(target, preview.image)
        else:
            painter.fillRect(place, palette.window())
        is_selected = QStyle.StateFlag.State_Selected in option.state
        ink = palette.color(
            QPalette.ColorRole.HighlightedText if is_selected else QPalette.ColorRole.Text
        )
        words, metrics = inner.adjusted(SIZE.width() + 2 * _GAP, 0, 0, 0), option.fontMetrics
        lines = [path.name, *(preview.caption.split(", ") if preview else [""])]
        words.setTop(words.center().y() - len(lines) * metrics.height() // 2)
        for number, line in enumerate(lines):
            painter.setPen(muted_text(palette) if number and not is_selected else ink)
            line = metrics.elidedText(line, Qt.TextElideMode.ElideMiddle, words.width())
            painter.drawText(words, Qt.TextFlag.TextSingleLine, line)
            words.setTop(words.top() + metrics.height())
        painter.restore()


class _FileView(QListView):
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.scrollTo(self.currentIndex())


class FileListDock(Dock):
    """The list of the files that paging goes through. Choosing one shows it."""

    def __init__(self, browser: ImageBrowser, limits: Limits) -> None:
        super().__init__("Files")
        self._browser, self._is_following = browser, False
        self.thumbnails = Thumbnails(self._files_in_sight, limits, self)
        self._files = _Files(self.thumbnails, self)
        painted = QTimer(self, singleShot=True)
        painted.timeout.connect(self.thumbnails.make_wanted)
        self.heading = plain_label()
        self.heading.setWordWrap(True)
        self.heading.setMinimumWidth(1)
        self.list = view = _FileView()
        view.setUniformItemSizes(True)
        view.setAccessibleName("Files")
        view.setModel(self._files)
        view.setItemDelegate(_Row(self._files, painted))
        view.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        view.selectionModel().currentChanged.connect(self._on_chosen)
        content = Panel(270, 300)
        column = QVBoxLayout(content)
        column.setContentsMargins(6, 4, 2, 4)
        column.addWidget(self.heading)
        column.addWidget(view)
        self.setWidget(content)

        self.place_button = QToolButton(self)
        """It says "3 of 12" in the toolbar, and shows or hides this panel."""
        self.place_button.setCheckable(True)
        self.place_button.setAccessibleName("The list of files")
        self.place_button.clicked.connect(self.toggleViewAction().trigger)
        self.toggleViewAction().toggled.connect(self.place_button.setChecked)
        self.thumbnails.made.connect(view.viewport().update)
        self.visibilityChanged.connect(self._show_place)
        browser.moved.connect(self._show_place)
        browser.opener.opened.connect(self._check_thumbnail)
        self._show_place()

    def _show_place(self) -> None:
        listing, row = self._browser.listing, self._browser.row
        place = "" if row is None else f"{row + 1} of {len(listing.files)}"
        if stacked := self._browser.stacked:
            place = f"Stack of {stacked} files"
        self.place_button.setText(place or "Files")
        self.place_button.setAccessibleDescription(place)
        self.place_button.setToolTip(self.toggleViewAction().toolTip())
        if not self.isVisible():  # The list lays out all its rows, which may be thousands.
            return
        where = f"in {listing.folder.absolute().name or '/'}" if listing.folder else "opened files"
        if stacked and not listing.folder:
            where = "that were opened together"
        self.heading.setText(f"{place} {where}" if place else _NO_FILES)
        self._is_following = True
        if listing is not self._files.listing:
            self._replace_rows(listing)
        self.list.setCurrentIndex(self._files.index(-1 if row is None else row))
        self._is_following = False

    def _replace_rows(self, listing: Listing) -> None:
        """A file that arrives in the folder does not scroll the list."""
        bar, earlier = self.list.verticalScrollBar(), self._files.listing
        scrolled, current = bar.value(), self.list.currentIndex().data()
        self.thumbnails.forget_failures()
        self._files.show(listing)
        self.list.doItemsLayout()
        if (row := self._browser.row) is not None:
            self.list.setCurrentIndex(self._files.index(row))
            if (listing.folder, listing.files[row].name) == (earlier.folder, current):
                bar.setValue(scrolled)

    def _on_chosen(self, index: QModelIndex) -> None:
        if index.isValid() and not self._is_following:
            self._browser.go_to(self._files.listing.files[index.row()])

    def _check_thumbnail(self, file: ImageFile) -> None:
        self.thumbnails.forget_if_older(file.path, file.identity[0][2])
        self.list.viewport().update()

    def _files_in_sight(self) -> tuple[Path, ...]:
        if not self.list.isVisible():
            return ()
        area, files = self.list.viewport().rect(), self._files.listing.files
        first, last = (self.list.indexAt(at).row() for at in (area.topLeft(), area.bottomLeft()))
        return files[max(first, 0) : last + 1 if last >= 0 else None]
