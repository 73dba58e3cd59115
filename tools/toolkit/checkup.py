"""What `playbridge doctor` says of the toolkit. It runs nothing, and blocks."""

import shutil
from collections.abc import Iterator

from ...bridge.system.files import inside
from ...playtest.session.project import Project
from ...protocol.errors import Failure
from .catalog import Command, read_catalog
from .commands import command_line
from .index import Index, Item
from .layout import layout_of, table
from .library import Library
from .providers import configured, declared, start_declared


def _check_program(project: Project, command: Command) -> None:
    program, *_ = command_line(command, [], inside(project.folder, command.how.cwd))
    if not shutil.which(program):
        message = f"There is no program {program} for the command {command.name}."
        raise Failure("cannot-start", message, "Install it, or correct `argv`.")


def examine(project: Project) -> Iterator[str | Failure]:
    """What was found, and then each fault."""
    library, others = Library(project), Index[Item]("command")
    with others.reading("toolkit"):
        commands = read_catalog(layout_of(project), trusted=())
        notes, skills, agents = library.notes(), library.skills(), library.agents()
        indexes = {"commands": commands, "notes": notes, "skills": skills, "agents": agents}
        yield ", ".join(f"{kind}: {len(index.items)}" for kind, index in indexes.items())
        for command in commands.items:
            if not command.refusal:
                with commands.reading(command.name):
                    _check_program(project, command)
        yield from (failure for index in indexes.values() for failure in index.failures())
        enabled = configured(project)[1]
        for name in table(project, "providers"):
            with others.reading(name):
                (start_declared if name in enabled else declared)(project, name)
    yield from others.failures()
