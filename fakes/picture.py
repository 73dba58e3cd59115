"""A canvas for screenshots. Pillow is slow to import, so games import this when they first draw."""

import io

from PIL import Image, ImageDraw


class Canvas:
    def __init__(self, size: tuple[int, int]) -> None:
        self._image = Image.new("RGB", size, "#14141e")
        self.draw = ImageDraw.Draw(self._image)

    def png(self) -> bytes:
        buffer = io.BytesIO()
        self._image.save(buffer, "PNG")
        return buffer.getvalue()
