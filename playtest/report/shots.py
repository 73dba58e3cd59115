"""The pictures and text frames of a run: of every step while they fit, and then of evenly spread ones."""

import io
from base64 import b64encode
from contextlib import suppress

from msgspec import Struct
lazy from PIL import Image

from ...engines.base import Engine
from ...protocol.errors import Failure, excerpt
from ..session.driver import Driver
from ..session.pictures import Picture

MAX_SHOTS = 128
PICTURES_BYTES = 6_000_000
_MAX_SIDE = 960
_MAX_SCREEN = 8000


class Shot(Struct, omit_defaults=True):
    screen: str | None = None
    # An index into the story's pictures.
    picture: int | None = None


class Shots:
    def __init__(self, engine: Engine) -> None:
        # A power of two, doubled whenever the shots is full: nobody knows in advance where a run will end.
        self._stride = 1
        self._engine = engine
        self._taken: dict[int, tuple[str | None, Picture | None]] = {}

    async def take(self, index: int, driver: Driver, *, last: bool) -> None:
        if len(self._taken) >= MAX_SHOTS and not index % self._stride:
            self._stride *= 2
            self._taken = {each: sights for each, sights in self._taken.items() if not each % self._stride}
        if index % self._stride and not last:
            return
        screen = picture = None
        # A game may lack either, or be unable to draw before its first frame or after a failure.
        with suppress(Failure):
            screen = excerpt(await driver.screen(), _MAX_SCREEN)
        with suppress(Failure):
            picture = await driver.screenshot(self._engine)
        self._taken[index] = screen, picture

    def develop(self) -> tuple[dict[int, Shot], list[str]]:
        """The shots by index, and each different picture once, as a data URL. Blocks."""
        different = dict.fromkeys(picture for _, picture in self._taken.values() if picture)
        numbers = {picture: number for number, picture in enumerate(different)}
        shots = {
            index: Shot(screen or None, picture and numbers[picture])
            for index, (screen, picture) in self._taken.items()
            if screen or picture
        }
        return shots, [_data_url(picture, PICTURES_BYTES // len(different)) for picture in different]


def _data_url(picture: Picture, most: int) -> str:
    data, mime, side = picture.data, picture.mime, _MAX_SIDE
    while len(data) > most:
        with Image.open(io.BytesIO(picture.data)) as image:
            image.thumbnail((side, side))
            image.save(buffer := io.BytesIO(), "webp", quality=75, method=1)
        data, mime, side = buffer.getvalue(), "image/webp", side * 2 // 3
    return f"data:{mime};base64,{b64encode(data).decode()}"
