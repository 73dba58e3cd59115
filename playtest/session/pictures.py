"""Screenshots at a size that every MCP client takes. Steps aim the pointer in the pixels of these pictures."""

import io
from dataclasses import dataclass

lazy from PIL import Image

from ...protocol.errors import Failure

# Claude shrinks anything larger, after which a click aimed from the picture would miss.
MAX_SIDE = 1568
# Under 1 MB once in base64, with room for the text beside it.
MAX_BYTES = 700_000

Size = tuple[float, float]


@dataclass(frozen=True)
class Picture:
    data: bytes
    mime: str
    width: int
    height: int
    # What the screen read then, if that was asked.
    text: str = ""


def scale_of(size: Size | None) -> float:
    """Picture pixels per unit of the game's window."""
    return min(1.0, MAX_SIDE / max(size)) if size else 1.0


def picture_size(size: Size) -> tuple[int, int]:
    return max(1, round(size[0] * scale_of(size))), max(1, round(size[1] * scale_of(size)))


def fit_picture(data: bytes, size: Size | None) -> Picture:
    """A game's PNG or JPEG, as the picture of a window of `size`. Blocks."""

    try:
        with Image.open(io.BytesIO(data), formats=("PNG", "JPEG")) as original:
            target = picture_size(size or original.size)
            original.load()
            if original.size == target and len(data) <= MAX_BYTES and original.mode == "RGB":
                return Picture(data, original.get_format_mimetype() or "image/png", *target)
            # A window is opaque, whatever its framebuffer holds in the alpha channel.
            image = original.convert("RGB").resize(target, Image.Resampling.BILINEAR)  # pyright: ignore[reportUnknownMemberType]
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise Failure("bad-reply", f"The screenshot is not a readable picture: {error}", "Check the client.") from None
    for kind, quality in (("png", 0), ("jpeg", 85), ("jpeg", 50), ("jpeg", 15)):
        image.save(buffer := io.BytesIO(), kind, quality=quality, compress_level=3)
        if buffer.tell() <= MAX_BYTES:
            return Picture(buffer.getvalue(), f"image/{kind}", *target)
    raise Failure("too-large", "The screenshot cannot be made small enough.", "Use a smaller window.")
