"""Asking for a file to write."""

import re
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget


def ask_where_to_save(parent: QWidget, title: str, suggested: str, kinds: str) -> Path | None:
    """A name with no ending gets that of the chosen kind, which not every dialog sees to."""
    name, kind = QFileDialog.getSaveFileName(parent, title, suggested, kinds)
    if not name or Path(name).suffix[1:].isalpha():
        return Path(name) if name else None
    ending = re.search(r"\*(\.\w+)", kind or kinds)
    whole = name + (ending[1] if ending else "")
    if whole != name and Path(whole).exists():  # The dialog has not asked about replacing that one.
        return ask_where_to_save(parent, title, whole, kinds)
    return Path(whole)
