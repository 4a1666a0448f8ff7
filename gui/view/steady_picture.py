"""Keeping the picture where it is on the screen when a dock or a bar takes room or gives it up."""

from operator import attrgetter

from PySide6.QtCore import QObject, QRect, Qt

from tileloupe.gui.session.camera import View
from tileloupe.gui.view.canvas import Canvas


class SteadyPicture(QObject):
    """The link that moves the view against the canvas, unless the window itself changes size."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._canvas, self._area, self._window_size = canvas, QRect(), canvas.window().size()
        self._is_seen = False
        """Whether the user has seen this image. Until then, it is fitted to its room."""
        self._held: View | None = None
        """The view that stands in for the fitted one, which is right for `_fitted_area`."""
        self._fitted_area = QRect()
        canvas.aboutToResize.connect(self._follow_area)
        canvas.store.watch(attrgetter("cursor.series_id"), self._await_picture)

    def _await_picture(self) -> None:
        self._is_seen = False
        self._canvas.frameSwapped.connect(self._note_frame, Qt.ConnectionType.UniqueConnection)

    def _note_frame(self) -> None:
        if self._canvas.status.value.is_drawn:
            self._is_seen = True
            self._canvas.frameSwapped.disconnect(self._note_frame)

    def _follow_area(self) -> None:
        canvas = self._canvas
        earlier, self._area = self._area, canvas.geometry()
        window_size, self._window_size = self._window_size, canvas.window().size()
        is_docks_doing = self._is_seen and window_size == self._window_size
        if earlier == self._area:
            return
        view = canvas.store.session.view
        if view == self._held and (self._area == self._fitted_area or not is_docks_doing):
            canvas.fit()
        elif is_docks_doing:
            moved = self._moved_from(earlier)
            if not view.centre:
                self._fitted_area = earlier
            self._held = moved if view == self._held or not view.centre else None
            canvas.show_view(moved)

    def _moved_from(self, earlier: QRect) -> View:
        canvas, area = self._canvas, self._area
        shown, ratio = canvas.camera.viewport, canvas.devicePixelRatioF()
        panes = max(round(earlier.width() * ratio / shown.width), 1)  # Two lie side by side.
        width, height = canvas.device_size
        across = (area.left() - earlier.left()) * ratio + width // panes / 2
        down = (area.top() - earlier.top()) * ratio + height / 2
        return View(shown.zoom, shown.image_point(across, down))
