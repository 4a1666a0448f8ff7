"""What the window remembers from one run to the next, as a JSON file."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import platformdirs
from msgspec import Struct, field

from tileloupe.tiles.atomic import write_atomically
from tileloupe.tiles.errors import TileloupeError, cause_of
from tileloupe.tiles.text_file import read_typed_text

VERSION = 1


class Preferences(Struct):
    """What the window remembers from one run to the next."""

    version: int = VERSION
    recent: list[str] = field(default_factory=list)
    theme: str = ""
    geometry: bytes = b""
    docks: bytes = b""
    switches: dict[str, bool] = field(default_factory=dict)
    winners: dict[str, str] = field(default_factory=dict)
    """The strategy or route that the user took from a race, by graphics card and scene."""


def location() -> Path:
    return platformdirs.user_config_path("tileloupe") / "settings.json"


def load() -> Preferences:
    """Raises TileloupeError. A damaged file is set aside, and a newer one is left as it is."""
    path = location()
    try:
        if not path.exists():
            return Preferences()
        document = json.loads(read_typed_text(path))
        if document["version"] <= VERSION:
            return msgspec.convert(document, Preferences)
    except (TileloupeError, OSError, ValueError, TypeError, KeyError, RecursionError) as error:
        with suppress(OSError):
            path.replace(path.with_suffix(".damaged"))
        raise TileloupeError(f"{path} is damaged, so the defaults are in use") from error
    raise TileloupeError(f"{path} is of a newer tileloupe, so the defaults are in use")


def update(**changes: Any) -> None:
    """Read anew, so that another window's changes stay. Raises TileloupeError."""
    changed, path = msgspec.structs.replace(load(), **changes), location()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps(msgspec.to_builtins(changed), indent=1).encode())
    except OSError as error:
        raise TileloupeError(f"cannot write {path}: {cause_of(error)}") from error
