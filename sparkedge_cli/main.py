"""The command line."""

from __future__ import annotations

import json
import re
import sys
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer

from . import models, project, team, upkeep
from .collection import SparkedgeError
from .session import RunEnded, Session

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for commands in (models.app, upkeep.app, team.app):
    app.add_typer(commands)


@app.callback(invoke_without_command=True)
def options(
    context: typer.Context,
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as JSON, and the rest on stderr.")] = False,
    verbose: Annotated[int, typer.Option("-v", count=True, help="Give Ansible's usual output.")] = 0,
    shows_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Serve models from a DGX Spark, behind TLS and keys. Options after -- go to ansible-playbook."""
    context.obj.as_json = as_json
    context.obj.options += ["-v"] * verbose
    if shows_version:
        print(version("sparkedge"))


def main() -> NoReturn:
    words = [*sys.argv[1:], "--"]
    own, theirs = words[: words.index("--")], words[words.index("--") + 1 : -1]
    session = Session(project.find(), theirs)
    status: str | int | None = 0
    try:
        # The options of all commands may come last too.
        app(sorted(own, key=lambda word: not re.fullmatch("--json|-v+", word)), prog_name="sparkedge", obj=session)
    except SystemExit as ending:
        status = ending.code
    except RunEnded as ending:
        status = ending.status
    except (SparkedgeError, OSError) as error:
        print(f"ERROR: {error}", file=sys.stderr)
        session.outcome, status = {"errors": [str(error)]}, 1
    if session.as_json:
        print(json.dumps({**session.outcome, "ok": not status}, indent=2))
    sys.exit(status)
