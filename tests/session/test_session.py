"""The session, its history and its file, with no window."""

from dataclasses import FrozenInstanceError, dataclass, replace
from enum import Enum
from typing import Annotated

import msgspec
import numpy as np
import pytest
import tifffile

from tileloupe.gui.session import workspace
from tileloupe.gui.session.camera import View
from tileloupe.gui.session.comparison import Arrangement, Layout, Reference
from tileloupe.gui.session.display import DisplayChoice
from tileloupe.gui.session.regions import MOST_REGIONS, Regions
from tileloupe.gui.session.session import Session
from tileloupe.gui.session.store import SessionStore
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.statistics.regions import Kind, Region
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.metadata import PixelSize
from tileloupe.tiles.source import ArraySource

BLANK = ArraySource(np.zeros((30, 40, 1), np.uint16))
MICRON = PixelSize(1, 1, "µm")


class Shape(Enum):
    CROSS = "cross"
    RING = "ring"


@dataclass(frozen=True)
class WithMarker(Session):
    """What a contributor adds for a new setting: a field, and nothing else."""

    marker: tuple[Shape, float] = (Shape.CROSS, 1.0)
    line_width: Annotated[int, msgspec.Meta(ge=1, le=8)] = 1


@pytest.fixture
def store():
    return SessionStore(Session.of(BLANK))


@pytest.fixture
def image(tmp_path):
    opened = []

    def image(name, shape=(30, 40), dtype="u2", **options):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        tifffile.imwrite(path, np.zeros(shape, dtype), photometric="minisblack", **options)
        opened.append(ImageFile(path))
        return opened[-1]

    yield image
    for each in opened:
        each.close()


def blur(store, sigma, gesture=None):
    store.edit("blur", store.session.with_chain(parse_chain([f"gaussian:sigma={sigma}"])), gesture)


def sigma_in(store):
    return store.session.chain[0].values[0] if store.session.chain else None


def with_limits(session, low, high):
    return session.with_display(
        DisplayChoice(replace(session.display.display, ranges=((low, high),)))
    )


def reopened(path, into):
    found = workspace.load(path, FILTERS, Limits.from_environment())
    return found.applied_to(into, lambda _name: None)


def test_a_session_cannot_be_changed_in_place(store):
    with pytest.raises(FrozenInstanceError):
        store.session.chain = ()


def test_undo_and_redo_retrace_the_edits_and_a_new_edit_ends_redo(store):
    blur(store, 1)
    blur(store, 2)
    seen = []
    for move in (store.undo, store.undo, store.undo, store.redo, store.redo, store.redo):
        move()
        seen.append(sigma_in(store))
    assert seen == [1, None, None, 1, 2, 2]
    store.undo()
    blur(store, 3)
    store.redo()
    assert sigma_in(store) == 3


def test_a_drag_is_one_step_and_no_step_if_it_ends_where_it_began(store):
    blur(store, 1)
    first, second = object(), object()
    for sigma, gesture in ((2, first), (3, first), (4, second), (3, second)):
        blur(store, sigma, gesture)
    store.undo()
    assert sigma_in(store) == 1


def test_undo_leaves_the_view_where_the_user_has_moved_it(store):
    blur(store, 1)
    store.set(replace(store.session, view=View(4, (3, 5))))
    store.undo()
    assert (store.session.chain, store.session.view) == ((), View(4, (3, 5)))


def test_only_the_last_500_steps_are_kept(store):
    for white in range(1, 503):
        store.edit("white", replace(store.session, white=white))
    for _ in range(502):
        store.undo()
    assert store.session.white == 2
    assert not store.history.value.is_saved


def test_work_counts_as_saved_exactly_where_it_was_saved(store):
    blur(store, 1)
    store.mark_saved()
    seen = []
    for move in (store.undo, store.redo, store.undo, lambda: blur(store, 2)):
        move()
        seen.append(store.history.value.is_saved)
    assert seen == [False, True, False, False]


def test_a_view_hears_only_of_its_own_part(store):
    heard = []
    store.watch(lambda session: session.chain, lambda: heard.append(sigma_in(store)))
    store.set(replace(store.session, view=View(2, (1, 1))))
    blur(store, 1)
    blur(store, 1)
    store.undo()
    assert heard == [None, 1, None]


def test_the_next_image_keeps_the_view_and_display_only_if_it_is_alike(image):
    session = replace(with_limits(Session.of(image("a.tif")), 5, 9), view=View(4, (3, 5)))
    alike = session.with_next_image(image("b.tif"))
    assert (alike.view, alike.display.display.ranges) == (View(4, (3, 5)), ((5, 9),))
    other = alike.with_next_image(image("c.tif", (9, 9), "u1"))
    assert (other.view, other.display.display.ranges) == (View(), ((0, 255),))
    assert other.with_next_image(image("d.tif")).display.display.ranges == ((5, 9),)


