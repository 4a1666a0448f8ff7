"""A file or a folder, as it is offered to each reader."""

from pathlib import Path
from typing import NamedTuple

START_BYTES = 4096


class Candidate(NamedTuple):
    """What is to be opened."""

    path: Path
    start: bytes
    """A file's first bytes. A folder has none."""
    decode_limit: int

    @property
    def is_folder(self) -> bool:
        return not self.start
