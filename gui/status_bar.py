"""The status bar: the pixel under the cursor, the image, the zoom, the strategy and renderer."""

from PySide6.QtWidgets import QSizePolicy, QStatusBar

from tileloupe.gui.pane import Pane, Status
from tileloupe.gui.text import plain_label, plain_tooltip
from tileloupe.interop.strategies import AUTO, AUTO_ORDER
from tileloupe.tiles.source import Source


class StatusBar(QStatusBar):
    def __init__(self) -> None:
        super().__init__()
        self.probe, self.image, self.strategy = plain_label(), plain_label(), plain_label()
        self.probe.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.addWidget(self.probe, 1)
        for label in (self.image, self.strategy):
            # Or a long renderer name would set the window's least width.
            label.setMinimumWidth(1)
            label.setContentsMargins(8, 0, 8, 0)
            self.addPermanentWidget(label)

    def show_pixel(self, source: Source, position: tuple[int, int] | None) -> None:
        if position is None:
            self.probe.clear()
            return
        samples = ", ".join(f"{sample:.6g}" for sample in source.read(*position, 1, 1)[0, 0])
        self.probe.setText(f"x {position[0]}, y {position[1]}: source {samples}")

    def show_pane(self, pane: Pane, zoom: float) -> None:
        source = pane.source
        parts = [f"{source.width}x{source.height} {source.format.dtype}", f"{zoom * 100:.4g}%"]
        if pane.level:
            parts.append(f"preview at 1/{1 << pane.level} resolution")
        if pane.measurer.awaited:
            parts.append("preview: measuring the whole image")
        self.image.setText("   ".join(parts))

        strategy = pane.shown or pane.engine.find(pane.settings.strategy)
        name, remark = strategy.name if strategy else pane.settings.strategy, ""
        reason = pane.engine.unavailable.get(AUTO_ORDER[0] if strategy else name, "")
        if pane.status is Status.RACING:
            remark = " (race)"
        elif pane.status is Status.FAILED:
            remark = " (failed)"
        elif pane.settings.strategy == AUTO:
            remark = " (auto, fallback: no sharing)" if reason else " (auto)"
        self.strategy.setText(f"{name}{remark} on {pane.engine.devices.renderer.name}")
        self.strategy.setToolTip(plain_tooltip(reason))
