"""What a pane is to show."""

from dataclasses import dataclass

from tileloupe.gui.session.display import DisplayChoice
from tileloupe.gui.session.session import Session
from tileloupe.kernels.chain.steps import Chain
from tileloupe.tiles.pixels import Group
from tileloupe.tiles.source import Source


@dataclass(frozen=True)
class Request:
    """A frame after the chain's last boundary, and the filters that are left to run on it.

    It is derived from the session, and the pane never changes it.
    """

    source: Source
    chain: Chain
    strategy: str
    group: Group
    refusal: str = ""
    """Why there is nothing to show, if a boundary does not suit the image."""

    @classmethod
    def of(cls, session: Session, choice: DisplayChoice | None = None) -> "Request":
        """`choice` is a display to use in place of the session's."""
        shown, filters, refusal = session.staging
        group = shown.source.format.group_with((choice or session.display).display.channels)
        return cls(shown.source, filters, session.strategy, group, refusal)
