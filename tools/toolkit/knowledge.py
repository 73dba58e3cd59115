"""The know-how tools, and the advice that other tools' replies may carry."""

from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta, Struct

from ...protocol.codec import is_list, is_object
from ...protocol.errors import Failure
from ..server.definition import Context, Toolset
from ..server.paging import PageArguments, page
from .index import report
from .library import Library, consult
from .notes import match_signatures, rank

toolset = Toolset()

ATTACHED = 3

Words = Annotated[str, Meta(pattern=r"\S")]


class AdviseArguments(PageArguments):
    text: Words
    signatures_only: bool = False
    max: Annotated[int, Meta(ge=1, le=50)] = 5


class EntryArguments(Struct):
    id: str


@toolset.tool("reads")
async def advise(context: Context, arguments: AdviseArguments) -> dict[str, Any]:
    """Find the project's know-how for an error message or a description of a problem, best first. Ask before you
    debug something unfamiliar."""

    def search(library: Library) -> dict[str, Any]:
        notes = library.notes()
        hits, late = match_signatures(notes.items, arguments.text)
        if not arguments.signatures_only:
            hits = rank(notes.items, hits, arguments.text, library.vocabulary(notes))
        best = hits[: arguments.max]
        rows = [note.entry() | {"score": score, "why": why, "brief": note.brief()} for note, score, why in best]
        return page("notes", rows, arguments, **report([*late, *notes.problems()]))

    return await consult(context, search)


@toolset.tool("reads")
async def knowhow_entry(context: Context, arguments: EntryArguments) -> dict[str, Any]:
    """Read one know-how note, by its id or path."""

    def read(library: Library) -> dict[str, Any]:
        notes = library.notes()
        note = notes.pick(arguments.id)
        twins = [other.path for other in notes.items if other.name == note.name and other is not note]
        return note.entry() | {"body": note.body.text} | ({"same_id": twins} if twins else {}) | report([*note.flaws()])

    return await consult(context, read)


@toolset.tool("reads")
async def knowhow_list(context: Context, arguments: PageArguments) -> dict[str, Any]:
    """List the know-how notes, and what is wrong with any."""

    def read(library: Library) -> dict[str, Any]:
        notes = library.notes()
        rows = [{"id": note.name, "status": note.status, "title": note.title} for note in notes.items]
        flaws = (flaw for note in notes.items for flaw in note.flaws())
        return page("notes", rows, arguments, **report([*notes.problems(), *flaws]))

    return await consult(context, read)


async def advice_for(context: Context, text: str) -> dict[str, Any]:
    """The part of a reply that comes from the notes whose signatures match its text."""

    def search(library: Library) -> dict[str, Any]:
        try:
            notes = library.notes().items
        except Failure:  # the toolkit's own tools report its config
            return {}
        hits, late = match_signatures(notes, text)
        best = rank([hit.note for hit in hits], hits, text, {})[:ATTACHED] if hits else []
        found = {
            "advice": [{"id": hit.note.name, "brief": hit.note.brief()} for hit in best],
            "advice_problems": late[:2],
        }
        return {key: value for key, value in found.items() if value}

    return await consult(context, search)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif is_object(value) or is_list(value):
        for each in value.values() if is_object(value) else value:
            yield from _texts(each)


async def annotate(context: Context, failure: Failure) -> None:
    """What a game or a build said is in the message, its details and the log lines."""
    said = [failure.message, failure.details, failure.context.get("errors"), failure.context.get("logs")]
    # First, so that it is the last to go when a reply is cut.
    failure.context = await advice_for(context, "\n".join(_texts(said))) | failure.context


async def remark(context: Context, reply: dict[str, Any]) -> dict[str, Any]:
    """A play tool succeeds although the game logged an error, or the explorer found one."""
    if context.tool not in ("game_launch", "game_look", "game_play", "game_explore"):
        return {}
    found = [finding["message"] for finding in reply.get("findings", ())]
    said = "\n".join(_texts([reply.get("errors"), reply.get("logs"), found]))
    return await advice_for(context, said) if said else {}
