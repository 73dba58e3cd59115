"""The tools that tell how a project works: its steps, skills and agents, and the agents' progress logs."""

import os
import re
import time
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from ...bridge.system.files import inside
from ...protocol.errors import Failure, excerpt, suggest
from ..server.definition import Context, NoArguments, Toolset
from ..server.paging import PageArguments, page
from .index import report
from .layout import layout_of
from .library import Agent, Library, Skill, consult, entries, first_sentence
from .markdown import Markdown, bad_file

toolset = Toolset()

MAX_TAIL = 1 << 20

_QUOTED = re.compile(r"`([^`\n]+)`")
_LOG = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*\.log")


class SkillArguments(Struct):
    name: str
    section: Annotated[str, Meta(description="Words from a heading")] = ""


class ProgressArguments(PageArguments):
    agent: str | None = None
    lines: Annotated[int, Meta(ge=1, le=1000)] = 10


def _section(skill: Skill, words: str) -> Markdown:
    if section := skill.body.section(words, titled=True):
        return section
    hint = suggest(words, (heading.title for heading in skill.body.headings))
    raise Failure("unknown-section", f"{skill.path} has no heading with {excerpt(words, 80)!r}.", hint)


@toolset.tool("reads")
async def gameframe_steps(context: Context, arguments: NoArguments) -> dict[str, Any]:
    """The project's method: its steps in order, and the skill for each."""

    def read(library: Library) -> dict[str, Any]:
        loop = _section(library.skills().pick(layout_of(library.project).settings.steps), "The loop")
        steps = [
            {"step": row[0], "question": row[1], "skill": skill[1]}
            for row in loop.rows()
            if len(row) == 3 and (skill := _QUOTED.search(row[2]))
        ]
        return {"diagram": loop.code(), "steps": steps}

    return await consult(context, read)


def _skill_row(skill: Skill) -> dict[str, Any]:
    return {"name": skill.name, "description": skill.description, "path": skill.path}


@toolset.tool("reads")
async def gameframe_skills(context: Context, arguments: PageArguments) -> dict[str, Any]:
    """List the project's skills, with their sections."""

    def read(library: Library) -> dict[str, Any]:
        skills = library.skills()
        rows = [_skill_row(each) | {"sections": [one.title for one in each.body.headings]} for each in skills.items]
        return page("skills", rows, arguments, **report(skills.problems()))

    return await consult(context, read)


@toolset.tool("reads")
async def gameframe_skill(context: Context, arguments: SkillArguments) -> dict[str, Any]:
    """Read a skill, or one section of it."""

    def read(library: Library) -> dict[str, Any]:
        skill = library.skills().pick(arguments.name)
        body = _section(skill, arguments.section) if arguments.section else skill.body
        return _skill_row(skill) | {"body": body.text}

    return await consult(context, read)


def _agent_row(agent: Agent, names: set[str]) -> dict[str, Any]:
    ending = agent.body.section("Where it ends")
    named = dict.fromkeys(_QUOTED.findall(ending.text if ending else ""))
    return {
        "name": agent.name,
        "summary": first_sentence(agent.description),
        "description": agent.description,
        "color": agent.color,
        "skills": agent.skills,
        "cannot_use": agent.cannot_use,
        "hands_off_to": [name for name in named if name in names and name != agent.name],
    }


@toolset.tool("reads")
async def gameframe_agents(context: Context, arguments: PageArguments) -> dict[str, Any]:
    """List the project's agents: what each does, and to whom it hands off."""

    def read(library: Library) -> dict[str, Any]:
        agents = library.agents()
        names = {agent.name for agent in agents.items}
        rows = [_agent_row(agent, names) for agent in agents.items]
        return page("agents", rows, arguments, **report(agents.problems()))

    return await consult(context, read)


def _log_row(file: Path, agent: str, count: int) -> dict[str, Any]:
    """Only the end of a log is read, however long it has grown."""
    try:
        if not file.is_file():
            raise bad_file(file.name, "it is not a regular file")
        with file.open("rb") as log:
            status = os.fstat(log.fileno())
            start = log.seek(max(0, status.st_size - MAX_TAIL))
            lines = log.read(MAX_TAIL).decode("utf-8-sig", "replace").splitlines()[bool(start) :]
    except OSError as error:
        raise bad_file(file.name, str(error.strerror)) from None
    shown = [excerpt(line, 1000) for line in lines if line.strip()][-count:]
    age = max(0, round(time.time() - status.st_mtime))
    return {"agent": agent, "updated_at": status.st_mtime, "age_seconds": age, "lines": shown}


@toolset.tool("reads")
async def gameframe_progress(context: Context, arguments: ProgressArguments) -> dict[str, Any]:
    """Read the last lines of the agents' progress logs, the latest first."""

    def read(library: Library) -> dict[str, Any]:
        project, folder = library.project.folder, layout_of(library.project).settings.progress
        rows: list[dict[str, Any]] = []
        problems: list[str] = []
        for file in entries(inside(project, folder), folder):
            if _LOG.fullmatch(file.name) and arguments.agent in (None, file.stem):
                try:
                    rows.append(_log_row(inside(project, f"{folder}/{file.name}"), file.stem, arguments.lines))
                except Failure as failure:
                    problems.append(failure.message)
        return page("logs", sorted(rows, key=lambda row: -row["updated_at"]), arguments, **report(problems))

    return await consult(context, read)
