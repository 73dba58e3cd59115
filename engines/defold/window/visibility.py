"""Whether a window can be seen."""

from ....protocol.errors import Failure

# Left, top, right and bottom.
type Box = tuple[int, int, int, int]


def overlap(one: Box, other: Box) -> bool:
    return one[0] < other[2] and one[2] > other[0] and one[1] < other[3] and one[3] > other[1]


def hidden(how: str) -> Failure:
    hint = "Bring it into view, or add the defold-screenshot extension to the game."
    return Failure("window-hidden", f"The game's window is {how}.", hint)
