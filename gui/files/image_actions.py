"""Tying the open image to the canvas, the bars and the exports."""

from time import monotonic
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, QTimer

from tileloupe.gui.files.export_dialog import ExportDialog
from tileloupe.gui.files.exporter import Exporter
from tileloupe.kernels.image_info import ImageInfo
from tileloupe.tiles.errors import cause_of
from tileloupe.tiles.source import bounds_of

if TYPE_CHECKING:
    from tileloupe.gui.window import MainWindow

_POLL_MS = 100
_LIVE_FIT_S = 0.5


class ImageActions(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window, self._showing = window, window.showing
        self.exporter = Exporter(self)
        self.dialog: ExportDialog | None = None
        self._reported_damage, self._next_fit = False, 0.0
        self._build_poll = QTimer(self, interval=_POLL_MS)
        self._build_poll.timeout.connect(self._show_build)
        self._showing.series_changed.connect(self.show_series)
        self._showing.frame_changed.connect(self._show_frame)
        self._showing.live_frame_arrived.connect(self._show_live_frame)
        window.image_bar.display_chosen.connect(window.canvas.show_display)
        window.image_bar.refused.connect(window.notice.report)
        self.exporter.advanced.connect(window.status.export.show_progress)
        self.exporter.ended.connect(window.notice.report)
        self.exporter.ended.connect(window.status.export.hide)
        window.status.export.cancelled.connect(self.exporter.cancel)

    def show_series(self, keeps_view: bool = False) -> None:
        window, source, before = self._window, self._showing.source, self._window.canvas.source
        shown, notes = window.canvas.contrast.display, self._showing.stack.metadata
        means_the_same = (shown.is_rgb, shown.is_linear) == (notes.is_rgb, notes.is_linear)
        keeps_display = keeps_view and means_the_same and source.format == before.format
        window.clear_notice()
        self._show_frame(keeps_view and bounds_of(source) == bounds_of(before))
        window.image_bar.rebuild(keeps_display)
        if keeps_display and not source.is_live:
            window.canvas.contrast.hold_for(source)
        window.chain_dock.set_image(ImageInfo(source.format, source.width, source.height))
        # Qt takes [*] in a title for its modified mark, and two of them for the text itself.
        window.setWindowTitle(f"{source.name.replace('[*]', '[*][*]')} - tileloupe")

    def _show_frame(self, keeps_view: bool = True) -> None:
        self._window.canvas.show_source(self._showing.source, keeps_view)
        self._window.status.probe.point_at(self._showing.source, None)
        if self._reported_damage:
            self._window.clear_notice()
        self._reported_damage = False
        self._build_poll.start()

    def _show_live_frame(self) -> None:
        canvas, now = self._window.canvas, monotonic()
        canvas.show_source(self._showing.source, keeps_view=True)
        # Fitting the contrast reads results back, which would cost more than the frame.
        if now < self._next_fit:
            canvas.contrast.hold_for(canvas.source)
        else:
            self._next_fit = now + _LIVE_FIT_S

    def _show_build(self) -> None:
        build, window = self._showing.build, self._window
        if build and not build.finished.done():
            window.status.pyramid.show_progress("Building the pyramid", build.share_done)
            return
        self._build_poll.stop()
        window.status.pyramid.hide()
        if build and (error := build.finished.exception()):
            window.notice.report(f"The pyramid could not be built: {cause_of(error)}")
        elif build and build.remark:
            window.notice.report(f"The pyramid is not kept for next time: {build.remark}")

    def after_painting(self) -> None:
        window, pane = self._window, self._window.canvas.pane
        window.image_bar.show_display(window.canvas.contrast.display)
        if self._reported_damage or not pane or pane.shows_other_pixels:
            return
        for layer in pane.visible:
            if damage := pane.source.damage_at(layer.job.level):
                self._reported_damage = True
                window.notice.report(f"{damage[0].reason}. Red stripes mark what is lost.")
                return

    def ask_to_export(self, as_shown: bool = False) -> None:
        window, canvas = self._window, self._window.canvas
        if self.exporter.is_busy:
            window.notice.report("an export is under way; wait for it or cancel it")
            return
        display = canvas.contrast.display if as_shown else None
        in_view, chain = canvas.camera.viewport.image_region, canvas.settings.chain
        image = self._showing.file or self._showing.stack
        dialog = self.dialog = ExportDialog(window, self._showing, in_view, display)
        dialog.accepted.connect(
            lambda: self.exporter.start(image, chain, dialog.output, dialog.options)
        )
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.open()

    def stop(self) -> None:
        self._build_poll.stop()
        self._showing.stop()
        self.exporter.cancel()
