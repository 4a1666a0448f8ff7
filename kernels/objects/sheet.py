"""Tables of objects as CSV, and joining several such files into one."""

import csv
import io
import math
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from tileloupe.kernels.objects.table import Selection, Table
from tileloupe.tiles.atomic import atomic_file
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.spreadsheet import never_a_formula

PLACE_COLUMNS = "file", "frame"
_LINE_END = b"\r\n"
# Without it, Excel takes the file for its own region's encoding.
_MARK = "".encode("utf-8-sig")


def line(cells: Iterable[object]) -> bytes:
    """With each text written so that a spreadsheet takes it as text."""
    text = io.StringIO()
    known = (None if isinstance(c, float) and math.isnan(c) else c for c in cells)
    csv.writer(text).writerow(never_a_formula(c) if isinstance(c, str) else c for c in known)
    return text.getvalue().encode(errors="backslashreplace")


def lines(table: Table, name: str, frame: int) -> bytes:
    """A line for each object. A number that is not finite leaves its cell empty."""
    rows = list(zip(*(column.tolist() for column in table.values()), strict=True))
    if not rows:
        return b""
    # As JSON, numbers are written exactly and ten times as fast as the csv module writes them.
    numbers = msgspec.json.encode(rows)[2:-2].replace(b"null", b"")
    start = line([name, frame]).removesuffix(_LINE_END) + b","
    return start + numbers.replace(b"],[", _LINE_END + start) + _LINE_END


@contextmanager
def sheet_file(path: Path, columns: Sequence[str]) -> Iterator[BinaryIO]:
    """A file with its heading, which appears once the block ends well. Raises TileloupeError."""
    try:
        with atomic_file(path) as unfinished, unfinished.open("wb") as file:
            file.write(_MARK + line(columns))
            yield file
    except OSError as error:
        raise TileloupeError(f"cannot write {path}: {error.strerror or error}") from error


def summary_row(found: Selection, name: str, frame: int) -> dict[str, Any]:
    return dict(zip(PLACE_COLUMNS, (name, frame), strict=True)) | found.summary


def write_summary(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    """It has the columns of all rows. Raises TileloupeError."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    with sheet_file(path, columns) as file:
        file.writelines(line(map(row.get, columns)) for row in rows)


def join_sheets(path: Path, parts: Sequence[tuple[Path, Sequence[str]]]) -> None:
    """Each part has lines with its own columns, and no heading. The result has all columns."""
    columns = list(dict.fromkeys(name for _, own in parts for name in own))
    with sheet_file(path, columns) as file:
        for part, own in parts:
            with part.open("rb") as lines_of_part:
                if list(own) == columns:
                    shutil.copyfileobj(lines_of_part, file)
                else:
                    _copy_rearranged(lines_of_part, own, file, columns)


def _copy_rearranged(
    part: BinaryIO, own: Sequence[str], file: BinaryIO, columns: Sequence[str]
) -> None:
    text = io.TextIOWrapper(file, "utf-8", newline="")
    rows = csv.DictReader(io.TextIOWrapper(part, "utf-8", newline=""), own)
    csv.DictWriter(text, columns).writerows(rows)
    text.detach()
