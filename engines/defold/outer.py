"""The collection that a launched engine starts with. It runs the game's main collection through a proxy.

No setting gives the engine a fixed `dt`, or more game time than real time: see `CalcTimeStep` in its engine.cpp. But no
frame is longer than `max_time_step`, and a proxy multiplies time. So the limit is set to a microsecond, which every
frame reaches, and the proxy multiplies that back to one step. client/defold/outer.lua is the other half.
"""

from collections.abc import Mapping
from pathlib import Path

# A power of two, so that dividing and multiplying by it round nothing.
FACTOR = 1 << 14
# The settings that are overridden and that a game may read, with the engine's defaults.
_DEFAULTS = {
    "bootstrap.main_collection": "/logic/main.collectionc",
    "collection_proxy.max_count": "8",
    "display.update_frequency": "0",
    "engine.fixed_update_frequency": "60",
    "engine.max_time_step": "0.033333",
    "physics.world_count": "4",
}


def _field(number: int, *parts: str | bytes) -> bytes:
    """A protobuf field that holds a string or a message."""
    data = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    size, length = len(data), b""
    while size > 127:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length + bytes([size]) + data


def _collection(name: str, components: Mapping[str, str]) -> dict[str, bytes]:
    """A collection of one object, by the engine's gameobject_ddf.proto."""
    prototype = b"".join(_field(1, _field(1, key), _field(2, path)) for key, path in components.items())
    instance = _field(2, _field(1, f"/{name}"), _field(2, f"/playbridge/{name}.goc"))
    return {f"{name}.goc": prototype, f"{name}.collectionc": _field(1, f"playbridge_{name}") + instance}


def write(build: Path, settings: Mapping[str, str]) -> Mapping[str, object]:
    """Add the collection to a build with these settings, and give the overrides that start it. Blocks."""
    own = {key: settings.get(key) or default for key, default in _DEFAULTS.items()}

    def number(key: str) -> int:
        return int(own[key] if own[key].isdecimal() else _DEFAULTS[key])

    script = "/playbridge/client.scriptc"
    # Proxies are updated in this order, so the script in `first` runs before anything of the game's frame.
    proxies = {"first": "/playbridge/first.collectionc", "game": own["bootstrap.main_collection"]}
    files = {f"{name}.collectionproxyc": _field(1, path) for name, path in proxies.items()}
    files |= _collection("first", {"first": script})
    files |= _collection(
        "outer", {name: f"/playbridge/{name}.collectionproxyc" for name in proxies} | {"outer": script}
    )
    for name, data in files.items():
        (build / "playbridge" / name).write_bytes(data)
    frequency = number("display.update_frequency") or 60
    return {
        "bootstrap.main_collection": "/playbridge/outer.collectionc",
        "collection_proxy.max_count": max(number("collection_proxy.max_count"), len(proxies)),
        "physics.world_count": number("physics.world_count") + 2,
        "display.update_frequency": 0,
        "display.swap_interval": 0,
        "engine.max_time_step": 1 / frequency / FACTOR,
        "engine.fixed_update_frequency": number("engine.fixed_update_frequency") * FACTOR,
        "playbridge.frequency": frequency,
        "playbridge.factor": FACTOR,
    } | {f"playbridge.own_{key.replace('.', '_')}": value for key, value in own.items()}