def test_a_pixel_size_applies_to_the_folder_unless_a_file_states_another(image):
    stated = {"ome": True, "metadata": {"PhysicalSizeX": 2, "PhysicalSizeY": 2}}
    session = Session.of(image("a.tif")).with_pixel_size(MICRON)
    others = image("b.tif"), image("c.tif", **stated), image("elsewhere/a.tif")
    sizes = [session.with_next_image(each).pixel_size for each in others]
    assert sizes == [MICRON, PixelSize(2, 2, "µm"), None]


def test_a_workspace_gives_back_the_session(image, tmp_path):
    session = Session.of(image("a.tif", (5, 30, 40)), parse_chain(["median", "invert"]))
    session = replace(
        with_limits(session.at_position(3), 5, 9).with_pixel_size(MICRON),
        view=View(4, (3, 5)),
        regions=session.regions.with_new(Region.between("", (1, 2), (8, 9), Kind.LINE)),
        reference=Reference(parse_chain(["box"])),
        arrangement=Arrangement(Layout.FLICKER, 0.25, 30),
        white=4095,
    )
    workspace.save(tmp_path / "a.toml", session)
    found, remark = reopened(tmp_path / "a.toml", Session.of(BLANK))
    for name in ("chain", "view", "regions", "reference", "arrangement", "white", "pixel_size"):
        assert getattr(found, name) == getattr(session, name), name
    assert (found.cursor.file.path.name, found.cursor.position, remark) == ("a.tif", 3, "")
    assert found.display.display == session.display.display
    found.cursor.file.close()


def test_a_workspace_with_the_most_corners_can_be_opened_again(tmp_path):
    rings = np.random.default_rng(0).uniform(-999, -100, (MOST_REGIONS, 100, 2))
    regions = Regions().with_more([Region.of("a", Kind.POLYGON, [ring]) for ring in rings])
    with pytest.raises(TileloupeError, match="corners in all"):
        regions.without_selected().with_new(Region.of("", Kind.LINE, [np.ones((101, 2))]))
    workspace.save(tmp_path / "a.toml", replace(Session.of(BLANK), regions=regions))
    assert reopened(tmp_path / "a.toml", Session.of(BLANK))[0].regions == regions


def test_a_new_field_is_undone_and_saved_with_no_further_code(tmp_path):
    store, path = SessionStore(WithMarker.of(BLANK)), tmp_path / "a.toml"
    store.edit("the marker", replace(store.session, marker=(Shape.RING, 2.5)))
    marked = store.session
    workspace.save(path, marked)
    store.undo()
    assert store.session.marker == (Shape.CROSS, 1.0)
    assert reopened(path, store.session)[0].marker == (Shape.RING, 2.5)
    workspace.save(path, store.session)
    assert "session" not in path.read_text(encoding="utf-8")
    assert reopened(path, marked)[0].marker == (Shape.CROSS, 1.0)


@pytest.mark.parametrize("key", ["line_width", "Line-Width", "LINEWIDTH"])
def test_a_settings_name_may_be_spelt_as_freely_as_a_parameters(tmp_path, key):
    (tmp_path / "a.toml").write_text(f"version = 1\n[session]\n{key} = 3\n", encoding="utf-8")
    assert reopened(tmp_path / "a.toml", WithMarker.of(BLANK))[0].line_width == 3


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("maker = 1", "no setting 'maker'"),
        ("marker = 1", "'marker' is wrong"),
        ("line_width = 9", "'line_width' is wrong.* 8"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, line, named):
    (tmp_path / "a.toml").write_text(f"version = 1\n[session]\n{line}\n", encoding="utf-8")
    with pytest.raises(TileloupeError, match=named):
        reopened(tmp_path / "a.toml", WithMarker.of(BLANK))


def test_a_drag_that_goes_on_in_another_kind_of_image_is_undone_in_both(image):
    store, drag = SessionStore(Session.of(first := image("a.tif"))), object()
    plain = store.session.display
    store.edit("the limits", with_limits(store.session, 5, 9), drag)
    store.set(store.session.with_next_image(image("b.tif", dtype="f4")))
    other_plain = store.session.display
    store.edit("the limits", with_limits(store.session, 1, 2), drag)
    store.undo()
    assert store.session.display is other_plain
    assert store.session.with_next_image(first).display is plain
