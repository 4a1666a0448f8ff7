"""The status bar: the pixel under the cursor, work under way, the image, and the strategy."""

from collections.abc import Callable
from operator import attrgetter

import numpy as np
from PySide6.QtCore import QCoreApplication, QEvent
from PySide6.QtWidgets import QStatusBar

from tileloupe.gui.activity import Activity
from tileloupe.gui.measure.probe import Probe
from tileloupe.gui.pipeline.status import Status
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.session.watched import Watched
from tileloupe.gui.text import plain_label, plain_tooltip

_shown_part = attrgetter("image", "viewport.zoom", "preview", "strategy")


class StatusBar(QStatusBar):
    """The status bar: the pixel under the cursor, work under way, the image and the strategy."""

    def __init__(self, store: SessionStore, status: Watched[Status]) -> None:
        super().__init__()
        self._status = status
        self.probe, self.image, self.strategy = Probe(store, status), plain_label(), plain_label()
        self.pyramid, self.export = Activity(can_cancel=False), Activity(can_cancel=True)
        self.addWidget(self.probe, 1)
        for activity in (self.pyramid, self.export):
            self.addPermanentWidget(activity)
            activity.hide()
        for label in (self.image, self.strategy):
            # Or a long renderer name would set the window's least width.
            label.setMinimumWidth(1)
            label.setContentsMargins(8, 0, 8, 0)
            self.addPermanentWidget(label)
        status.watch(_shown_part, self._show)

    def new_activity(self, cancel: Callable[[], object]) -> Activity:
        """It is hidden until it has progress to show."""
        activity = Activity(can_cancel=True)
        self.insertPermanentWidget(1, activity)
        activity.hide()
        activity.cancelled.connect(cancel)
        return activity

    def _show(self) -> None:
        status = self._status.value
        if not (strategy := status.strategy):
            return
        (width, height, dtype, _), zoom, is_preview, _ = _shown_part(status)
        percent = np.format_float_positional(zoom * 100, 4, fractional=False, trim="-")
        mark = "   preview" if is_preview else ""
        self.image.setText(f"{width}x{height} {dtype}   {percent}%{mark}")
        remark = f" ({strategy.remark})" if strategy.remark else ""
        self.strategy.setText(f"{strategy.shown}{remark} on {strategy.renderer}")
        self.strategy.setToolTip(plain_tooltip(strategy.reason))
        # Now, or new text would be laid out after this frame, and the window presented twice.
        QCoreApplication.sendPostedEvents(self, QEvent.Type.LayoutRequest)
