"""The commands for a team: keys, their settings, and what they have used."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from . import inventory
from .collection import FIRST_CLIENT, KEY, SparkedgeError, first_choice, shapes, suggest
from .project import plain
from .session import RunEnded, Session

VARIABLE = "edge_nginx_clients"
# What `env` takes for each of a card's settings.
PROGRAMS = {
    "claude-code": shapes.CLAUDE_CODE,
    "codex": shapes.CODEX,
    "opencode": shapes.OPENCODE,
    "aider": "aider",
    "openai": shapes.OPENAI,
    "anthropic": shapes.ANTHROPIC,
    "open-webui": "Open WebUI",
}
USUAL_PROGRAMS = ("openai", "claude-code", "aider")

app = typer.Typer()
key = typer.Typer(help="Add, list and revoke the clients' keys.", no_args_is_help=True)
app.add_typer(key, name="key")
Name = Annotated[str, typer.Argument(help="The client's name, which the logs and the usage show.")]
File = Annotated[Path | None, typer.Argument(help="By default, one in the project's folder sparkedge-private.")]


@key.command()
def add(
    context: typer.Context,
    name: Name,
    model: Annotated[list[str] | None, typer.Option(help="Allow only this model. It can be repeated.")] = None,
    requests_per_minute: Annotated[int | None, typer.Option(help="All may come at once.")] = None,
    max_streams: Annotated[int | None, typer.Option(help="Requests open at once.")] = None,
    tokens_per_day: Annotated[str | None, typer.Option(help="Such as 2M.")] = None,
    priority: Annotated[str | None, typer.Option(help="high, normal or low.")] = None,
    expires: Annotated[str | None, typer.Option(help="A day, such as 2027-06-30.")] = None,
) -> None:
    """Make a key for NAME, or change its limits, and write the sheet to send."""
    session: Session = context.obj
    limits = {"requests_per_minute": requests_per_minute, "max_streams": max_streams, "tokens_per_day": tokens_per_day}
    given = {"name": name.strip(), "models": model, **limits, "priority": priority, "expires": expires}
    entry = {field: value for field, value in given.items() if value is not None}
    plain(" ".join(map(str, entry.values())))
    listing = inventory.find(session.inventories, VARIABLE, group="edge")
    if listing.is_new:
        listing.append({"name": FIRST_CLIENT})
    if entry["name"] in (names := _names(listing)):
        listing.update(names.index(str(entry["name"])), entry)
    else:
        listing.append(entry)
    with listing.on_trial():
        if listing.is_new:
            _refuse_to_revoke(session)
        session.play("keys", edge_nginx_handover=entry["name"])
        if session.is_dry:
            raise RunEnded(0)


@key.command()
def revoke(context: typer.Context, name: Name) -> None:
    """End the key of NAME for ever."""
    session: Session = context.obj
    listing = inventory.find(session.inventories, VARIABLE)
    if name not in (names := _names(listing)):
        raise SparkedgeError(f"{listing.file} has no such client.{suggest(name, names)} It has: {', '.join(names)}.")
    if len(names) == 1:
        raise SparkedgeError("That is the only client. Add another first.")
    listing.remove(names.index(name))
    with listing.on_trial():
        if session.is_dry:
            session.play("keys")
            raise RunEnded(0)
    # The edit stays if the run fails, so that the next run of any kind revokes the key.
    try:
        session.play("keys")
    except RunEnded:
        session.say(f"{name} is out of {listing.file}, but the key may still work. `sparkedge up` finishes this.")
        raise


@key.command("list")
def list_keys(context: typer.Context) -> None:
    """Show each client's models and limits, as the edge has them."""
    context.obj.play("team")


@app.command()
def env(
    context: typer.Context,
    client: Annotated[str, typer.Argument(help=f"A key's name, or a program: {', '.join(PROGRAMS)}.")] = "",
    key_name: Annotated[str, typer.Option("--key", metavar="NAME", help="Whose key a program gets.")] = FIRST_CLIENT,
    model: Annotated[str, typer.Option(help="By default, the first that can chat.")] = "",
) -> None:
    """Print a client's settings, for: eval "$(sparkedge env)". They read the key from its sheet."""
    session: Session = context.obj
    program = {"claude": "claude-code"}.get(client.lower(), client.lower())
    name = key_name if not client or program in PROGRAMS else client
    stats = session.play("team", is_quiet=True, edge_nginx_handover=name)
    if session.is_dry:
        return
    card = stats["sparkedge_team"][name]
    models = {one["name"]: one for one in card["models"]}
    if not (chosen := models.get(model) if model else first_choice(card["models"])):
        raise SparkedgeError(f"{name} may use no such model. It has: {', '.join(models) or 'none'}.")
    titles = [PROGRAMS[one] for one in ([program] if program in PROGRAMS else USUAL_PROGRAMS)]
    script = "\n".join(_script(stats["sparkedge_sheets"][name], card, chosen, titles))
    session.outcome = {"script": script}
    if not session.as_json:
        print(script)


@app.command()
def usage(
    context: typer.Context,
    first: Annotated[str, typer.Option("--from", metavar="DAY", help="By default, 30 days ago.")] = "",
    last: Annotated[str, typer.Option("--to", metavar="DAY", help="By default, today.")] = "",
) -> None:
    """Show the tokens that each client has used."""
    context.obj.play("usage", edge_nginx_usage_from=first, edge_nginx_usage_to=last)


@app.command()
def backup(context: typer.Context, file: File = None) -> None:
    """Save the keys, the edge's own authority and the token counts."""
    context.obj.play("backup", edge_nginx_backup_file=file and str(file.absolute()))


@app.command()
def restore(context: typer.Context, file: File = None) -> None:
    """Give the edge what a backup holds."""
    context.obj.play("restore", edge_nginx_backup_file=file and str(file.absolute()))


def _names(listing: inventory.Listing) -> list[str]:
    return [str(one.get("name")) if isinstance(one, Mapping) else "" for one in listing.items]


def _refuse_to_revoke(session: Session) -> None:
    """The list may be set where the command cannot read it, as in Vault, or the edge may have kept earlier keys."""
    changes = session.play("keys", "--check", is_quiet=True)["sparkedge_keys"].values()
    if lost := sorted({name for one in changes for name in one["revoked"]}):
        raise SparkedgeError(f"A new {VARIABLE} would revoke {', '.join(lost)}. Add the client where those are listed.")


def _script(sheet: str, card: Mapping[str, Any], model: Mapping[str, Any], titles: list[str]) -> Iterator[str]:
    yield f"export {KEY}=\"$(sed -n 's/^Key: *//p' {shlex.quote(sheet)})\""
    yield from card["trust"]
    for title in (title for title in titles if title in model["settings"]):
        yield f"# {title}"
        # The rest is a file's text, or a command that would start the program.
        yield from (line if re.match("export |#", line) else f"# {line}" for line in model["settings"][title])
    if model["warning"]:
        yield f"# {model['warning']}"
