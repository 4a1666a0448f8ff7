"""The session, and those edits of it that touch more than one field."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from tileloupe.gui.session.camera import View
from tileloupe.gui.session.comparison import Arrangement, Reference
from tileloupe.gui.session.cursor import ImageCursor
from tileloupe.gui.session.display import DisplayChoice, display_kind, first_display
from tileloupe.gui.session.object_query import ObjectQuery
from tileloupe.gui.session.regions import Regions
from tileloupe.interop.strategies import AUTO
from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.chain.parameters.choices import find_channels
from tileloupe.kernels.chain.steps import (
    IS_BOUNDARY,
    Chain,
    Step,
    enabled_steps,
    split_at_last_boundary,
)
from tileloupe.kernels.chain.syntax import Catalog
from tileloupe.kernels.chain.user_kernel import UserFilter
from tileloupe.kernels.compile.plan import check_halo
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.objects.inputs import original_chain, with_levels_in
from tileloupe.kernels.objects.options import ObjectOptions
from tileloupe.kernels.stages.shape import moved_pixel_size
from tileloupe.kernels.stages.stacks import origin_position
from tileloupe.tiles.image import OpenImage
from tileloupe.tiles.metadata import PixelSize
from tileloupe.tiles.source import Source, bounds_of

IN_OWN_TABLE = {"saved": "by conversion.py, in a table of its own"}
NOT_SAVED = {"saved": "never"}
PIXEL_SIZE_PARTS = "pixel_sizes", "cursor.series_id", "shown.stage"
"""What the picture's pixel size and the regions' places follow, which is quicker to watch."""


class Staging(NamedTuple):
    """A chain, cut after its last boundary."""

    shown: ImageCursor
    """What the steps up to there make of the image."""
    filters: Chain
    """The rest, which the canvas runs on that."""
    refusal: str = ""
    """Why a boundary does not suit the image, if one does not."""


@dataclass(frozen=True)
class Session:
    """Everything that the user has decided in one window. An edit makes a new one.

    To add a setting, add a field with a default, and change it with `SessionStore.edit`. It is
    then undone, kept in a workspace's [session] table and recovered after a crash, with no further
    code. Only a field that is marked IN_OWN_TABLE or NOT_SAVED stays out of that table. TOML has
    no None, so a field may be None only where that is its default.
    """

    cursor: ImageCursor = field(metadata=IN_OWN_TABLE)
    displays: Mapping[object, DisplayChoice] = field(metadata=IN_OWN_TABLE)
    """For each kind of image that has been on show."""
    named_files: tuple[Path, ...] = field(default=(), metadata=IN_OWN_TABLE)
    """Files that were opened together. Page Down goes through them in place of the folder."""
    catalog: Catalog = field(default_factory=lambda: FILTERS, metadata=IN_OWN_TABLE)
    """The built-in filters, and the newest version of each kernel that the user has loaded."""
    chain: Chain = field(default=(), metadata=IN_OWN_TABLE)
    view: View = field(default=View(), metadata=IN_OWN_TABLE)
    regions: Regions = field(default=Regions(), metadata=IN_OWN_TABLE)
    pixel_sizes: Mapping[object, PixelSize] = field(default_factory=dict, metadata=IN_OWN_TABLE)
    """The user's own, by folder and by the size that a file states."""
    reference: Reference | None = field(default=None, metadata=IN_OWN_TABLE)
    arrangement: Arrangement = field(default=Arrangement(), metadata=IN_OWN_TABLE)
    white: float | None = field(default=None, metadata=IN_OWN_TABLE)
    """For PSNR and SSIM, in place of the type's."""
    object_options: ObjectOptions = field(default=ObjectOptions(), metadata=IN_OWN_TABLE)
    counts_objects: bool = False
    fills_objects: bool = False
    selected_object: int | None = field(default=None, metadata=NOT_SAVED)
    """By its first pixel, which stays while other objects come and go."""
    strategy: str = field(default=AUTO, metadata=NOT_SAVED)
    shows_grid: bool = field(default=False, metadata=NOT_SAVED)
    marks_clipping: bool = field(default=False, metadata=NOT_SAVED)
    plays_fast: bool = field(default=False, metadata=NOT_SAVED)
    """Whether a stack is being played too fast for the contrast to be fitted to each frame."""
    workspace_path: Path | None = field(default=None, metadata=NOT_SAVED)
    """Where Save writes."""

    @classmethod
    def of(
        cls,
        image: OpenImage | Source,
        chain: Chain = (),
        catalog: Catalog = FILTERS,
        paths: Sequence[Path] = (),
    ) -> Self:
        """A new session on an image. `paths` are all the files that the user has named."""
        cursor = ImageCursor.on(image)
        displays: dict[object, DisplayChoice] = {
            display_kind(cursor): DisplayChoice.default_for(cursor)
        }
        return cls(cursor, displays, catalog=catalog, chain=chain).with_named_files(paths)

    @property
    def shows_original(self) -> bool:
        """Whether the picture is without the filters, as the ground for the objects' outlines."""
        return self.counts_objects and not self.reference

    @cached_property
    def staging(self) -> Staging:
        """Of the picture."""
        result = self._staged(self.chain)
        if result.refusal or not self.counts_objects:
            return result
        return self._staged(self.shown_chain)

    @property
    def shown_chain(self) -> Chain:
        return original_chain(self.chain) if self.shows_original else self.result_chain

    @property
    def result_chain(self) -> Chain:
        """The chain, with its levels found as the count of one channel's objects finds them."""
        channel = self.counted_channel
        return self.chain if channel is None else with_levels_in(self.chain, channel)

    @property
    def counted_channel(self) -> int | None:
        """The one of the result's several channels whose objects are counted."""
        if self.counts_objects and (channel := self.object_options.channel) is not None:
            with suppress(FilterError):  # The count says what is wrong.
                names = self.cursor.reshaper.stage_for(self.chain).shape.channel_names
                return find_channels([channel], names)[0] if len(names) > 1 else None
        return None

    @property
    def whole_object_options(self) -> ObjectOptions:
        """With the user's own pixel size, as a search and a recipe take it."""
        return replace(self.object_options, pixel_size=self.own_pixel_size)

    @cached_property
    def object_query(self) -> ObjectQuery | None:
        if not self.counts_objects or self.staging.refusal:
            return None
        chain = enabled_steps(self.chain)
        return ObjectQuery(self.cursor, chain, self.whole_object_options)

    def _staged(self, chain: Chain) -> Staging:
        if not any(map(IS_BOUNDARY, chain)):
            return Staging(self.cursor, chain)
        head, filters = split_at_last_boundary(chain)
        try:
            return Staging(self.cursor.reshaped(head), filters)
        except FilterError as error:
            return Staging(self.cursor, (), str(error))

    @cached_property
    def shown(self) -> ImageCursor:
        """The image that the canvas shows. `cursor` is the one that the chain starts from."""
        return self.staging.shown

    def before_step(self, index: int) -> ImageCursor:
        """The image as the boundaries before that step leave it, as far as they suit it."""
        head, _ = split_at_last_boundary(self.chain[:index])
        with suppress(FilterError):
            return self.cursor.reshaped(head) if head else self.cursor
        return self.cursor

    @cached_property
    def display(self) -> DisplayChoice:
        kind = display_kind(self.shown)
        return self.displays.get(kind) or first_display(kind)

    @property
    def shown_regions(self) -> Regions:
        """Where they lie in the picture."""
        return self.regions.seen_in(self.shown.source.placement)

    @property
    def own_pixel_size(self) -> PixelSize | None:
        return self.pixel_sizes.get(self._pixel_size_key) if self.pixel_sizes else None

    @property
    def image_pixel_size(self) -> PixelSize | None:
        """The user's, or else the file's."""
        return self.own_pixel_size or self.cursor.stack.metadata.pixel_size

    @property
    def pixel_size(self) -> PixelSize | None:
        """That of the picture, after any resizing or turning."""
        size, stage = self.image_pixel_size, self.shown.stage
        return moved_pixel_size(size, stage.placement) if size and stage else size

    @property
    def _pixel_size_key(self) -> object:
        return self.cursor.folder, self.cursor.stack.metadata.pixel_size

    def with_image(self, image: OpenImage | Source) -> Self:
        """Start another job, with the view and the display fitted anew. The chain stays."""
        return replace(self._with_fresh(ImageCursor.on(image)), workspace_path=None)

    def with_next_image(self, image: OpenImage | Source) -> Self:
        """Show it as the one before was shown, as far as its size and type allow."""
        earlier, moved = self.shown, self._with_cursor(self.cursor.in_next_image(image))
        has_window = earlier.stack.metadata.display_ranges
        # A window that came with the file before is no choice of the user's.
        if has_window and moved.display.display == DisplayChoice.default_for(earlier).display:
            return moved.with_display(DisplayChoice.default_for(moved.shown))
        return moved

    def with_live_frame(self, frame: Source) -> Self:
        if frame.stream_id is self.cursor.source.stream_id:
            return replace(self, cursor=self.cursor.on_next_frame(frame))
        return self.with_next_image(frame)

    def in_series(self, series: int) -> Self:
        return self._with_fresh(ImageCursor.on(self.cursor.image, series))

    def at_position(self, position: int) -> Self:
        return replace(self, cursor=self.cursor.at(position), selected_object=None)

    def at_shown_position(self, position: int) -> Self:
        """For a position among the frames on show, which a projection makes fewer."""
        stage = self.shown.stage
        return self.at_position(
            origin_position(stage, position, self.cursor.position) if stage else position
        )

    def looking_as(self, earlier: "Session") -> Self:
        """With the view on the same part of the scene, after a boundary has moved that."""
        old, new = earlier.shown.source, self.shown.source
        if (old.placement, bounds_of(old)) == (new.placement, bounds_of(new)):
            return self
        move = old.placement.inverse.then(new.placement)
        return replace(self, view=self.view.moved(move, (new.width, new.height)))

    def _with_fresh(self, cursor: ImageCursor) -> Self:
        moved = replace(self._with_cursor(cursor), view=View())
        return moved.with_display(DisplayChoice.default_for(moved.shown))

    def _with_cursor(self, cursor: ImageCursor) -> Self:
        old, new, options = self.cursor.source, cursor.source, self.object_options
        paths = {each.file and each.file.path for each in (self.cursor, cursor)}
        return replace(
            self,
            cursor=cursor,
            # A label image belongs to one image.
            object_options=options if len(paths) == 1 else replace(options, from_labels=None),
            displays={display_kind(cursor): DisplayChoice.default_for(cursor), **self.displays},
            view=self.view if bounds_of(old) == bounds_of(new) else View(),
            selected_object=None,
            white=self.white if old.stored_format.dtype == new.stored_format.dtype else None,
        )

    def with_named_files(self, paths: Sequence[Path]) -> Self:
        """One file alone is no list, and leaves Page Down to its folder."""
        return replace(self, named_files=tuple(paths) if len(paths) > 1 else ())

    def with_display(self, choice: DisplayChoice) -> Self:
        return replace(self, displays={**self.displays, display_kind(self.shown): choice})

    def with_pixel_size(self, size: PixelSize | None) -> Self:
        """It also applies to the folder's other files, unless they state a different one."""
        sizes = {key: each for key, each in self.pixel_sizes.items() if key != self._pixel_size_key}
        if size:
            sizes[self._pixel_size_key] = size
        return replace(self, pixel_sizes=sizes)

    def with_chain(self, chain: Chain) -> Self:
        """Raises FilterError if its radii add up to too much."""
        check_halo(chain)
        return replace(self, chain=chain)

    def with_suitable_chain(self, chain: Chain) -> Self:
        """The same, and also if a boundary does not suit the image, unless one did not before."""
        session = self.with_chain(chain)
        if session.staging.refusal and not self.staging.refusal:
            raise FilterError(session.staging.refusal)
        return session

    def with_recipe(self, chain: Chain, options: ObjectOptions | None) -> Self:
        """One that has options for objects starts counting them. Raises FilterError."""
        session = self.with_suitable_chain(chain)
        return session.counting_with(options) if options else session

    def counting_with(self, options: ObjectOptions) -> Self:
        """With a recipe's options. The regions that are searched stay, unless it has its own."""
        session = self.with_pixel_size(options.pixel_size) if options.pixel_size else self
        inside = options.inside or self.object_options.inside
        own = replace(options, inside=inside, pixel_size=None)
        return replace(session, object_options=own, counts_objects=True)

    def with_regions(self, regions: Regions) -> Self:
        """A search inside some of them follows those that are changed or deleted."""
        old, new = self.regions.items, regions.items
        successors = dict(zip(old, new, strict=True)) if len(old) == len(new) else {}
        followed = (successors.get(each, each) for each in self.object_options.inside)
        inside = tuple(each for each in followed if each in new or each not in old)
        options = replace(self.object_options, inside=inside)
        return replace(self, regions=regions, object_options=options)

    def with_newest_kernels(self) -> Self:
        """Bring each step up to the catalog's version of its filter. Raises as `with_chain`."""
        filters = (step.filter for step in self.chain)
        newest = (self.catalog.get(f.name, f) if isinstance(f, UserFilter) else f for f in filters)
        return self.with_chain(tuple(map(_carried_over, self.chain, newest)))


def _carried_over(step: Step, new: Filter) -> Step:
    """The step in a new version of its filter, with every value that this still takes."""
    if step.filter is new:
        return step
    fresh = Step.with_defaults(new)
    for parameter, value in step.settings.items():
        if value != parameter.default:
            with suppress(FilterError):
                fresh = fresh.updated({parameter.name: parameter.plain(value)})
    return fresh
