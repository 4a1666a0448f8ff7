"""Keeping the picture where it is on the screen when a dock or a bar takes room or gives it up."""

from operator import attrgetter

from PySide6.QtCore import QObject, QRect, QTimer

from tileloupe.gui.session.camera import View
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.gl_view import AFTER_PAINTING


class SteadyPicture(QObject):
    """The link that moves the view against the canvas, unless the window itself changes size."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._canvas, self._area, self._window_size = canvas, QRect(), canvas.window().size()
        self._seen_id: object = None
        """The image that the user has seen. A new one takes whatever room it gets."""
        self._held: View | None = None
        """The view that stands in for the fitted one, which is right for `_fitted_area`."""
        self._fitted_area = QRect()
        self._awaits_frame = False
        self._seen = QTimer(self, singleShot=True)
        self._seen.timeout.connect(self._note_seen)
        canvas.aboutToResize.connect(self._follow_area)
        canvas.store.watch(attrgetter("cursor.series_id"), self.start_anew)

    def start_anew(self) -> None:
        """For a picture that is new, or was covered. Nobody is looking at a place in it yet."""
        self._seen_id = None
        self._seen.stop()
        if not self._awaits_frame:
            self._awaits_frame = True
            # Queued behind the frame's status, since no other frame may follow.
            self._canvas.painted.connect(self._note_frame, AFTER_PAINTING)

    def _note_frame(self) -> None:
        if self._awaits_frame and self._canvas.status.value.is_drawn:
            self._awaits_frame = False
            self._canvas.painted.disconnect(self._note_frame)
            self._seen.start(0)  # After the layout of the docks that came with the image.

    def _note_seen(self) -> None:
        self._seen_id = self._canvas.store.session.cursor.series_id

    def _follow_area(self) -> None:
        canvas = self._canvas
        earlier, self._area = self._area, canvas.geometry()
        window_size, self._window_size = self._window_size, canvas.window().size()
        is_seen = self._seen_id == canvas.store.session.cursor.series_id
        is_docks_doing = is_seen and window_size == self._window_size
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
