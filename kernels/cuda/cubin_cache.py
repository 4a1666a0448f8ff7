"""Compiled kernels on disk. Losing or damaging any of it costs only a compile."""

import hashlib
from contextlib import suppress

import platformdirs

from tileloupe.tiles.atomic import write_atomically

_MAX_FILES = 2000
_DIGEST_BYTES = hashlib.sha256().digest_size


class CubinCache:
    """A folder of compiled kernels, named by a hash of their code and the compiler's settings."""

    def __init__(self, compiler_identity: str) -> None:
        self.folder = platformdirs.user_cache_path("tileloupe") / "cubins"
        self._identity = compiler_identity

    def _name(self, code: str) -> str:
        return hashlib.sha256(f"{self._identity}\n{code}".encode()).hexdigest()

    def load(self, code: str) -> bytes | None:
        with suppress(OSError):
            content = (path := self.folder / self._name(code)).read_bytes()
            with suppress(OSError):  # What is in use is the last to be dropped.
                path.touch()
            digest, cubin = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
            if digest == hashlib.sha256(cubin).digest():
                return cubin
        return None

    def store(self, code: str, cubin: bytes) -> None:
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self.folder / self._name(code), hashlib.sha256(cubin).digest() + cubin)
            files = list(self.folder.iterdir())
            if len(files) > _MAX_FILES:
                for oldest in sorted(files, key=lambda file: file.stat().st_mtime)[
                    : _MAX_FILES // 4
                ]:
                    oldest.unlink()
