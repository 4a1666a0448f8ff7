"""Reading and writing a workspace file. It names kernels, but loads none unless told to."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from tileloupe.gui.session import conversion
from tileloupe.gui.session.comparison import Reference
from tileloupe.gui.session.conversion import ColourMaps, located
from tileloupe.gui.session.display import COLOUR_MAP_NAMES
from tileloupe.gui.session.session import Session
from tileloupe.gui.session.tables import DisplayTable, Tables
from tileloupe.kernels.chain import recipe
from tileloupe.kernels.chain.steps import Chain, spelling_key
from tileloupe.kernels.chain.syntax import Catalog
from tileloupe.kernels.chain.user_kernel import UserFilter, added_to, load_kernel
from tileloupe.kernels.objects.options import ObjectOptions
from tileloupe.tiles.errors import ImageError, TileloupeError
from tileloupe.tiles.image import ImageFile, open_to_view
from tileloupe.tiles.limits import Limits

SUFFIX = ".toml"
_CHOICES = "kind", "layout", "colour_map"


class NeedsKernels(TileloupeError):
    """The workspace uses kernel files that have not been loaded."""


class LacksImage(TileloupeError):
    """The workspace's image cannot be opened."""


@dataclass(frozen=True)
class Workspace:
    """A workspace file that has been read and checked, with its images and kernels open."""

    path: Path
    tables: Tables
    chain: Chain
    object_options: ObjectOptions | None
    catalog: Catalog
    image: ImageFile | None
    paths: list[Path]
    reference: Reference | None
    remark: str = ""
    """Why there is no reference, although the file names one."""

    @property
    def is_only_a_recipe(self) -> bool:
        return self.tables == Tables()

    def applied_to(self, session: Session, maps: ColourMaps) -> tuple[Session, str]:
        """The session that the file holds, and a remark on anything that had to be left out.

        A workspace that names no image applies to the one that is open. Raises TileloupeError.
        """
        if self.image:
            session = session.with_image(self.image).with_named_files(self.paths)
        session = replace(
            session,
            catalog=self.catalog,
            chain=self.chain,
            # [view] has the pixel size too.
            object_options=replace(self.object_options or ObjectOptions(), pixel_size=None),
            reference=self.reference,
            workspace_path=self.path,
        )
        with recipe.explained_loading(self.path):
            session, lost = conversion.with_tables(session, self.tables, maps)
        if lost and not self.remark:
            return session, f"The image has changed, so {' and '.join(lost)} could not be restored"
        return session, self.remark


def save(path: Path, session: Session) -> None:
    """Raises TileloupeError."""
    tables = conversion.tables_of(session, path.resolve().parent)
    # Through JSON, which makes a list of each tuple.
    more = json.loads(json.dumps(msgspec.to_builtins(tables)))
    recipe.save(path, session.chain, _objects_table(path, session) | more)


def save_recipe(path: Path, session: Session) -> None:
    """Raises TileloupeError."""
    recipe.save(path, session.chain, _objects_table(path, session))


def _objects_table(path: Path, session: Session) -> dict[str, Any]:
    if not session.counts_objects and session.object_options == ObjectOptions():
        return {}
    return {"objects": session.whole_object_options.as_table(path.resolve().parent)}


def load(
    path: Path,
    catalog: Catalog,
    limits: Limits,
    loads_kernels: bool = False,
    found_at: Path | None = None,
) -> Workspace:
    """`found_at` is where its image has gone. Raises TileloupeError."""
    folder = path.resolve().parent
    with recipe.explained_loading(path):
        document = recipe.read(path)
        filters, objects = document.pop("filter", []), document.pop("object", None)
        listed = {
            k: [v] if k in ("kernel", "image", "region") and isinstance(v, dict) else v
            for k, v in document.items()
        }
        tables = msgspec.convert(_tidied(listed), Tables, strict=False)
    catalog = _with_kernels(path, tables, catalog, loads_kernels)
    with recipe.explained_loading(path):
        chain = recipe.chain_of(filters, folder, catalog)
        options = None if objects is None else ObjectOptions.of_table(objects, folder)
        paths, compared = [located(each, folder) for each in tables.image], tables.compare
        other = recipe.chain_of(compared.filter, folder, catalog) if compared else ()
        if tables.display:
            _check(tables.display)
    paths = [found_at] if found_at else paths
    try:
        stacked = [paths[0].parent / name for name in tables.image[0].stack] if tables.image else []
        image = (
            open_to_view((paths[0], *stacked) if stacked else paths[0], limits) if paths else None
        )
    except ImageError as error:
        raise LacksImage(f"the workspace's image is not at hand: {error}") from error
    found = Workspace(path, tables, chain, options, catalog, image, paths, None)
    if not compared:
        return found
    try:
        file = open_to_view(located(compared, folder), limits) if compared.path else None
    except ImageError as error:
        return replace(found, remark=f"The comparison is left out: {error}")
    return replace(found, reference=Reference(None if compared.filters_both else other, file))


def _tidied(value: Any) -> Any:
    """Letter case does not matter, as in a recipe. Filters and settings are left as they are."""
    if isinstance(value, list):
        return list(map(_tidied, value))
    if not isinstance(value, dict):
        return value
    tidy = {}
    for key, inner in value.items():
        name = key.lower().replace("-", "_").replace("color", "colour").replace("center", "centre")
        if name in ("filter", "session"):
            tidy[name] = inner
        elif name in _CHOICES and isinstance(inner, str):
            tidy[name] = inner.lower()
        else:
            tidy[name] = _tidied(inner)
    return tidy


def _with_kernels(path: Path, tables: Tables, catalog: Catalog, loads: bool) -> Catalog:
    known = {spelling_key(f.path.stem) for f in catalog.values() if isinstance(f, UserFilter)}
    named = (located(each, path.resolve().parent) for each in tables.kernel)
    lacking = [each for each in named if spelling_key(each.stem) not in known]
    if lacking and not loads:
        names = ", ".join(map(str, lacking))
        raise NeedsKernels(f"{path.name} uses code that is loaded only if you say so: {names}")
    for each in lacking:
        catalog = added_to(catalog, load_kernel(each))
    return catalog


def _check(display: DisplayTable) -> None:
    count, shown = len(display.limits), [*display.composite, display.alone or 0]
    if display.colour_map not in COLOUR_MAP_NAMES:
        names = ", ".join(COLOUR_MAP_NAMES)
        raise TileloupeError(f"there is no colour map {display.colour_map!r}; there are {names}")
    if len(display.colours) != count or not display.composite or max(shown) >= count:
        raise TileloupeError(
            "[display] needs limits and a colour for each channel, and one to show"
        )
    if not all(0 < high - low < 1e308 for low, high in display.limits):
        raise TileloupeError("each pair of limits has the lower one first")
