"""From a session to a workspace's tables, and back."""

import os
from collections.abc import Callable
from dataclasses import Field, fields, replace
from pathlib import Path
from typing import Any, get_type_hints

import msgspec

from tileloupe.gui.session import tables as t
from tileloupe.gui.session.camera import View
from tileloupe.gui.session.comparison import Arrangement, Layout, gain_on_offer
from tileloupe.gui.session.display import DisplayChoice, Fit, name_of
from tileloupe.gui.session.migration import migrated
from tileloupe.gui.session.regions import Regions
from tileloupe.gui.session.session import Session
from tileloupe.kernels.chain import recipe
from tileloupe.kernels.chain.steps import spelling_key
from tileloupe.kernels.chain.user_kernel import UserFilter
from tileloupe.kernels.statistics.region_table import RegionTable
from tileloupe.tiles.affine import Affine
from tileloupe.tiles.display import ColourMap, most_shown
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.metadata import PixelSize
from tileloupe.tiles.units import plain_unit

ColourMaps = Callable[[str], ColourMap | None]
"""Gives the colour map of a name. Their tables come with a Qt library, so the window passes it."""


def tables_of(session: Session, folder: Path) -> t.Tables:
    """`folder` is the workspace's, to which file names are relative."""
    reference, size = session.reference, session.own_pixel_size
    steps = (*session.chain, *((reference and reference.chain) or ()))
    kernels = dict.fromkeys(s.filter.path for s in steps if isinstance(s.filter, UserFilter))
    return t.Tables(
        kernel=[_file_table(path, folder) for path in kernels],
        image=_image_tables(session, folder),
        view=t.ViewTable(
            zoom=session.view.zoom,
            centre=session.view.centre,
            pixel_size=size and (size.x, size.y),
            unit=size.unit if size else "px",
        ),
        display=_display_table(session.display),
        region=_region_tables(session.regions, session.shown.source.placement),
        compare=_compare_table(session, folder),
        session=_settings_table(session),
    )


def with_tables(session: Session, tables: t.Tables, maps: ColourMaps) -> tuple[Session, list[str]]:
    """Apply the tables to a session that is on their image already.

    Also returns the names of whatever no longer suits that image, and is left out.
    """
    lost = []
    if tables.image:
        session, wanted = _at_frame(session, tables.image[0]), tables.image[0]
        if (session.cursor.series, session.cursor.position) != (wanted.series, wanted.frame):
            lost.append("the frame")
    if tables.display and (choice := _display_choice(session, tables.display, maps)):
        session = session.with_display(choice)
    elif tables.display:
        lost.append("the display")
    if compare := tables.compare:
        layout, gain = Layout(compare.layout.capitalize()), gain_on_offer(compare.amplification)
        arrangement = Arrangement(layout, compare.wipe, gain)
        session = replace(session, arrangement=arrangement, white=compare.white)
    view, source = tables.view or t.ViewTable(), session.shown.source
    size = view.pixel_size and PixelSize(*view.pixel_size, plain_unit(view.unit))
    return replace(
        session.with_pixel_size(size),
        view=View(view.zoom, view.centre).within((source.width, source.height)),
        regions=_regions(tables.region, source.placement),
        **_settings_from(tables.session, type(session)),
    ), lost


def _plain_fields(kind: type[Session]) -> list[Field[Any]]:
    """Those that go into [session], as msgspec writes and reads their types."""
    return [each for each in fields(kind) if not each.metadata]


def _default_of(field: Field[Any]) -> Any:
    return field.default_factory() if callable(field.default_factory) else field.default


def _settings_table(session: Session) -> dict[str, Any]:
    values = ((each, getattr(session, each.name)) for each in _plain_fields(type(session)))
    return {each.name: value for each, value in values if value != _default_of(each)}


def _settings_from(table: dict[str, Any], kind: type[Session]) -> dict[str, Any]:
    """A value for each plain field: the table's, or else its default. Raises TileloupeError."""
    values = {each.name: _default_of(each) for each in _plain_fields(kind)}
    names = {spelling_key(name): name for name in values}
    types = get_type_hints(kind, include_extras=True)
    for key, value in table.items():
        if not (name := names.get(spelling_key(key))):
            raise TileloupeError(f"there is no setting {key!r}; a newer tileloupe may have it")
        try:
            values[name] = msgspec.convert(value, types[name], strict=False)
        except msgspec.ValidationError as error:
            raise TileloupeError(f"the setting {name!r} is wrong: {error}") from error
    return values


