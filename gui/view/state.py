"""What a pane is asked to show, and how far it has come."""

from dataclasses import dataclass
from enum import Enum, auto

from tileloupe.interop.race import Race
from tileloupe.interop.strategies import AUTO
from tileloupe.interop.timing import FrameTime
from tileloupe.kernels.chain import Chain
from tileloupe.kernels.job import Job
from tileloupe.tiles.pixels import Group


@dataclass(frozen=True)
class Settings:
    chain: Chain = ()
    strategy: str = AUTO
    continuous: bool = False
    group: Group = ()


class Status(Enum):
    WORKING = auto()
    RACING = auto()
    SETTLED = auto()
    """Every visible tile shows the current settings."""
    FAILED = auto()
    """Nothing more is tried until something changes."""


@dataclass(frozen=True)
class Progress:
    """What one step of a pane did."""

    frame: FrameTime | None = None
    job: Job | None = None
    failure: str = ""
    finished_race: Race | None = None
