"""Reporting whatever a file has that nothing has read."""

import json
import os
from pathlib import Path

from tifffile import TiffPage, TiffTag

from tileloupe.tiles.readers.tiff.baseline import DESCRIPTION, is_our_own
from tileloupe.tiles.readers.tiff.findings import Findings, unless_malformed

# How the samples are laid out and compressed, which a new file says anew.
_OF_LAYOUT = {
    *(254, 255, 256, 257, 258, 259, 262, 266, 273, 274, 277, 278, 279, 284, 288, 289, 292, 293),
    *(297, 305, 317, 322, 323, 324, 325, 326, 327, 328, 330, 332, 334, 338, 339, 347),
    *range(512, 522),  # The old JPEG's tables.
    *(529, 530, 531, 532, 32995, 32996, 32997, 32998, 50674),
    *(282, 283, 296),  # A resolution is either read, or says nothing.
}
_MIN_SAMPLE_VALUE = 280
_OF_SHAPE = {"shape", "axes", "name", "truncated"}
_TEXT = 2


def report_leftovers(found: Findings) -> None:
    page, used = found.page, found.used_tags | _OF_LAYOUT
    with unless_malformed:
        if page.tags.valueof(_MIN_SAMPLE_VALUE) in (0, (0,) * page.samplesperpixel):
            used.add(_MIN_SAMPLE_VALUE)
    names = [tag.name for tag in page.tags if tag.code not in used and tag.count]
    found.drop("the content of other TIFF tags", names)
    with unless_malformed:
        if page.shaped_description and not is_our_own(page):
            notes = json.loads(page.shaped_description)
            found.drop("the rest of tifffile's description", sorted(notes.keys() - _OF_SHAPE))
    if not found.has_maker_notes:
        with unless_malformed:
            tags = (tag for other in _other_frames(found) for tag in _own_tags(other, page))
            found.drop("what later frames' tags say", (tag.name for tag in tags))


def _other_frames(found: Findings) -> list[TiffPage]:
    """Those that have been parsed anyway, or else the last one: a stack may have thousands."""
    level = found.pyramid.levels[0]
    if level.offset is not None or len(level.pages) == 1:
        return []
    pages = level.pages if isinstance(level.pages, list) else [level.pages[len(level.pages) - 1]]
    return [page.aspage() for page in pages if page is not None and page.parent is found.file]


def _own_tags(page: TiffPage, first: TiffPage) -> list[TiffTag]:
    """Those that the first frame lacks, and texts that differ from its own."""

    def is_new(tag: TiffTag) -> bool:
        if tag.code == DESCRIPTION and tag.value in ("", page.shaped_description):
            return False
        if tag.dtype == _TEXT:
            return bool(tag.value != first.tags.valueof(tag.code))
        return tag.code not in first.tags

    return [tag for tag in page.tags if tag.code not in _OF_LAYOUT and is_new(tag)]


def unread_neighbours(path: Path) -> list[str]:
    beside = Path(f"{path}.msk"), Path(f"{path}.aux.xml"), path.with_suffix(".tfw")
    return [f"what {each.name} holds" for each in beside if os.path.isfile(each)]  # noqa: PTH113
