"""A canvas that is never on the screen, on which a figure is drawn a piece at a time."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtGui import QResizeEvent
from PySide6.QtOpenGL import QOpenGLFramebufferObject

from tileloupe.gui.pipeline.pane import Phase
from tileloupe.gui.pipeline.panes import Panes
from tileloupe.gui.session.comparison import Arrangement, Layout
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.figure import Figure
from tileloupe.gui.view.sources import BorrowedSources
from tileloupe.gui.view.still import Still
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.api import GL
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import Pixels


class FigureCanvas(Canvas):
    """A hidden canvas with a store of its own, which shows a still as a figure.

    It first looks at each piece in turn, and paints that into a framebuffer. It then looks at the
    whole figure and paints nothing, so that its overlays take their places. To them, its device
    pixels are the figure's pixels.
    """

    def __init__(self, lender: Canvas, still: Still, figure: Figure, gpu_bytes: int | None) -> None:
        """`lender` is the canvas that the still is of."""
        self._still, self._figure, self._whole = still, figure, still.session_for(figure)
        self._is_on_piece = True
        self._framebuffer: QOpenGLFramebufferObject | None = None
        self._drawn: Pixels | None = None
        # Wipe and flicker also get both sides of a piece, and take from each what they need.
        self._sides = 2 if still.second and still.layout is not Layout.DIFFERENCE else 1
        sources = partial(BorrowedSources, lender.sources, still.second)
        super().__init__(SessionStore(self._whole), lender.driver, gpu_bytes, sources)
        self.setParent(lender.window())
        self.hide()
        self.setMinimumSize(1, 1)
        self.show_difference_with(still.gain, still.scales_alpha)
        self.show_count(still.count)

    def begin(self) -> None:
        """Start GL. A failure is reported by `could_not_start`."""
        self.resize(1, 1)
        self.grabFramebuffer()  # The one way to have Qt make the context of a hidden widget.
        if not self.isValid():
            self.could_not_start.emit("there is no OpenGL context for it")
        ratio = self.devicePixelRatioF()
        self.resize(round(self._figure.width / ratio), math.ceil(self._figure.height / ratio))

    def look_at(self, piece: Rect) -> None:
        arranged = Arrangement(Layout.SIDE_BY_SIDE) if self._sides == 2 else self._whole.arrangement
        self._drawn = None
        self.store.set(replace(self._whole, view=self._figure.view_of(piece), arrangement=arranged))
        self.refresh()

    def copy_piece(self, piece: Rect, pixels: Pixels) -> None:
        """Put the settled piece in its place or places among the figure's pixels."""
        assert self.panes
        assert self._drawn is not None
        picture, arranged = self._figure.picture, self._whole.arrangement
        drawn_at = {area.is_second: area.shift for area in self.status.value.areas}
        for area in self.panes.areas(picture.width, arranged, self._still.is_flicked):
            placed = piece.moved(area.shift, 0)
            part = placed.clipped(Rect.from_edges(area.left, 0, area.right, picture.height))
            if part.area:
                side = self._drawn[:, drawn_at[area.is_second] :]
                pixels[part.slices_in(picture)] = side[part.slices_in(placed)]

    def look_at_whole(self) -> None:
        self._is_on_piece, self._is_flicked = False, self._still.is_flicked
        self._screen = self._figure.picture_width, self._figure.height
        self.store.set(self._whole)
        self.refresh()

    @property
    def is_settled(self) -> bool:
        return not self._is_on_piece or (super().is_settled and self._drawn is not None)

    @property
    def has_lost_comparison(self) -> bool:
        return self._is_reference_refused

    @property
    def device_size(self) -> tuple[int, int]:
        width, height = self._figure.piece_size
        return width * self._sides, height

    def devicePixelRatioF(self) -> float:
        return self._figure.pixels_a_point(self._still.screen_ratio)

    def defaultFramebufferObject(self, _target: object = None) -> int:
        assert self._framebuffer
        return self._framebuffer.handle()

    def start(self) -> None:
        depth = QOpenGLFramebufferObject.Attachment.CombinedDepthStencil
        self._framebuffer = QOpenGLFramebufferObject(*self.device_size, depth)
        if not self._framebuffer.isValid():
            raise GpuError("the GPU has no room to draw it")
        super().start()

    def stop(self) -> None:
        super().stop()
        self._framebuffer = None

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Qt would make a framebuffer of the new size, which is never used."""

    def update(self) -> None:  # type: ignore[override]
        """Qt paints no hidden widget."""
        self.paint_soon()

    def _paint_by_itself(self) -> None:
        self._is_due = False
        if self.panes and self._is_on_piece:
            self.makeCurrent()
            super().paintGL()

    def paintGL(self) -> None:
        """Qt's own paint, when it makes the context, comes before there is a piece to look at."""

    def _draw(self, panes: Panes) -> None:
        """Nobody sees an unfinished piece, and drawing it would only delay the window."""
        if all(pane.phase is Phase.SETTLED for pane in panes):
            super()._draw(panes)
            width, height = self.device_size
            GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, self.defaultFramebufferObject())
            rgba = GL.glReadPixels(0, 0, width, height, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)
            self._drawn = np.frombuffer(rgba, np.uint8).reshape(height, width, 4)[::-1, :, :3]

    def _flick(self) -> None:
        """A figure stays at the side that was on show."""
