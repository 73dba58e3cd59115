"""The `rpg` toolset: the agent narrates and rules, and the server keeps the state and draws the choices."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import trio
from msgspec import Meta, Struct

from ...bridge.sharing.claims import user_home
from ...protocol.codec import is_object
from ...protocol.errors import Failure, excerpt
from ...protocol.paths import format_path, select
from ..server.definition import Context, Toolset
from ..server.paging import PageArguments, page
from ..server.reply import Rendered, Reply, render
from . import replies, screens
from .state import parse_field
from .store import Store, StoredGame, now

T = TypeVar("T")

Line = Annotated[str, Meta(pattern=r"\S", max_length=500)]
FieldPath = Annotated[str, Meta(pattern=r"\S", max_length=500, description="Such as characters[0].hp")]


async def _keep_store(context: Context, task_status: trio.TaskStatus[None]) -> None:
    store = context.memory["rpg"] = Store(user_home() / "rpg.sqlite3")
    try:
        task_status.started()
        await trio.sleep_forever()
    finally:
        store.close()


async def _stamp(context: Context, failure: Failure) -> None:
    if any(tool.name == context.tool for tool in toolset.tools):
        failure.context |= {"tool": context.tool, "timestamp": now()}


toolset = Toolset(resources=[screens.TEMPLATE], run=_keep_store, annotate=_stamp)


class CreateArguments(Struct, rename="camel"):
    initial_state_in_json: Annotated[
        dict[str, Any],
        Meta(
            description="Any keys. Usual: title, characters [{name, hp}], world {location}, inventory, story. "
            f"For another language, add labels, an object that translates: {', '.join(replies.LABELS)}"
        ),
    ]


class GameArguments(Struct, rename="camel"):
    game_id: str


class ProgressArguments(GameArguments):
    progress: Annotated[str, Meta(pattern=r"\S", max_length=20_000)]


class PromptArguments(GameArguments):
    options: Annotated[list[Line], Meta(min_length=2, max_length=4)]


class SelectArguments(GameArguments):
    selected_option: Line
    selected_index: Annotated[int, Meta(ge=0, description="From 0")]
    turn: Annotated[int, Meta(description="Sent by the choice screen; leave it out")] | None = None


class UpdateArguments(GameArguments):
    field_selector: FieldPath
    value: Any
    is_game_over: bool = False
    game_over_reason: Annotated[str, Meta(max_length=2000)] = ""


class GetArguments(GameArguments):
    field_selector: FieldPath | None = None


class ListArguments(PageArguments):
    title: Annotated[str, Meta(description="Only games with this in their title")] = ""


def _store(context: Context) -> Store:
    return context.memory["rpg"]


async def _in_game[T](context: Context, game_id: str, work: Callable[[StoredGame], T]) -> T:
    def transact() -> T:
        with _store(context).open(game_id) as game:
            return work(game)

    return await trio.to_thread.run_sync(transact)


@toolset.tool("changes", name="createGame", flat_errors=True)
async def create_game(context: Context, arguments: CreateArguments) -> str:
    """Start a narrated RPG, with you as game master. It is saved as you go. The loop: progressStory,
    promptUserActions, wait for the player, selectAction, updateGame for each consequence, and round again."""
    game_id = await trio.to_thread.run_sync(_store(context).create, arguments.initial_state_in_json)
    return await _in_game(context, game_id, lambda game: replies.prose(game, "Game created."))


@toolset.tool("destroys", name="progressStory", flat_errors=True)
async def progress_story(context: Context, arguments: ProgressArguments) -> str:
    """Narrate what happens next. The text is shown above the next options, and kept as story.progress."""

    def narrate(game: StoredGame) -> str:
        game.story.narrate(arguments.progress)
        if not is_object(game.state.get("story", {})):
            return replies.prose(game, "Story advanced.", "story is not an object, so story.progress was not set.")
        game.set(("story", "progress"), arguments.progress, announce=False)
        return replies.prose(game, "Story advanced.")

    return await _in_game(context, arguments.game_id, narrate)


@toolset.tool("changes", name="promptUserActions", flat_errors=True, meta=screens.LINK)
async def prompt_user_actions(context: Context, arguments: PromptArguments) -> Reply:
    """Offer the player 2 to 4 options, mixing safe and risky ones, with the narration and what has changed since the
    last offer. If they see no screen, tell them all that yourself. Then wait for their answer."""

    def offer(game: StoredGame) -> Reply:
        game.story.offer(arguments.options)
        deltas = game.deltas(clear=True)
        options = "\n".join(f"{number}. {option}" for number, option in enumerate(arguments.options, 1))
        text = replies.prose(game, "Options offered.", game.story.narration, replies.changes(deltas), options)
        return screens.with_screen(context, text, replies.choice_screen(game, deltas))

    return await _in_game(context, arguments.game_id, offer)


@toolset.tool("changes", name="selectAction", flat_errors=True)
async def select_action(context: Context, arguments: SelectArguments) -> str:
    """Record which of the offered options the player chose. Repeating the same choice is harmless."""

    def choose(game: StoredGame) -> str:
        new = game.story.choose(arguments.selected_option, arguments.selected_index, arguments.turn, now())
        status = f"{'Chosen' if new else 'Already chosen'}: {game.story.history[-1].selected_option}"
        return replies.prose(game, status, replies.last_choices(game))

    return await _in_game(context, arguments.game_id, choose)


@toolset.tool("destroys", name="updateGame", flat_errors=True, meta=screens.LINK)
async def update_game(context: Context, arguments: UpdateArguments) -> Reply:
    """Replace one value in the state, making missing objects and lists on the way. To end the game for good, add
    isGameOver and a gameOverReason."""
    ending = arguments.game_over_reason.strip() if arguments.is_game_over else ""
    if arguments.is_game_over and not ending:
        raise Failure("bad-argument", "isGameOver needs a gameOverReason.", "Say how it ended, and call again.")

    def update(game: StoredGame) -> Reply:
        game.story.update(ending)
        delta = game.set(parse_field(arguments.field_selector, game.state), arguments.value)
        if ending:
            deltas = game.deltas(clear=True)
            text = replies.prose(game, f"Game over: {ending}", replies.changes(deltas), replies.last_choices(game))
            return screens.with_screen(context, text, replies.ending_screen(game, deltas))
        notes = [] if delta else ["It already had that value."]
        if arguments.game_over_reason.strip():
            notes.append("gameOverReason was ignored, since isGameOver is not true.")
        deltas = [delta] if delta else []
        text = replies.prose(game, "State updated.", replies.changes(deltas), *notes)
        return screens.with_screen(context, text, replies.update_screen(game, deltas) | {"notes": notes})

    return await _in_game(context, arguments.game_id, update)


def _part(game: StoredGame, text: str) -> Any:
    """The value at a path, which may end in a slice."""
    start = text.rfind("[")
    if start < 0 or text[start:].strip("0123456789[]") != ":":
        start = len(text)
    return select(game.state, format_path(parse_field(text[:start], game.state)) + text[start:])


@toolset.tool("reads", name="getGame", flat_errors=True)
async def get_game(context: Context, arguments: GetArguments) -> Rendered:
    """Read a game: its whole state, the last ten choices and what to do next. With fieldSelector, only that part of
    the state; a slice such as log[0:50] may end it."""

    def read(game: StoredGame) -> Rendered:
        story = game.story
        standing: dict[str, Any] = {"gameId": game.id, "phase": story.phase, "next": replies.next_step(game)}
        if story.phase == "wait":
            standing["options"] = story.options
        if story.phase == "over":
            standing["gameOverReason"] = story.ending
        if arguments.field_selector:
            found = {"value": _part(game, arguments.field_selector)}
        else:
            standing |= {"createdAt": game.created, "updatedAt": game.updated, "decisions": story.decisions}
            standing["lastStoryProgress"] = excerpt(story.narration, 1000)
            pending = replies.delta_lines(game.deltas())
            found = {"state": game.state, "history": story.history, "pendingDeltas": pending}
        # Rendered here, since the state is shared with the next call.
        whole = Reply(standing | found, whole="Read it in parts with fieldSelector, such as log[0:50].")
        try:
            return render(whole, context.jobs.keep)
        except Failure as failure:
            failure.context |= {"phase": story.phase, "then": standing["next"]}
            raise

    return await _in_game(context, arguments.game_id, read)


@toolset.tool("reads", name="selectRestart", flat_errors=True)
async def select_restart(context: Context, arguments: GameArguments) -> str:
    """The player wants to play again: sum up this game, which stays stored, before you create the next."""

    def sum_up(game: StoredGame) -> str:
        ending = f"It ended: {game.story.ending}" if game.story.ending else "It is unfinished, and can be resumed."
        then = 'createGame {"initialStateInJson":{…}}. Open a new adventure, which may build on this one.'
        return replies.prose(game, "Restart requested.", ending, replies.last_choices(game), then=then)

    return await _in_game(context, arguments.game_id, sum_up)


@toolset.tool("reads", name="listGames", flat_errors=True)
async def list_games(context: Context, arguments: ListArguments) -> dict[str, Any]:
    """Find stored games, the last played first."""
    games = await trio.to_thread.run_sync(_store(context).summaries)
    found = [game for game in games if arguments.title.casefold() in game["title"].casefold()]
    return page("games", found, arguments) | {"next": "Resume one with getGame, or start one with createGame."}


@toolset.tool("destroys", name="deleteGame", flat_errors=True)
async def delete_game(context: Context, arguments: GameArguments) -> str:
    """Delete a stored game for good. Only when the player asks."""
    await trio.to_thread.run_sync(_store(context).delete, arguments.game_id)
    return f"Game {arguments.game_id} was deleted.\n\nNext: listGames or createGame."
