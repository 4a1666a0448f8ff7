"""The status bar: the pixel under the cursor, work under way, the image, and the strategy."""

import numpy as np
from PySide6.QtCore import QCoreApplication, QEvent
from PySide6.QtWidgets import QStatusBar

from tileloupe.gui.activity import Activity
from tileloupe.gui.measure.probe import Probe
from tileloupe.gui.overlays.preview_mark import preview_reason
from tileloupe.gui.text import plain_label, plain_tooltip
from tileloupe.gui.view.pane import Pane
from tileloupe.gui.view.state import Status
from tileloupe.interop.strategies import AUTO, AUTO_ORDER


class StatusBar(QStatusBar):
    def __init__(self, probe: Probe) -> None:
        super().__init__()
        self.probe, self.image, self.strategy = probe, plain_label(), plain_label()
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

    def show_pane(self, pane: Pane, zoom: float) -> None:
        source = pane.source
        size = f"{source.width}x{source.height} {source.stored_format.dtype}"
        mark = ["preview"] * bool(preview_reason(pane))
        percent = np.format_float_positional(zoom * 100, 4, fractional=False, trim="-")
        self.image.setText("   ".join([size, f"{percent}%", *mark]))

        best = pane.engine.find(pane.settings.strategy)
        strategy = pane.shown or best
        name, remark = strategy.name if strategy else pane.settings.strategy, ""
        reason = pane.engine.unavailable.get(AUTO_ORDER[0] if strategy else name, "")
        if pane.status is Status.RACING:
            remark = " (race)"
        elif pane.status is Status.FAILED:
            remark = " (failed)"
        elif pane.settings.strategy == AUTO and strategy is not best and name == AUTO_ORDER[-1]:
            remark = " (auto: too heavy for software GL)"
        elif pane.settings.strategy == AUTO:
            remark = " (auto, fallback: no sharing)" if reason else " (auto)"
        self.strategy.setText(f"{name}{remark} on {pane.engine.devices.renderer.name}")
        self.strategy.setToolTip(plain_tooltip(reason))
        # Now, or new text would be laid out after this frame, and the window presented twice.
        QCoreApplication.sendPostedEvents(self, QEvent.Type.LayoutRequest)
