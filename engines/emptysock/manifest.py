"""The IDE's project file."""

from pathlib import Path

from msgspec import Struct, field

from ...bridge.config import Text, convert
from ...bridge.system.files import parse_json, read_bytes

MANIFEST = "emptysock.project.json"
# The IDE also saves its editors' data there.
MAX_MANIFEST = 64 << 20


class Resolution(Struct):
    width: int = 1280
    height: int = 720


class Manifest(Struct, rename="camel"):
    entry_point: Text | None = None
    target_resolution: Resolution = field(default_factory=Resolution)


def read_manifest(root: Path) -> Manifest:
    if not (root / MANIFEST).is_file():
        return Manifest()
    fields = parse_json(read_bytes(root / MANIFEST, MAX_MANIFEST, MANIFEST), MANIFEST)
    return convert(fields, Manifest, MANIFEST, closed=False)
