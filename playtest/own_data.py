"""Which of a state is the game's own data, and which is an engine's or a library's.

A snapshot has no classes, so a library's object is known by its field names. Each kind in the table says which fields
tell of the game, such as a sprite's place. Of a kind that games extend, it lists those that do not.
"""

import re
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..protocol.codec import is_list, is_object
from ..protocol.paths import Path
from ..protocol.snapshot import MORE, SAME, omitted

# Where the LÖVE client puts each file's locals, and the web client a minified scope's variables.
FILE_LOCALS, BUNDLE = "locals", "bundle"
_IDENTITY = "$identity"

# Games keep modules of their own in these too, so their numbers and flags are followed.
_LIBRARY_FOLDER = re.compile(r"(?i)(^|_)(libs?|library|libraries)_")
_LIBRARY_FILE = re.compile(
    r"(?i)(^|_)(vendor|externals?|third_?party|3rd_?party|deps|lua_modules|hump|knife|batteries)_"
    r"|(^|_)(anim8|baton|bump|classic|flux|inspect|json|lume|lurker|middleclass|moonshine|push|sti|suit|windfield)(_init)?$"
)
# In a scene manager's file, these may be the only way to the game's scenes.
_SCENE_HOLDERS = frozenset({"stack", "states", "scenes", "current"})
# An engine's object as clients label it, or an identifier that an engine made up.
_OPAQUE = re.compile(r"<[A-Za-z][\w.]*>|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class _Kind:
    """Objects that have all of `marks`. They keep `only` some fields, or all `but` some.

    The objects under `services` are the engine's wherever else they are met. A plain value there is the game's.
    """

    def __init__(self, marks: str, *, only: str = "", but: str = "", services: str = "") -> None:
        self.marks, self.only = frozenset(marks.split()), frozenset(only.split())
        self.services = frozenset(services.split())
        self._dropped = re.compile("|".join(but.split())) if but or services else None
        self.is_opaque = not (only or but or services)

    def keeps(self, name: str) -> bool:
        return not self._dropped.fullmatch(name) if self._dropped else name in self.only


_PHASER_2_SERVICES = (
    "add cache debug device input load make math net particles physics plugins raf renderer rnd scale"
    " sound stage time tweens create"
)
_KINDS = (
    # Phaser 3 and 4
    _Kind(
        "isBooted loop scene textures",
        services="anims cache config device events input loop plugins renderer scale sound textures",
        but="domContainer hasFocus isBooted isOver isPaused isRunning noReturn pendingDestroy removeCanvas",
    ),
    _Kind("keys scenes _pending", only="keys"),
    _Kind(
        "sys game textures",
        services="add anims cache events input lights load make matter physics plugins renderer scale scene sound"
        " textures time tweens",
        but="game registry",
    ),
    _Kind("settings scene config", only="settings"),
    _Kind("status key active visible isBooted", only="active visible data"),
    _Kind("list sortChildrenFlag", only="list"),
    _Kind("list values _frozen", only="list"),
    _Kind("cameras main systems", only="main"),
    _Kind("_scrollX _scrollY culledObjects", only="_scrollX _scrollY _zoom _zoomX"),
    _Kind(
        "isParent children maxSize",
        but=r"_events\w* collision\w+ \w+Callback default\w+ isParent physicsType scene world",
    ),
    _Kind("renderFlags emitting ops", only="x y active emitting"),
    _Kind(
        "renderFlags cameraFilter",
        but=r"_(crop|displayOrigin.|events\w*|alpha[TB][LR]|blendMode|renderOrder|renderSteps|sortKey|sysEvents|\w*[tT]extureKey)"
        r" _tileScale \w*[pP]ipeline\w* \w*[rR]enderNode\w* (pre|post)FX autoRound cameraFilter canvas"
        r" commandBuffer context cull\w+ currentFrame dirty display(List|Frame|Texture) exclusive"
        r" fill(Canvas|Context|Pattern) fontData frame geom gidMap glTexture ignoreDestroy input isDestroyed"
        r" localTransform padding parentContainer path(Data|Indexes) pot(Height|Width) renderFlags renderer scene"
        r" splitRegExp style tabIndex _temp\w+ temp\w+Matrix\w* tempVec tilemap tiles(Drawn|Total|et) vertexRoundMode w"
        r" _bounds",
    ),
    _Kind("manager frames firstFrame", only="key"),
    _Kind("animationManager currentAnim", only="currentAnim"),
    _Kind("manager frames msPerFrame", only="key"),
    _Kind("layers tilesets tileWidth", only="layers"),
    _Kind("collideIndexes data tilemapLayer", only="data"),
    _Kind("index pixelX faceTop", only="index"),
    _Kind("hasDispatched elapsed delay", only="delay paused"),
    _Kind("overlapOnly object1", only="active"),
    _Kind("targets totalData"),
    _Kind("manager totalRate"),
    _Kind("manager downX worldX"),
    # Phaser 2 and CE
    _Kind(
        "isBooted raf state world",
        services=_PHASER_2_SERVICES,
        but=r"_\w+ on[A-Z]\w+ antialias clearBeforeRender config currentUpdateID dropFrames force\w+"
        r" fpsProblemNotifier id isBooted isRunning lockRender multiTexture parent pending\w+ physicsConfig"
        r" powerPreference preserveDrawingBuffer renderType \w+ThisFrame resolution stepCount stepping transparent",
    ),
    _Kind("states current _pendingState", only="states current"),
    _Kind("game rnd stage world", services=_PHASER_2_SERVICES, but="camera game key state world"),
    _Kind("view atLimit roundPx", only="view"),
    _Kind(
        "worldTransform worldAlpha renderable",
        but=r"blendMode customRender enableBody\w* hitArea ignore(ChildInput|Destroy) inputEnableChildren"
        r" pendingDestroy physics(Body)?Type physicsSortDirection pivot renderable updateOnlyExistingChildren"
        r" _(bounds|cache\w+|cr|currentBounds|frame|mask|sr|sortProperty|charCount|font\w+|res|webGL|localBounds)"
        r" on[A-Z]\w+ world(Alpha|Position|Rotation|Scale|Transform)? animations cachedTint cameraOffset canvas\w*"
        r" context cursor(Index)? \w*[dD]irty events filterArea fresh game graphicsData hash input parent"
        r" previous(Position|Rotation) refreshTexture renderOrderID shader style \w*[tT]exture tilePattern z",
    ),
    _Kind("index worldX faceTop", only="index"),
    _Kind("timer tick pendingDelete", only="delay"),
    _Kind("timeline chainedTween"),
    _Kind("game _sound totalDuration"),
    _Kind("baseTexture crop"),
    _Kind("game baseTexture imageData"),
    _Kind("collidesWith data sprite", only="data"),
    _Kind("previousPosition invInertia", only="position velocity angle"),
    # Both: Arcade bodies and keys
    _Kind("velocity blocked touching allowGravity", only="velocity acceleration enable"),
    _Kind("keyCode isDown timeDown"),
    # Matter, three.js, Howler and FPSMeter
    _Kind("positionPrev vertices inverseMass", only="position velocity angle label"),
    _Kind(
        "isObject3D",
        but=r"_listeners animations geometry is[A-Z]\w+ layers material \w*[mM]atrix\w* parent quaternion up",
    ),
    *map(_Kind, ("isWebGLRenderer", "isBufferGeometry", "isMaterial", "isTexture", "_sounds _sprite", "_howls")),
    _Kind("fps isPaused duration options"),
    # Lua: a library's own table, and a world of bump.lua
    *map(_Kind, ("_VERSION _DESCRIPTION", "_LICENSE", "cellSize rects nonEmptyCells")),
)
# Most objects have none of these, and are told from every kind at once.
_MARKS = frozenset(mark for kind in _KINDS for mark in kind.marks)


@dataclass(slots=True, eq=False)
class Node:
    """A list or an object of the game's. Its entries are plain values and other nodes, which may be shared."""

    # The first of its shortest paths.
    path: Path
    # Its part of the snapshot.
    source: Any
    entries: dict[str | int, Any] = field(default_factory=dict[str | int, Any])
    # The same in each snapshot of one run, if the client numbers its objects.
    identity: int | None = None
    # How many of its entries are not the game's own data.
    foreign: int = 0
    # How many entries it has, if the snapshot left some out.
    cut_from: int = 0
    # How many of them no path can name, as in a Lua table with tables for keys.
    unnamed: int = 0


def own_data(state: Any) -> list[Node]:
    """The game's own containers in a snapshot of the whole state, from the root down."""
    services = set[int]()
    while True:
        known = len(services)
        nodes = _walk(state, services)
        # A variable may hold a service that is only later met in its place.
        if len(services) == known or not any(each in nodes for each in services):
            return list(nodes.values())


def _walk(state: Any, services: set[int]) -> dict[int, Node]:
    nodes = {id(state): Node((), state)}
    queue = deque([state] if is_list(state) or is_object(state) else ())
    while queue:
        node = nodes[id(source := queue.popleft())]
        node.identity = source.get(_IDENTITY) if is_object(source) else None
        size = len(source) - (node.identity is not None)
        if more := omitted(source):
            node.cut_from = size - 1 + more
        for key, value in _own_entries(state, source, node.path, services):
            if isinstance(value, dict | list):
                value = _first_place(state, value)
                if value is None or id(value) in services or _is_all_library(value):
                    continue
                if id(value) not in nodes:
                    nodes[id(value)] = Node((*node.path, key), value)
                    queue.append(value)
                node.entries[key] = nodes[id(value)]
            elif not (isinstance(value, str) and _OPAQUE.fullmatch(value)):
                node.entries[key] = value
        node.foreign = size - len(node.entries)
    return nodes


def _own_entries(state: Any, source: Any, path: Path, services: set[int]) -> Iterable[tuple[str | int, Any]]:
    if is_list(source):
        return enumerate(source[:-1] if omitted(source) else source)
    entries: dict[str, Any] = {key: value for key, value in source.items() if key not in (MORE, _IDENTITY)}
    if len(path) == 2 and path[0] == FILE_LOCALS and _LIBRARY_FILE.search(str(path[1])):
        return [(key, value) for key, value in entries.items() if key in _SCENE_HOLDERS]
    if len(path) == 2 and path[0] == FILE_LOCALS and _LIBRARY_FOLDER.search(str(path[1])):
        return [
            (key, value) for key, value in entries.items() if key in _SCENE_HOLDERS or isinstance(value, int | float)
        ]
    if not (kind := _kind_of(source)):
        return entries.items()
    for name in kind.services & entries.keys():
        if is_object(entries[name]):
            services.add(id(_first_place(state, entries.pop(name))))
    return [(key, value) for key, value in entries.items() if kind.keeps(key)]


def _kind_of(source: Mapping[str, Any]) -> _Kind | None:
    marks = _MARKS & source.keys()
    return next((kind for kind in _KINDS if kind.marks <= marks), None) if marks else None


def _is_all_library(value: Any) -> bool:
    return is_object(value) and (kind := _kind_of(value)) is not None and kind.is_opaque


def _first_place(state: Any, value: Any) -> Any:
    """The container that a `$same` stands for."""
    if not (is_object(value) and is_list(path := value.get(SAME))):
        return value
    try:
        for segment in path:
            state = state[segment]
    except LookupError, TypeError:
        return None
    return state if is_list(state) or (is_object(state) and SAME not in state) else None
