import time
from concurrent.futures import CancelledError

import pytest

from tileloupe.tiles.cancelling import Token


def test_progress_is_passed_on_until_the_token_is_cancelled():
    shares = []
    token = Token(shares.append)
    token.report(0.25)
    token.cancel()
    with pytest.raises(CancelledError):
        token.report(0.5)
    assert shares == [0.25]


def test_cancelling_reaches_the_children_and_not_the_parent():
    parent = Token()
    first, second = parent.child(), parent.child().child()
    first.cancel()
    assert (parent.is_cancelled, second.is_cancelled) == (False, False)
    parent.cancel()
    assert second.is_cancelled


def test_the_earliest_deadline_counts():
    token = Token()
    token.cancel(at=time.monotonic() + 3600)
    assert not token.is_cancelled
    token.cancel()
    token.cancel(at=time.monotonic() + 3600)
    assert token.is_cancelled
