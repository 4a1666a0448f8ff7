"""The reports that the lab holds, and which of them it shows."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from tileloupe.interop.lab.results import Report


class ReportOrigin(Enum):
    """Where a report was measured."""

    HERE = auto()
    FILE = auto()
    RECORDING = auto()
    """On the card whose report ships with the package."""


@dataclass(frozen=True, eq=False)
class HeldReport:
    """A report, with where it is from."""

    report: Report
    origin: ReportOrigin
    path: Path | None = None
    remark: str = ""
    """Why it is incomplete, if it is."""

    @property
    def card(self) -> str:
        machine = self.report.machine
        renderer = re.split(r"/PCIe| \(", machine.get("gl_renderer") or "an unknown card")[0]
        cuda = machine.get("cuda_device")
        return f"{renderer} with {cuda}" if cuda and cuda not in renderer else renderer

    @property
    def name(self) -> str:
        if self.origin is ReportOrigin.RECORDING:
            return f"Recording from {self.card}"
        return self.path.name if self.path else "This machine"

    @property
    def short_name(self) -> str:
        return "Recording" if self.origin is ReportOrigin.RECORDING else self.name

    @property
    def caption(self) -> str:
        """Whose figures these are."""
        found = re.search(r"(NVIDIA|Mesa) ([\d.]+)", self.report.machine.get("gl_version") or "")
        driver = f", {found[1].replace('NVIDIA', 'driver')} {found[2]}" if found else ""
        if self.origin is ReportOrigin.HERE:
            return f"This machine: {self.card}{driver}"
        start = f"{self.path.name}: " if self.path else "Recording from "
        return f"{start}{self.card}{driver}, {self.report.day}"


class LabReports(QObject):
    """The lab's one set of results. Those of the tiles and of each scene are shown apart."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.scene = ""
        """The scene that the lab is on. Empty for the tiles."""
        self._held: list[HeldReport] = []
        self._shown: dict[str, list[HeldReport]] = {}

    @property
    def on_offer(self) -> list[HeldReport]:
        offered = (held for held in self._held if held.report.scene == self.scene)
        return sorted(offered, key=lambda held: held.origin.value)

    @property
    def shown(self) -> list[HeldReport]:
        """None, one, or two side by side."""
        return self._shown.get(self.scene, [])

    @property
    def own(self) -> HeldReport | None:
        return self._first_from(ReportOrigin.HERE, self.on_offer)

    def set_scene(self, scene: str) -> None:
        self.scene = scene
        self.changed.emit()

    def show(self, *chosen: HeldReport | None) -> None:
        self._shown[self.scene] = list(dict.fromkeys(filter(None, chosen)))[:2]
        self.changed.emit()

    def add(self, new: HeldReport) -> None:
        """Show it, beside whatever it is best compared with. It must be of the current scene."""
        earlier = [h for h in self.on_offer if (h.origin, h.path) == (new.origin, new.path)]
        self._held = [held for held in (*self._held, new) if held not in earlier]
        others = [held for held in self.shown if held not in earlier]
        opened = self._first_from(ReportOrigin.FILE, others[::-1])
        if new.origin is not ReportOrigin.HERE:
            self.show(self.own or opened, new)
        elif opened or (earlier and earlier[0] in self.shown):
            self.show(new, opened or next(iter(others), None))
        elif any(result.strategy.startswith("cuda") for result in new.report.measured):
            self.show(new)
        else:  # Without CUDA, only the recording can answer the lab's questions.
            self.show(new, self._first_from(ReportOrigin.RECORDING, self.on_offer))

    @staticmethod
    def _first_from(origin: ReportOrigin, among: list[HeldReport]) -> HeldReport | None:
        return next((held for held in among if held.origin is origin), None)
