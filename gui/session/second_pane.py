"""What the second pane of a comparison shows, as a session of its own."""

from dataclasses import replace

from tileloupe.gui.session.cursor import ImageCursor
from tileloupe.gui.session.display import display_kind
from tileloupe.gui.session.session import Session
from tileloupe.kernels.chain.steps import enabled_steps
from tileloupe.kernels.filters.geometry import moves_the_scene, placing_step
from tileloupe.kernels.statistics.similarity import check_alike
from tileloupe.tiles.affine import Affine


def matching_frame(other: ImageCursor, own: ImageCursor) -> ImageCursor:
    """The other file's frame that goes with ours. Raises ImageError if their shapes differ."""
    series = own.series if own.series < len(other.series_names) else 0
    if other.series != series:
        other = ImageCursor.on(other.image, series)
    is_stack = other.stack.positions > 1  # One frame can be the reference for a whole stack.
    check_alike(
        own.source, other.source, (own.stack.axes, other.stack.axes) if is_stack else ((), ())
    )
    return other.at(own.position) if is_stack and other.position != own.position else other


def second_session(session: Session, cursor: ImageCursor, is_like_result: bool) -> Session:
    """Its picture lies as the first pane's does, so that one camera serves both.

    `cursor` is the session's own, or the other file's. That is like the image, or like its result.
    """
    reference = session.reference
    assert reference
    chain = session.chain if reference.chain is None else reference.chain
    second = replace(
        session, cursor=cursor, chain=chain, strategy=reference.strategy or session.strategy
    )
    own, theirs = _ground_of(session.shown), _ground_of(second.shown)
    if is_like_result or second.staging.refusal:
        return second
    moves = [step for step in enabled_steps(session.chain) if moves_the_scene(step)]
    if not any(map(moves_the_scene, enabled_steps(chain))):
        # The same steps give the same pixels, as a warp would not.
        return replace(second, chain=(*chain, *moves)) if moves else second
    if own == theirs:
        return second
    move = theirs[0].inverse.then(own[0])
    return replace(second, chain=(*chain, placing_step(move, *own[1:])))


def shares_display_with(session: Session, second: Session) -> bool:
    """Two files do if they can, to be compared by eye. Two results do if they are alike."""
    if second.cursor is not session.cursor:
        return session.shown.source.format.channels == second.shown.source.format.channels
    if session.counts_objects:  # The result is then a mask, whose limits would hide the original.
        return False
    return display_kind(session.shown) == display_kind(second.shown)


def _ground_of(cursor: ImageCursor) -> tuple[Affine, int, int]:
    return cursor.source.placement, cursor.source.width, cursor.source.height
