"""Scenes in which GL draws and CUDA goes on from there. To add one, list it below."""

from collections.abc import Mapping
from types import MappingProxyType

from tileloupe.interop.scenes.deferred import Deferred
from tileloupe.interop.scenes.reflections import Reflections
from tileloupe.interop.scenes.scene import Scene
from tileloupe.interop.scenes.volume import Volume

_ALL: tuple[type[Scene], ...] = (Volume, Deferred, Reflections)
SCENES: Mapping[str, type[Scene]] = MappingProxyType({scene.name: scene for scene in _ALL})
