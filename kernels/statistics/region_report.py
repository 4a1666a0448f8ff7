"""What came of reading or writing a file of regions."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from tileloupe.kernels.statistics.regions import Region

ON_ONE_FRAME = "Tied to one frame or channel in the file, but here on all"
AS_POLYGON = "Written as a polygon, since the format has no such ellipse"
_MOST_NAMED, _LONGEST_NAME = 5, 40


@dataclass
class RegionReport:
    """The regions of a file, and whatever could not be carried over."""

    regions: list[Region] = field(default_factory=list)
    left_out: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """For each cause, the names of the shapes that are missing."""
    changed: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """For each sort of change, the names that it befell."""

    @property
    def omissions(self) -> str:
        return "; ".join(f"{_listed(names)} ({cause})" for cause, names in self.left_out.items())

    @property
    def remark(self) -> str:
        """One line for the user, which is empty if all was carried over as it is."""
        sentences = [f"Left out: {self.omissions}."] if self.left_out else []
        sentences += [f"{change}: {_listed(names)}." for change, names in self.changed.items()]
        return " ".join(sentences)


def plain_name(name: str) -> str:
    """On one line, without control characters or the broken ones that no workspace could hold."""
    return re.sub(r"[\s\x00-\x1f]+", " ", name.encode(errors="replace").decode()).strip()


def _listed(names: list[str]) -> str:
    shown = ", ".join(repr(name[:_LONGEST_NAME]) for name in names[:_MOST_NAMED])
    return shown if len(names) <= _MOST_NAMED else f"{shown} and {len(names) - _MOST_NAMED} more"
