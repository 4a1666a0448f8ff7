"""tileloupe desktop-entry"""

import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from tileloupe.gui.identity import DESKTOP_ENTRY, ICON, NAME
from tileloupe.tiles.atomic import write_atomically
from tileloupe.tiles.errors import TileloupeError

_MEDIA_TYPES = (
    *("image/tiff", "image/png", "image/jpeg", "image/webp", "image/gif", "image/bmp"),
    *("image/x-exr", "image/jp2", "image/jxl", "image/avif", "image/x-portable-anymap"),
    *("image/x-adobe-dng", "image/fits", "application/fits", "application/dicom"),
)


def desktop_entry(
    remove: Annotated[bool, typer.Option("--remove", help="Take it out again.")] = False,
) -> None:
    """Add tileloupe to your desktop's applications, and to "Open with" for images."""
    from platformdirs import user_data_path

    if sys.platform in ("win32", "darwin"):
        raise TileloupeError("desktop entries are for Linux desktops")
    entry = user_data_path() / "applications" / DESKTOP_ENTRY
    icon = user_data_path() / "icons" / "hicolor" / "scalable" / "apps" / f"{NAME}.svg"
    for path, content in ((icon, ICON.read_bytes()), (entry, _entry_text().encode())):
        if not remove:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)
            print(f"wrote {path}")
        elif path.exists():
            path.unlink()
            print(f"removed {path}")
    _update_open_with(entry.parent)


def _entry_text() -> str:
    # With -P, no file in the folder that the desktop starts it in is taken for a module.
    return f"""[Desktop Entry]
Type=Application
Name={NAME}
GenericName=Image viewer
Comment=View, filter and measure images of any size on the GPU
Exec={_quoted(sys.executable)} -P -m tileloupe view %F
Icon={NAME}
Terminal=false
Categories=Graphics;Viewer;
Keywords=image;microscopy;slide;filter;CUDA;OpenGL;
MimeType={";".join(_MEDIA_TYPES)};
StartupWMClass={NAME}
"""


def _quoted(argument: str) -> str:
    """By the Desktop Entry Specification: as an argument of Exec, and then as any value."""
    escaped = re.sub(r'(["`$\\])', r"\\\1", argument).replace("%", "%%")
    return '"' + escaped.replace("\\", "\\\\") + '"'


def _update_open_with(folder: Path) -> None:
    if tool := shutil.which("update-desktop-database"):
        with suppress(OSError):
            subprocess.run([tool, str(folder)], capture_output=True, check=False)
