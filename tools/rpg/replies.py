"""What the agent and the player are told about a game: the text of a reply, and the data that a screen draws."""

from typing import Any

import msgspec

from ...protocol.codec import dumps, encode, is_list
from ...protocol.errors import excerpt
from .state import Delta, text_at
from .store import StoredGame

SHOWN_DELTAS = 20
SHOWN_STATE = 2000
# The screens' own words, which a game's `labels` may put into its language.
LABELS = (
    "Game over",
    "Final state",
    "Restart",
    "Location",
    "Characters",
    "Items",
    "Decisions",
    "I choose",
    "Play again",
)

# For each phase: the tool to call next, its sample arguments, and how.
_NEXT: dict[str, tuple[str, dict[str, Any], str]] = {
    "narrate": ("progressStory", {"progress": "…"}, "Narrate what happens, after any further updateGame."),
    "offer": ("promptUserActions", {"options": ["…", "…"]}, "Offer 2 to 4 options, some safe and some risky."),
    "wait": (
        "selectAction",
        {"selectedOption": "…", "selectedIndex": 0},
        "The game is waiting: call it once the player has answered, never for them. Option 1 has selectedIndex 0.",
    ),
    "apply": (
        "updateGame",
        {"fieldSelector": "…", "value": "…"},
        "Apply each consequence of the choice, if it has any, then call progressStory.",
    ),
    "over": ("selectRestart", {}, "The game is over: call it only if the player asks to play again."),
}


def next_step(game: StoredGame) -> str:
    story = game.story
    tool, sample, how = _NEXT["narrate" if story.phase == "wait" and not story.narration else story.phase]
    return f"{tool} {dumps({'gameId': game.id} | sample)}. {how}"


def facts(game: StoredGame) -> dict[str, Any]:
    """What the conventional keys say, where the game uses them."""
    lists = {"Characters": game.state.get("characters"), "Items": game.state.get("inventory")}
    found = {
        "Location": text_at(game.state, "world", "location"),
        **{name: len(items) for name, items in lists.items() if is_list(items)},
        "Decisions": game.story.decisions,
    }
    return {name: value for name, value in found.items() if value != ""}


def listed(heading: str, lines: list[str]) -> str:
    return "\n- ".join([heading, *lines]) if lines else ""


def last_choices(game: StoredGame) -> str:
    return listed("Last choices:", [choice.selected_option for choice in game.story.history[-3:]])


def delta_lines(deltas: list[Delta]) -> list[str]:
    more = [f"and {len(deltas) - SHOWN_DELTAS} more"] if len(deltas) > SHOWN_DELTAS else []
    return [*map(str, deltas[:SHOWN_DELTAS]), *more]


def changes(deltas: list[Delta]) -> str:
    return listed("Changes:", delta_lines(deltas))


def prose(game: StoredGame, status: str, *sections: str, then: str = "") -> str:
    known = {"Game ID": game.id} | ({"Title": game.title} if game.title else {}) | facts(game)
    head = listed(status, [f"{name}: {value}" for name, value in known.items()])
    return "\n\n".join(filter(None, (head, *sections, f"Next: {then or next_step(game)}")))


def _screen(kind: str, game: StoredGame, deltas: list[Delta], **own: Any) -> dict[str, Any]:
    """Some clients show the model this in place of the text, so it says as much."""
    shown = {"changes": msgspec.to_builtins(deltas[:SHOWN_DELTAS]), "moreChanges": max(0, len(deltas) - SHOWN_DELTAS)}
    labels = {label: text for label in LABELS if (text := text_at(game.state, "labels", label))}
    return {
        "screen": kind,
        "labels": labels,
        "gameId": game.id,
        "title": game.title,
        **own,
        **shown,
        "next": next_step(game),
    }


def choice_screen(game: StoredGame, deltas: list[Delta]) -> dict[str, Any]:
    story = game.story
    own = {"narration": story.narration, "options": story.options, "turn": story.turn}
    return _screen("actions", game, deltas, location=text_at(game.state, "world", "location"), **own)


def update_screen(game: StoredGame, deltas: list[Delta]) -> dict[str, Any]:
    return _screen("update", game, deltas)


def ending_screen(game: StoredGame, deltas: list[Delta]) -> dict[str, Any]:
    state = excerpt(msgspec.json.format(encode(game.state)).decode(), SHOWN_STATE)
    own = {"reason": game.story.ending, "narration": game.story.narration, "facts": facts(game), "stateText": state}
    return _screen("game-over", game, deltas, **own)
