"""One model of the user's games, fed by `playbridge.toml` and by mcp-defold's `projects.json`."""

import tomllib
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from ..protocol.codec import is_object
from ..protocol.errors import Failure, excerpt, suggest
from .system.files import broken, parse_json, read_bytes

TOML = "playbridge.toml"
REGISTRY = "projects.json"
MAX_FILE = 1 << 20

Text = Annotated[str, Meta(min_length=1, pattern=r"^[^\x00]*$")]
Origin = Annotated[str, Meta(pattern=r"^[a-z]+://[^\s/]+$")]
Port = Annotated[int, Meta(ge=1, le=65535)]
S = TypeVar("S", bound=Struct)


class GameConfig(Struct, frozen=True, kw_only=True):
    name: str
    engine: str
    root: Path
    headless: bool = False
    # Any argv, in place of the engine's own launcher.
    run: tuple[str, ...] | None = None
    # Where a game that something else started is found.
    port: int | None = None
    # Whether `port` is merely the engine's usual one.
    usual_port: bool = False
    url: str | None = None
    # The engine or browser to start, if it is not on PATH.
    executable: str | None = None
    run_script: Path | None = None
    test_script: Path | None = None
    # Texts of the errors that the game logs on purpose.
    expected_errors: tuple[str, ...] = ()
    # Whether a LÖVE game finds a gamepad as it loads, and not only once a step has used one.
    gamepad: bool = False
    # Servers that a replay or an exploration may write to, as `scheme://host[:port]`.
    allow_origins: tuple[str, ...] = ()
    # Whether a run may start other programs.
    allow_commands: bool = False
    # Secret variables whose true values the game gets.
    allow_secrets: tuple[str, ...] = ()


class _TomlGame(Struct):
    engine: Text | None = None
    root: Text = "."
    headless: bool = False
    run: Annotated[tuple[Text, ...], Meta(min_length=1)] | None = None
    port: Port | None = None
    url: Annotated[str, Meta(pattern=r"^https?://")] | None = None
    executable: Text | None = None
    run_script: Text | None = None
    test_script: Text | None = None
    expected_errors: tuple[Text, ...] = ()
    gamepad: bool = False
    allow_origins: tuple[Origin, ...] = ()
    allow_commands: bool = False
    allow_secrets: tuple[Text, ...] = ()


class _RegistryGame(Struct, rename="camel"):
    root: Text
    port: Port
    run_script: Text | None = None
    test_script: Text | None = None


@dataclass
class Config:
    # Each game in file order, or why its entry is unusable.
    games: dict[str, GameConfig | Failure] = field(default_factory=dict[str, GameConfig | Failure])
    # Files that could not be read at all.
    problems: list[Failure] = field(default_factory=list[Failure])
    # Why `playbridge.toml` could not be read, which is among those.
    unreadable: Failure | None = None
    # The top-level keys of `playbridge.toml`, for toolsets with settings of their own.
    settings: dict[str, Any] = field(default_factory=dict[str, Any])

    @property
    def usable(self) -> list[GameConfig]:
        return [game for game in self.games.values() if isinstance(game, GameConfig)]


def positive(env: Mapping[str, str], name: str, default: int, most: int = 2**53) -> int:
    """A numeric variable. As in emptysock-mcp, anything but a positive number means the default."""
    with suppress(ValueError, OverflowError):
        if 0 < (number := int(float(env.get(name, "")))) <= most:
            return number
    return default


def convert[S: Struct](entry: object, shape: type[S], where: str, *, closed: bool = True) -> S:
    """A config table as `shape`, or a `bad-config` failure that says `where` and what is wrong."""
    known = shape.__struct_encode_fields__
    if closed and is_object(entry) and (unknown := [key for key in entry if key not in known]):
        raise Failure("bad-config", f"{where}: unknown key {unknown[0]!r}.", suggest(unknown[0], known))
    try:
        return msgspec.convert(entry, shape)
    except msgspec.ValidationError as error:
        raise Failure("bad-config", f"{where}: {str(error).replace('$.', '')}.", "Fix the entry.") from None