def _file_table(path: Path, folder: Path) -> t.FileTable:
    name = recipe.relative(path, folder)
    is_outside = name.startswith("../")
    return t.FileTable(path=name, absolute=path.absolute().as_posix() if is_outside else "")


def located(table: t.FileTable | t.CompareTable, folder: Path) -> Path:
    """The file that a table names: by its relative path, or else by its absolute one."""
    near = Path(str(recipe.located(table.path, folder))).expanduser()
    stayed = table.absolute and not near.exists() and Path(table.absolute).exists()
    return Path(table.absolute if stayed else os.path.normpath(near))


def _image_tables(session: Session, folder: Path) -> list[t.ImageTable]:
    cursor, named = session.cursor, session.named_files
    if not cursor.file:
        return []
    path = cursor.file.path
    place = named.index(path) if path in named else 0
    files = (_file_table(each, folder) for each in (*named[place:], *named[:place]) or [path])
    images = [t.ImageTable(path=each.path, absolute=each.absolute) for each in files]
    images[0].series, images[0].frame = cursor.series, cursor.position
    if isinstance(location := cursor.file.location, tuple):
        images[0].stack = [recipe.relative(each, path.parent.resolve()) for each in location[1:]]
    return images


def _at_frame(session: Session, table: t.ImageTable) -> Session:
    if 0 < table.series < len(session.cursor.series_names):
        session = session.in_series(table.series)
    if 0 < table.frame < session.cursor.stack.positions:
        session = session.at_position(table.frame)
    return session


def _display_table(choice: DisplayChoice) -> t.DisplayTable:
    display = choice.display
    return t.DisplayTable(
        reading=t.READING,
        automatic=choice.is_automatic,
        composite=list(display.composite),
        alone=display.alone,
        colour_map=name_of(display.colour_map),
        limits=[(float(low), float(high)) for low, high in display.ranges],
        colours=[f"#{bytes(colour).hex()}" for colour in display.colours],
        tables=[channel for channel, table in enumerate(display.tables) if table],
        profile=None if display.applies_profile else False,
        exposure=float(display.exposure) or None,
    )


def _display_choice(
    session: Session, table: t.DisplayTable, maps: ColourMaps
) -> DisplayChoice | None:
    layout = session.shown.source.format
    plain, applies_profile = DisplayChoice.default_for(session.shown).display, table.profile
    if applies_profile is None:
        applies_profile = table.reading > 1 or not plain.space.conversion
    exposure, table = table.exposure, migrated(table, layout, session.shown.stack.metadata)
    composite = tuple(sorted(set(table.composite)))
    if len(table.limits) != layout.colour_channels or len(composite) > most_shown(layout):
        return None
    colours = (bytes.fromhex(text[1:]) for text in table.colours)
    display = replace(
        plain,
        composite=composite,
        ranges=tuple(table.limits),
        colours=tuple((red, green, blue) for red, green, blue in colours),
        alone=table.alone,
        colour_map=maps(table.colour_map),
        tables=tuple(own if c in table.tables else b"" for c, own in enumerate(plain.tables)),
        applies_profile=applies_profile,
        exposure=exposure or 0,
    )
    return DisplayChoice(display, table.automatic, Fit.NOTHING)


def _region_tables(regions: Regions, placement: Affine) -> list[RegionTable]:
    """Each as it was drawn, and not as it lies in the present picture, whose placement is given."""
    tables = [RegionTable.of(region, placement) for region in regions.items]
    if regions.index is not None:
        tables[regions.index].selected = True
    return tables


def _regions(tables: list[RegionTable], placement: Affine) -> Regions:
    items = tuple(table.region(placement) for table in tables)
    return Regions(items, next((at for at, each in enumerate(tables) if each.selected), None))


def _compare_table(session: Session, folder: Path) -> t.CompareTable | None:
    reference, arranged = session.reference, session.arrangement
    if not reference or reference.strategy:  # Strategies differ from machine to machine.
        return None
    file = _file_table(reference.file.path, folder) if reference.file else t.FileTable(path="")
    return t.CompareTable(
        path=file.path,
        absolute=file.absolute,
        filters_both=reference.chain is None,
        layout=arranged.layout.value.lower(),  # type: ignore[arg-type]
        wipe=arranged.wipe_share,
        amplification=arranged.gain,
        white=session.white,
        filter=recipe.tables_of(reference.chain or (), folder),
    )
