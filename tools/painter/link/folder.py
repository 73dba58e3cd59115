"""A granted map's files, as the page may use them. These all block."""

import stat
from pathlib import Path, PurePosixPath

from ....bridge.system.files import inside, read_bytes, write_atomic
from ....protocol.codec import MAX_MESSAGE
from ....protocol.errors import Failure, excerpt
from .queries import Grant

METADATA = "metadata.json"
LOCK = "edit.lock"
LAYERS = "layers"
_KINDS = (".json", ".png", ".webp", ".jpg", ".jpeg")


class MapFile:
    def __init__(self, grant: Grant, relative: str) -> None:
        """Fails unless this is one of the map's own files, both as named and once links are resolved."""
        root, self._name = Path(grant.root), excerpt(relative)
        if not relative or Path(relative).anchor:
            raise Failure("bad-path", f"{self._name!r} is not a relative path.")
        self._path = inside(root, relative)
        if not self._path.is_relative_to(root):
            raise Failure("outside-root", "The map's folder has been replaced by a link.")
        if not grant.new and not root.is_dir():
            raise Failure("not-found", "The map's folder no longer exists.")
        real = PurePosixPath(*self._path.relative_to(root).parts)
        is_layer = real.is_relative_to(LAYERS) or real in map(PurePosixPath, grant.files)
        if str(real) not in (METADATA, LOCK) and not (is_layer and real.suffix.lower() in _KINDS):
            hint = f"Layer files are pictures or JSON. If this is a new one outside {LAYERS}/, call open_map again."
            raise Failure("not-a-map-file", f"Refused the page {self._name!r}, which is not part of the map.", hint)

    def stat(self) -> dict[str, int]:
        try:
            if stat.S_ISREG((found := self._path.stat()).st_mode):
                return {"size": found.st_size, "mtime": found.st_mtime_ns // 1_000_000}
        except FileNotFoundError, NotADirectoryError:
            pass
        raise Failure("not-found", f"{self._name} does not exist.")

    def read(self) -> tuple[dict[str, int], bytes]:
        # In this order, an edit in between makes the page read the file again. In the other, it would be missed.
        return self.stat(), read_bytes(self._path, MAX_MESSAGE, self._name)

    def write(self, data: bytes) -> dict[str, int]:
        write_atomic(self._path, data)
        return self.stat()

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