def _scripts(entry: _TomlGame | _RegistryGame, root: Path) -> dict[str, Any]:
    return {key: root / path for key in ("run_script", "test_script") if (path := getattr(entry, key))}


def _toml_game(name: str, table: object, project: Path, detect: Callable[[Path], str | None]) -> GameConfig:
    where = f"{TOML}, [games.{name}]"
    entry = convert(table, _TomlGame, where)
    root = project / entry.root
    if not (engine := entry.engine or ("web" if entry.url else detect(root))):
        hint = 'Correct `root`, or set `engine`: "tcp" or "websocket" for a game with a client of its own.'
        raise Failure("bad-config", f"{where}: no known engine's game is in {root}.", hint)
    executable = entry.executable
    if executable and Path(executable).name != executable:
        executable = str(project / executable)
    fields: dict[str, Any] = {"engine": engine.lower(), "root": root, "executable": executable, **_scripts(entry, root)}
    return GameConfig(name=name, **msgspec.structs.asdict(entry) | fields)


def _registry_game(name: str, table: object, registry: Path) -> GameConfig:
    if is_object(table) and isinstance(port := table.get("port"), float) and port.is_integer():
        table = table | {"port": int(port)}  # JSON has one kind of number
    entry = convert(table, _RegistryGame, f"{registry}, entry {name!r}", closed=False)
    root = Path(entry.root).absolute()
    return GameConfig(name=name, engine="defold", root=root, port=entry.port, **_scripts(entry, root))


def name_of_folder(folder: Path) -> str:
    """The name of a game that has no table of its own: one that an agent can send back."""
    return folder.name.encode(errors="replace").decode() or "game"


def _game_tables(settings: dict[str, Any], project: Path) -> object:
    """A game's keys may stand at the top of the file, for a project of one game."""
    bare = {key: value for key, value in settings.items() if key in _TomlGame.__struct_fields__}
    if bare and "games" in settings:
        message = f"{TOML}: {next(iter(bare))} stands at the top, but the file lists its games."
        raise Failure("bad-config", message, "Move it under its game's [games.NAME].")
    return {name_of_folder(project): bare} if bare else settings.get("games", {})


def load(project: Path, registry: Path | None, detect: Callable[[Path], str | None]) -> Config:
    """Read both files. A broken file costs only its own games, and a bad entry only itself."""
    config = Config()

    def add(tables: object, source: str, read: Callable[[str, object], GameConfig]) -> None:
        if not is_object(tables):
            raise Failure("bad-config", f"{source} must hold games by name.", "Fix the file.")
        for name, table in tables.items():
            try:
                if name in config.games:
                    raise Failure("bad-config", f"{name!r} is in both {TOML} and {source}.", "Rename one.")
                config.games[name] = read(name, table)
            except Failure as failure:
                config.games[name] = failure

    try:
        if (project / TOML).exists():
            try:
                config.settings = tomllib.loads(read_bytes(project / TOML, MAX_FILE, TOML).decode("utf-8-sig"))
            except (ValueError, RecursionError) as error:
                raise broken(TOML, error) from None
            add(
                _game_tables(config.settings, project),
                f"{TOML}, [games]",
                lambda name, table: _toml_game(name, table, project, detect),
            )
    except Failure as failure:
        config.problems.append(failure)
        config.unreadable = None if config.settings else failure
    try:
        if registry:
            tables = parse_json(read_bytes(registry, MAX_FILE, str(registry)), str(registry))
            add(tables or None, str(registry), lambda name, table: _registry_game(name, table, registry))
    except Failure as failure:
        config.problems.append(failure)
    _refuse_shared_ports(config)
    return config


def _refuse_shared_ports(config: Config) -> None:
    """Of two games on one port, either could be the one that answers, so neither can be trusted."""
    by_port: defaultdict[int | None, list[str]] = defaultdict(list)
    for game in config.usable:
        by_port[game.port].append(game.name)
    for port, names in by_port.items():
        if port and len(names) > 1:
            sharers = excerpt(" and ".join(names))
            failure = Failure("bad-config", f"{sharers} share port {port}.", "Give each its own port.")
            config.games.update(dict.fromkeys(names, failure))
