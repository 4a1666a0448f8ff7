"""Tying the open image to the window's bars, docks and exports."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, QTimer

from tileloupe.gui.files.export_dialog import ExportDialog
from tileloupe.gui.files.exporter import Exporter
from tileloupe.gui.files.folder_dialog import FolderDialog, show_remarks
from tileloupe.gui.files.folder_run import FolderRun
from tileloupe.kernels.image_info import ImageInfo
from tileloupe.tiles.errors import cause_of

if TYPE_CHECKING:
    from tileloupe.gui.window import MainWindow

_POLL_MS = 100


class ImageActions(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window, self._showing = window, window.showing
        self.exporter = Exporter(self)
        self.dialog: ExportDialog | FolderDialog | None = None
        self._reported_damage, self._dtype = False, self._showing.source.stored_format.dtype
        self._build_poll = QTimer(self, interval=_POLL_MS)
        self._build_poll.timeout.connect(self._show_build)
        self._showing.series_changed.connect(self.show_series)
        self._showing.frame_changed.connect(self._show_frame)
        self.exporter.advanced.connect(window.status.export.show_progress)
        self.exporter.ended.connect(window.notice.report)
        self.exporter.ended.connect(window.status.export.hide)
        self.exporter.batch_ended.connect(self._offer_remarks)
        window.status.export.cancelled.connect(self.exporter.cancel)

    def show_series(self) -> None:
        window, source = self._window, self._showing.source
        self._show_frame()
        window.display_dock.set_channels(
            self._showing.channel_names[: source.format.colour_channels]
        )
        window.image_bar.rebuild()
        window.display.announce()
        window.calibration.follow_file(
            self._showing.beside("").parent, self._showing.stack.metadata.pixel_size
        )
        if (dtype := source.stored_format.dtype) != self._dtype:
            window.likeness.white.clear()
        self._dtype = dtype
        if not self._showing.file:
            window.opener.watch(None)
        window.chain_dock.set_image(ImageInfo(source.format, source.width, source.height))
        window.show_title()

    def _show_frame(self) -> None:
        if self._reported_damage:
            self._window.clear_notice()
        self._reported_damage = False
        self._build_poll.start()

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
        if self._reported_damage or not pane or pane.shows_other_pixels:
            return
        for layer in pane.visible:
            if damage := pane.source.damage_at(layer.job.level):
                self._reported_damage = True
                window.notice.report(f"{damage[0].reason}. Red stripes mark what is lost.")
                return

    def ask_to_export(self, as_shown: bool = False) -> None:
        window, canvas = self._window, self._window.canvas
        if not self._is_free():
            return
        display = canvas.contrast.display if as_shown else None
        in_view, chain = canvas.camera.viewport.image_region, canvas.settings.chain
        image = self._showing.file or self._showing.stack
        dialog = ExportDialog(window, self._showing, in_view, display)
        dialog.accepted.connect(
            lambda: self.exporter.start(image, chain, dialog.output, dialog.options)
        )
        self._open(dialog)

    def ask_to_apply(self) -> None:
        if self._is_free():
            window = self._window
            folder, chain = self._showing.beside("").parent, window.canvas.settings.chain
            dialog = FolderDialog(window, folder, chain, window.limits)
            dialog.accepted.connect(lambda: self.exporter.start_batch(dialog.batch))
            self._open(dialog)

    def _is_free(self) -> bool:
        if self.exporter.is_busy:
            self._window.notice.report("an export is under way; wait for it or cancel it")
        return not self.exporter.is_busy

    def _open(self, dialog: ExportDialog | FolderDialog) -> None:
        self.dialog = dialog
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.open()

    def _offer_remarks(self, batch: FolderRun) -> None:
        if batch.remarks:
            self._window.notice.offer("Details…", lambda: show_remarks(self._window, batch))

    def stop(self) -> None:
        self._build_poll.stop()
        self._showing.stop()
        self.exporter.cancel()
