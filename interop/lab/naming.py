"""Telling a saved report from an image, without loading the lab."""

from pathlib import Path


def is_named_as_report(path: Path) -> bool:
    return path.suffix.lower() == ".json" and path.name != "zarr.json"
