"""EXR sorts channels by name and takes any called A for alpha, so our files note what was meant."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

ATTRIBUTE = "tileloupe:channels"


def description(names: Sequence[str], has_alpha: bool) -> str:
    return json.dumps({"names": list(names), "has_alpha": has_alpha})


def channel_order(spec: Any) -> tuple[tuple[int, ...], bool]:
    """OpenImageIO's number for each of our channels, and whether the last is alpha."""
    names = list(spec.channelnames)
    # Another program may have kept the attribute and changed the channels.
    with suppress(ValueError, TypeError, KeyError):
        noted = json.loads(spec.get_string_attribute(ATTRIBUTE))
        if sorted(noted["names"]) == sorted(names):
            has_alpha = bool(noted["has_alpha"]) and len(names) > 1
            return tuple(map(names.index, noted["names"])), has_alpha
    has_alpha = len(names) > 1 and 0 <= spec.alpha_channel < len(names)
    order = sorted(range(len(names)), key=lambda channel: channel == spec.alpha_channel)
    return tuple(order), has_alpha
