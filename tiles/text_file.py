"""Reading a small file that a person has typed."""

import codecs
from pathlib import Path

from tileloupe.tiles.errors import TileloupeError

MAX_BYTES = 2**20


def read_typed_text(path: Path) -> str:
    """Takes a BOM, UTF-16 and any line ending. The error gives the cause but not the name."""
    try:
        if path.exists() and not path.is_file():
            raise TileloupeError("it is a folder or a device, not a file")
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise TileloupeError(error.strerror or str(error)) from error
    if len(content) > MAX_BYTES:
        raise TileloupeError(f"it is larger than the limit of {MAX_BYTES // 2**20} MiB")
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise TileloupeError(f"line {line} is not UTF-8 text; save the file as UTF-8") from error
    if "\0" in text:
        raise TileloupeError("it is not UTF-8 text; save the file as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")
