"""From the window's state to a workspace's tables, and back."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tileloupe.gui.display import colour_maps
from tileloupe.gui.storage import tables as t
from tileloupe.gui.storage.migration import migrated
from tileloupe.gui.storage.workspace import Workspace, file_table
from tileloupe.gui.view.contrast import Choice, Fit
from tileloupe.gui.view.versus import Layout
from tileloupe.kernels import recipe
from tileloupe.kernels.parameters.numbers import read_number
from tileloupe.kernels.statistics.regions import Region
from tileloupe.kernels.user_kernel import UserFilter
from tileloupe.tiles.display import Display, most_shown
from tileloupe.tiles.metadata import PixelSize
from tileloupe.tiles.units import plain_unit

if TYPE_CHECKING:
    from tileloupe.gui.window import MainWindow


def tables_of(window: "MainWindow", folder: Path) -> t.Tables:
    camera, contrast, own = window.canvas.camera, window.canvas.contrast, window.calibration.own
    reference, display = window.comparer.reference, contrast.display
    steps = (*window.chain_dock.chain, *((reference and reference.chain) or ()))
    kernels = dict.fromkeys(s.filter.path for s in steps if isinstance(s.filter, UserFilter))
    return t.Tables(
        kernel=[file_table(path, folder) for path in kernels],
        image=_images(window, folder),
        view=t.ViewTable(
            zoom=camera.zoom if camera.centre else 1,
            centre=camera.centre,
            pixel_size=own and (own.x, own.y),
            unit=own.unit if own else "px",
        ),
        display=t.DisplayTable(
            reading=t.READING,
            automatic=contrast.is_automatic,
            composite=list(display.composite),
            alone=display.alone,
            colour_map=colour_maps.name_of(display.colour_map),
            limits=[(float(low), float(high)) for low, high in display.ranges],
            colours=[f"#{bytes(colour).hex()}" for colour in display.colours],
            tables=[channel for channel, table in enumerate(display.tables) if table],
        ),
        region=[
            t.RegionTable(
                name=r.name,
                kind="line" if r.is_line else "rectangle",
                start=r.start,
                end=r.end,
                selected=at == window.regions.index,
            )
            for at, r in enumerate(window.regions.regions)
        ],
        compare=_comparison(window, folder),
    )


def _images(window: "MainWindow", folder: Path) -> list[t.ImageTable]:
    showing, named = window.showing, window.opener.named
    if not showing.file:
        return []
    path = showing.file.path
    place = named.index(path) if path in named else 0
    files = (file_table(each, folder) for each in (*named[place:], *named[:place]) or [path])
    images = [t.ImageTable(path=each.path, absolute=each.absolute) for each in files]
    images[0].series, images[0].frame = showing.series, showing.position
    return images


def _comparison(window: "MainWindow", folder: Path) -> t.CompareTable | None:
    if not (reference := window.comparer.reference):
        return None
    file = file_table(reference.file.path, folder) if reference.file else t.FileTable(path="")
    arranged = window.canvas.arrangement
    return t.CompareTable(
        path=file.path,
        absolute=file.absolute,
        filters_both=reference.chain is None,
        layout=arranged.layout.value.lower(),  # type: ignore[arg-type]
        wipe=arranged.wipe_share,
        amplification=window.compare_controls.chosen_gain,
        white=read_number(window.likeness.white.text()),
        filter=recipe.tables_of(reference.chain or (), folder),
    )


def restore(window: "MainWindow", workspace: Workspace) -> None:
    """What no longer suits the image, which may have changed since, is left out and reported."""
    tables, canvas = workspace.tables, window.canvas
    window.comparer.restore(None)
    if workspace.image:
        window.opener.adopt(workspace.image, workspace.paths if workspace.paths[1:] else ())
    window.kernels.adopt(workspace.catalog)
    window.chain_dock.start_over(workspace.chain, workspace.catalog)
    lost = ["the frame"] * bool(tables.image and not _restore_frame(window, tables.image[0]))
    lost += ["the display"] * bool(tables.display and not _restore_display(window, tables.display))
    view = tables.view or t.ViewTable()
    if view.centre:
        canvas.camera.restore(view.zoom, view.centre)
    else:
        canvas.camera.fit()
    window.calibration.restore(
        view.pixel_size and PixelSize(*view.pixel_size, plain_unit(view.unit))
    )
    regions = (
        Region(each.name, each.start, each.end, each.kind == "line") for each in tables.region
    )
    window.regions.restore(tuple(regions))
    window.regions.select(
        next((at for at, each in enumerate(tables.region) if each.selected), None)
    )
    if tables.region:
        window.measure_dock.show()
    if compare := tables.compare:
        window.likeness.white.setText("" if compare.white is None else f"{compare.white:.10g}")
        layout = Layout(compare.layout.capitalize())
        canvas.arrange(layout=layout, wipe_share=compare.wipe)
        window.compare_controls.choose_gain(compare.amplification)
    window.comparer.restore(workspace.reference)
    if workspace.remark:
        window.notice.report(workspace.remark)
    elif lost:
        window.notice.report(
            f"The image has changed, so {' and '.join(lost)} could not be restored"
        )


def _restore_frame(window: "MainWindow", table: t.ImageTable) -> bool:
    showing = window.showing
    if 0 < table.series < len(showing.series_names):
        showing.show_series(table.series)
    if 0 < table.frame < showing.stack.positions:
        showing.show_position(table.frame)
    return (showing.series, showing.position) == (table.series, table.frame)


def _restore_display(window: "MainWindow", table: t.DisplayTable) -> bool:
    table = migrated(table, window.canvas.source.format, window.showing.stack.metadata)
    canvas, composite = window.canvas, tuple(sorted(set(table.composite)))
    layout = canvas.source.format
    if len(table.limits) != layout.colour_channels or len(composite) > most_shown(layout):
        return False
    tables = Display.plain(layout, window.showing.stack.metadata).tables
    colours = (bytes.fromhex(text[1:]) for text in table.colours)
    display = replace(
        canvas.contrast.display,
        composite=composite,
        ranges=tuple(table.limits),
        colours=tuple((red, green, blue) for red, green, blue in colours),
        alone=table.alone,
        colour_map=colour_maps.colour_map(table.colour_map),
        tables=tuple(own if c in table.tables else b"" for c, own in enumerate(tables)),
    )
    canvas.show_display(Choice(display, table.automatic, Fit.NOTHING))
    return True
