"""Whether the screen still looks like a kept picture. All of this blocks."""

import io
from itertools import zip_longest

lazy from PIL import Image, ImageChops, ImageFilter, PngImagePlugin

from ...protocol.codec import dumps
from ...protocol.errors import excerpt
from ..session.pictures import Picture

# Out of 255, in any colour channel.
_SHADE = 16
_AVERAGE = 5
# A character of 2 by 2 pixels has as many.
_PIXELS = 4
_TEXT_KEY, _MOST_TEXT = "Screen", 100_000


def as_png(picture: Picture) -> bytes:
    """With the screen's text inside it."""
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt(_TEXT_KEY, picture.text[:_MOST_TEXT], zip=True)
    _opened(picture.data).save(buffer := io.BytesIO(), "png", pnginfo=notes)
    return buffer.getvalue()


def unlike(kept: bytes, now: Picture) -> str | None:
    """How the screen differs from the kept picture, unless only as two graphics drivers would.

    Drivers smooth edges differently. That gives a pixel a shade between those of its neighbours, or moves ink from one
    to the next. So a pixel counts if the other picture has no such shade around it, and the ink around it differs too.
    """
    try:
        old, new = _opened(kept), _opened(now.data)
    except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
        return "the kept file is not a readable picture"
    if old.size != new.size:
        return "the screen is {} by {}, and was {} by {}".format(*new.size, *old.size)
    if not _over(ImageChops.difference(old, new), _SHADE).getbbox():
        return None
    # A 6 for an 8, in a small font, is within what follows.
    lines = (text.splitlines() for text in (old.info.get(_TEXT_KEY, now.text), now.text[:_MOST_TEXT]))
    for was, reads in zip_longest(*lines, fillvalue=""):
        if was != reads:
            return f"the screen reads {dumps(excerpt(reads))}, and read {dumps(excerpt(was))}"
    shade = _over(ImageChops.lighter(_outside(old, new), _outside(new, old)), _SHADE)
    ink = _over(ImageChops.difference(old.filter(ImageFilter.BoxBlur(2)), new.filter(ImageFilter.BoxBlur(2))), _AVERAGE)
    both = ImageChops.darker(shade, ink)
    # Stray pixels are noise, however many the screen has. Keep those around which enough of 5 by 5 differ.
    both = ImageChops.darker(both, _over(both.filter(ImageFilter.BoxBlur(2)).convert("RGB"), 255 * _PIXELS // 25 - 5))
    if not (box := both.getbbox()):
        return None
    count = both.histogram()[255]
    return f"{count:,} pixels differ from the kept picture, between [{box[0]}, {box[1]}] and [{box[2]}, {box[3]}]"


def _opened(data: bytes) -> Image.Image:
    with Image.open(io.BytesIO(data), formats=("PNG", "JPEG")) as image:
        return image.convert("RGB")


def _outside(image: Image.Image, other: Image.Image) -> Image.Image:
    """How far each pixel lies outside the range of its neighbours in the other picture."""
    above = ImageChops.subtract(image, other.filter(ImageFilter.MaxFilter(3)))
    return ImageChops.lighter(above, ImageChops.subtract(other.filter(ImageFilter.MinFilter(3)), image))


def _over(image: Image.Image, level: int) -> Image.Image:
    """A mask of the pixels that are over this level in any channel."""
    red, green, blue = image.split()
    brightest = ImageChops.lighter(red, ImageChops.lighter(green, blue))
    return brightest.point([255 * (value > level) for value in range(256)])  # pyright: ignore[reportUnknownMemberType]
