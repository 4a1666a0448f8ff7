"""What a folder's outputs were made from, so that a rerun can skip them and never read them."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from threading import Lock

from tileloupe.kernels.chain import Chain, enabled_steps
from tileloupe.kernels.export.options import Options
from tileloupe.kernels.parameters import SideFile
from tileloupe.kernels.user_kernel import UserFilter
from tileloupe.tiles.paths import resolved

FILE_NAME = ".tileloupe-done.jsonl"
VERSION = 1


@dataclass(frozen=True)
class Origin:
    """Digests of content, so that neither a copy nor a changed date counts as a change."""

    input: str
    recipe: str


def digest_of_files(paths: Iterable[Path]) -> str:
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def digest_of_recipe(chain: Chain, options: Options) -> str:
    """Every backend gives the same result, within the pixel rules, so it is no part of this."""
    parts: list[object] = [asdict(replace(options, backend="", overwrite=False))]
    for step in enabled_steps(chain):
        parts += [step.filter.name, isinstance(step.filter, UserFilter) and step.filter.text]
        for parameter, value in step.settings.items():
            is_file = isinstance(value, SideFile)
            text = value is not None and parameter.text(value)
            parts.append((parameter.name, digest_of_files([value.path]) if is_file else text))
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


class DoneList:
    """A line of JSON for each output. A line that is torn or unknown costs only a rerun."""

    def __init__(self, folder: Path) -> None:
        self._folder = resolved(folder)
        self._entries: dict[str, tuple[Origin, int]] = {}
        self._appending = Lock()
        with suppress(OSError):
            for line in (folder / FILE_NAME).read_bytes().splitlines():
                with suppress(ValueError, TypeError, KeyError):
                    entry = json.loads(line)
                    if entry["version"] == VERSION:
                        origin = Origin(entry["input"], entry["recipe"])
                        self._entries[entry["output"]] = origin, entry["bytes"]

    def _name(self, output: Path) -> str:
        return Path(os.path.relpath(resolved(output.parent) / output.name, self._folder)).as_posix()

    def origin_of(self, output: Path) -> Origin | None:
        """None unless the file is still the size that we left it."""
        with suppress(OSError, KeyError, ValueError):
            origin, size = self._entries[self._name(output)]
            return origin if output.stat().st_size == size else None
        return None

    def add(self, output: Path, origin: Origin) -> None:
        """Any thread may call it."""
        entry = {"version": VERSION, "output": self._name(output), "bytes": output.stat().st_size}
        with self._appending, (self._folder / FILE_NAME).open("a", encoding="ascii") as file:
            file.write(f"\n{json.dumps(entry | asdict(origin))}")
