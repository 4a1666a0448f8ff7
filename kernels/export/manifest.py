"""The done list: what a folder's outputs were made from, so that a rerun can skip them.

It has a line of JSON for each entry, and the last entry for an output counts. An entry of version 1
knows its output only by size, which another chain's output often shares. Version 2 adds a digest.
"""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from threading import RLock

from tileloupe.kernels.export.digests import Origin, digest_of
from tileloupe.tiles.errors import cause_of
from tileloupe.tiles.paths import exists, resolved, size_of
from tileloupe.tiles.writers import ExportError

FILE_NAME = ".tileloupe-done.jsonl"
_MATCHES_NO_FILE = ""


@dataclass(frozen=True)
class Entry:
    """The done list's record of one output, as it was written."""

    origin: Origin
    size: int
    sha256: str | None = None
    """None in version 1."""

    @classmethod
    def of_file(cls, output: Path, origin: Origin) -> "Entry":
        """Make an entry by reading the whole file. Raises OSError."""
        return cls(origin, size_of(output) or 0, digest_of(output).hex())

    def verified(self, output: Path) -> "Entry | None":
        """This entry with its digest, or None if the file is no longer the one that it lists."""
        with suppress(OSError):
            if size_of(output) == self.size:
                found = Entry.of_file(output, self.origin)
                if self in (found, replace(found, sha256=None)):
                    return found
        return None


class DoneList:
    """The done list of one folder.

    Any thread may use it, and a line that is torn or unknown costs only a rerun.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = resolved(folder)
        self.path = self._folder / FILE_NAME
        self._entries: dict[str, Entry] = {}
        self._last_line, self._last_line_start = b"", 0
        self._lock = RLock()
        self._read_new_lines()

    def entry_of(self, output: Path) -> Entry | None:
        """The output's entry, if the file still has the listed size. The file is not read."""
        entry = self._entries.get(self._name(output))
        return entry if entry and size_of(output) == entry.size else None

    def has_output(self, path: Path) -> bool:
        return self.entry_of(path) is not None

    def add(self, output: Path, entry: Entry) -> None:
        """Raises OSError."""
        with self._lock, self.path.open("a", encoding="ascii") as file:
            file.write(f"\n{_line_of(self._name(output), entry)}")

    def entry_without_digest(self, output: Path) -> Entry | None:
        """The output's entry as the list has it now, if that is of version 1."""
        with self._lock:
            self._read_new_lines()
            entry = self._entries.get(self._name(output))
        return entry if entry and entry.sha256 is None else None

    def upgrade(self, output: Path, entry: Entry) -> None:
        """Give an entry its digest, unless another run has replaced it since. Raises OSError."""
        with self._lock:
            if self.entry_without_digest(output) == replace(entry, sha256=None):
                self.add(output, entry)

    def _name(self, output: Path) -> str:
        place = resolved(output.parent) / output.name
        with suppress(ValueError):  # On Windows, another drive.
            place = Path(os.path.relpath(place, self._folder))
        return place.as_posix()

    def _read_new_lines(self) -> None:
        """Read on from the last known line, since a long batch asks once for each output."""
        try:
            with self.path.open("rb") as file:
                file.seek(self._last_line_start)
                if file.read(len(self._last_line)) != self._last_line:  # It is another list now.
                    self._entries, self._last_line_start = {}, 0
                file.seek(self._last_line_start)
                text = file.read().rstrip()
        except OSError:
            self._entries, self._last_line, self._last_line_start = {}, b"", 0
            return
        for line in text.splitlines():
            with suppress(ValueError, TypeError, KeyError, RecursionError):
                name, entry = _parsed(line)
                self._entries[name] = entry
        self._last_line = text.rpartition(b"\n")[2]
        self._last_line_start += len(text) - len(self._last_line)


def _line_of(name: str, entry: Entry) -> str:
    fields = {
        "version": 1,
        "output": name,
        "bytes": entry.size,
        "input": entry.origin.input,
        "recipe": entry.origin.recipe,
    }
    if entry.sha256 is not None:
        fields |= {"version": 2, "sha256": entry.sha256}
    return json.dumps(fields)


def _parsed(line: bytes) -> tuple[str, Entry]:
    fields = json.loads(line)
    if fields["version"] not in (1, 2):
        raise ValueError("an unknown version")
    sha256 = str(fields["sha256"]) if fields["version"] == 2 else None
    origin = Origin(fields["input"], fields["recipe"])
    return fields["output"], Entry(origin, fields["bytes"], sha256)


def pin_entries(output: Path) -> None:
    """Before `output` is written, tie its entries of version 1 to the file that is there now.

    They would otherwise vouch for a new file of the same size. Raises ExportError.
    """
    # A list may know the file by a link's name or by its own.
    for path in dict.fromkeys((output.absolute(), resolved(output))):
        folders = dict.fromkeys(map(resolved, path.parents))
        for done in (_kept_list(each) for each in folders if exists(each / FILE_NAME)):
            if entry := done.entry_without_digest(path):
                pinned = entry.verified(path) or replace(entry, sha256=_MATCHES_NO_FILE)
                try:
                    done.upgrade(path, pinned)
                except OSError as error:
                    raise ExportError(
                        f"cannot write {output}, since {done.path} lists it and cannot be "
                        f"updated: {cause_of(error)}"
                    ) from error


@lru_cache(maxsize=8)
def _kept_list(folder: Path) -> DoneList:
    return DoneList(folder)
