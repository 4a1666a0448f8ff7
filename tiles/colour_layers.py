"""An EXR's channels, grouped into layers by their names."""

from collections.abc import Sequence
from typing import NamedTuple

from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import Group, PixelFormat

_RGB_NAMES = ("r", "g", "b"), ("red", "green", "blue")
_MAIN_NAMES = ("combined", "beauty", "rgba", "rgb", "finalimage", "main", "image", "color")


class ChannelLayer(NamedTuple):
    """Channels that are shown together."""

    name: str
    channels: Group
    """At most three, in the order in which they are shown as red, green and blue."""
    is_rgb: bool = False


def channel_layers(layout: PixelFormat, metadata: Metadata) -> tuple[ChannelLayer, ...]:
    """The main one comes first. An image whose names tell of no layers has none."""
    names = metadata.channel_names[: layout.colour_channels] if metadata.is_linear else ()
    grouped: dict[str, dict[int, str]] = {}
    for channel, name in enumerate(names):
        layer, _, kind = name.rpartition(".")
        grouped.setdefault(layer, {})[channel] = kind.lower()
    loose = grouped.pop("", {})
    layers = [_layer(name, kinds) for name, kinds in grouped.items()]
    own = _rgb_among(loose) or _grey_among(loose)
    if not (own or layers):
        return ()
    layers += [ChannelLayer(names[channel], (channel,)) for channel in loose if channel not in own]
    if own:
        is_rgb = len(own) == 3
        return ChannelLayer("RGB" if is_rgb else names[own[0]], own, is_rgb), *layers
    main = min(layers, key=lambda layer: _rank(layer, layout.associated or ()))
    return main, *(layer for layer in layers if layer is not main)


def _layer(name: str, kinds: dict[int, str]) -> ChannelLayer:
    if rgb := _rgb_among(kinds):
        return ChannelLayer(name, rgb, True)
    others = tuple(channel for channel, kind in kinds.items() if kind not in ("a", "alpha"))
    return ChannelLayer(name, _named(kinds, "xyz") or others[:3] or tuple(kinds)[:1])


def _rgb_among(kinds: dict[int, str]) -> Group:
    return next(filter(None, (_named(kinds, names) for names in _RGB_NAMES)), ())


def _grey_among(kinds: dict[int, str]) -> Group:
    """Y is luminance, unless it is a coordinate."""
    return () if "x" in kinds.values() else _named(kinds, "y")


def _named(kinds: dict[int, str], wanted: Sequence[str]) -> Group:
    """The channels of these kinds, if all are there."""
    channels = {kind: channel for channel, kind in kinds.items()}
    return tuple(channels[kind] for kind in wanted) if channels.keys() >= set(wanted) else ()


def _rank(layer: ChannelLayer, with_alpha: Group) -> tuple[bool, int, bool]:
    name = layer.name.rpartition(".")[2].lower()
    by_name = _MAIN_NAMES.index(name) if name in _MAIN_NAMES else len(_MAIN_NAMES)
    return not layer.is_rgb, by_name, layer.channels[0] not in with_alpha
