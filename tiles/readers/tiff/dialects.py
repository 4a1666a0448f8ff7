"""The dialects of TIFF that say something about their pixels, in their order of authority."""

from collections.abc import Callable
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tifffile import TiffFile

from tileloupe.tiles.readers.tiff import imagej, microscopes, ome, slides
from tileloupe.tiles.readers.tiff.findings import Findings, unless_malformed

Reader = Callable[[TiffFile, list[Findings]], None]
_DESCRIPTION = 270


def _each(read: Callable[[Findings], None]) -> Reader:
    def read_all(_: TiffFile, every: list[Findings]) -> None:
        for found in every:
            with unless_malformed:
                read(found)

    return read_all


def _from_xml(read: Callable[[Element, list[Findings]], None]) -> Reader:
    """For a description that covers every series, and is parsed once for them all."""
    return lambda file, every: read(ElementTree.fromstring(file.pages.first.description), every)


class Dialect(NamedTuple):
    """A kind of TIFF that one program or instrument writes, and the reader of its notes."""

    flag: str
    """tifffile's name for it."""
    read: Reader
    maker: str = ""
    """For the report, which covers all that `tags` hold beyond what was read."""
    tags: tuple[int, ...] = (_DESCRIPTION,)


# OME and ImageJ report their own rest, item by item. Micro-Manager writes both, and its own.
DIALECTS = (
    Dialect("ome", _from_xml(ome.read)),
    Dialect("imagej", _each(imagej.read)),
    Dialect("svs", _each(slides.aperio), "Aperio"),
    Dialect("ndpi", _each(slides.hamamatsu), "Hamamatsu", slides.NDPI_TAGS),
    Dialect("philips", _from_xml(slides.philips), "Philips"),
    Dialect("qpi", _each(slides.akoya), "QPTIFF"),
    Dialect("scn", _from_xml(slides.leica), "Leica"),
    Dialect("bif", _each(slides.ventana), "Ventana", (_DESCRIPTION, 700)),
    Dialect("indica", _from_xml(slides.indica), "Indica Labs"),
    Dialect("avs", _each(slides.resolution_as_size), "Argos", (65000,)),
    Dialect("lsm", _each(microscopes.zeiss_lsm), "Zeiss LSM", (34412,)),
    Dialect("stk", _each(microscopes.metamorph_stack), "MetaMorph", (270, *range(33628, 33632))),
    Dialect("metaseries", _each(microscopes.metaseries), "MetaMorph"),
    Dialect("fluoview", _each(microscopes.fluoview), "FluoView", (_DESCRIPTION, 34361, 34362)),
    Dialect("micromanager", _each(microscopes.micro_manager), "Micro-Manager", (51123,)),
    Dialect("scanimage", _each(slides.resolution_as_size), "ScanImage", (_DESCRIPTION, 315)),
    Dialect("fei", _each(microscopes.fei), "FEI", (34680, 34682)),
    Dialect("sem", _each(microscopes.zeiss_sem), "Zeiss SEM", (34118, 34119)),
    Dialect("sis", _each(microscopes.olympus_sis), "Olympus SIS", (33471, 33560)),
    Dialect("pilatus", _each(microscopes.pilatus), "Pilatus"),
    Dialect("mdgel", _each(microscopes.gel), "gel scanner's", tuple(range(33445, 33453))),
)


def read_dialects(file: TiffFile, every: list[Findings]) -> None:
    first = file.pages.first
    for dialect in (each for each in DIALECTS if getattr(first, f"is_{each.flag}")):
        with unless_malformed:
            dialect.read(file, every)
        for found in every:
            if dialect.maker:
                found.drop(f"the rest of the {dialect.maker} metadata")
                found.used_tags.update(dialect.tags)
                found.has_maker_notes = True
            elif dialect.flag == "ome" and first.description not in found.used_descriptions:
                found.used_descriptions.add(first.description)
                found.drop("the OME description")
