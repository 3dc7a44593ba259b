"""The commands that choose what is served."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml
from rich.console import Console
from rich.table import Column, Table

from . import entries, inventory, project
from .collection import CONFIG, GB10_GIB, SparkedgeError, profiles, resolve_models
from .session import RunEnded, Session

VARIABLE = "spark_vllm_models"
PURPOSES = {"generate": "Chat and agents", "embed": "Embeddings", "rerank": "Reranking", "transcribe": "Speech"}
OF_THE_SERVICE = ("aliases", "on_demand", "idle_minutes", "port", "nodes")  # These outlast a change of the model.

app = typer.Typer()


def _profile_names(incomplete: str) -> list[str]:
    return [name for name in profiles.load_profiles() if name.startswith(incomplete)]


Model = Annotated[
    str | None,
    typer.Argument(help="A profile, a Hub name or URL, or a recipe's file or URL.", autocompletion=_profile_names),
]
Name = Annotated[str, typer.Option(help="What clients call it. It replaces an entry of that name.")]
Only = Annotated[bool, typer.Option("--only", help="In place of all other entries.")]
Settings = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A key of its entry.")]


@app.command()
def init(
    context: typer.Context,
    spark: Annotated[list[str] | None, typer.Option(metavar="HOST", help="By default, this machine.")] = None,
    edge: Annotated[list[str] | None, typer.Option(metavar="HOST", help="By default, the first Spark.")] = None,
    domain: Annotated[
        str, typer.Option(metavar="NAME", help="A public one gets a certificate from Let's Encrypt.")
    ] = "",
    email: Annotated[str, typer.Option(help="For Let's Encrypt.")] = "",
) -> None:
    """Write a project into the folder ./sparkedge. No host is contacted."""
    session: Session = context.obj
    folder = project.create(spark or (), edge or (), domain, email).folder
    session.outcome["project"] = str(folder)
    session.say(f"The project is in {folder}. `sparkedge up` deploys its inventory.yml.")


@app.command()
def up(
    context: typer.Context, model: Model = None, name: Name = "", only: Only = False, settings: Settings = None
) -> None:
    """Deploy the inventory, after adding MODEL to it."""
    session: Session = context.obj
    _check_options(model, name, only, settings)
    with ExitStack() as undoing:
        if is_first := session.found is None:
            _begin_a_project(session)
        if model:
            recipes = session.project.folder / "recipes"
            undoing.enter_context(_project_on_trial(session) if is_first else _new_files_on_trial(recipes))
            listing = inventory.find(session.inventories, VARIABLE)
            _add(
                listing, _from_the_inventory(_entry(session, model, name, settings, recipes), session), only or is_first
            )
            undoing.enter_context(listing.on_trial() if is_first else _on_trial(session, listing))
        _deploy(session)


@app.command()
def down(
    context: typer.Context,
    model: Annotated[str | None, typer.Argument(help="Take only this entry out of the inventory.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Take the endpoint off its hosts. Weights, certificates and the clients' keys stay."""
    session: Session = context.obj
    if model:
        listing = inventory.find(session.inventories, VARIABLE)
        if model.lower() not in (names := list(map(entries.name_of, listing.items))):
            raise SparkedgeError(f"No entry is called '{model}'. The names are: {', '.join(names)}.")
        listing.remove(names.index(model.lower()))
        with _on_trial(session, listing):
            return _deploy(session)
    if not (yes or session.is_dry or sys.stdin.isatty()):
        raise SparkedgeError("This stops every model. Add --yes to do that from a script.")
    if not (yes or session.is_dry):
        typer.confirm(f"Stop every model of {session.project.folder}?", abort=True, err=True)
    session.play("teardown")
    return None


@app.command()
def plan(
    context: typer.Context,
    model: Model = None,
    memory: Annotated[str, typer.Option(metavar="GIB", help="For an idle Spark of this size. None is contacted.")] = "",
    name: Name = "",
    only: Only = False,
    settings: Settings = None,
) -> None:
    """Say whether what `up` would deploy fits, and for how many users."""
    session: Session = context.obj
    _check_options(model, name, only, settings)
    with tempfile.TemporaryDirectory() as folder:
        file, options = Path(folder, "models.yml"), []
        if model:
            entry = _entry(session, model, name, settings, Path(folder))
            file.write_text(yaml.safe_dump({VARIABLE: []}))
            listing = inventory.find(session.inventories if session.found and not only else [file], VARIABLE)
            _add(listing, {key: str(one) if isinstance(one, Path) else one for key, one in entry.items()}, only)
            file.write_text(listing.alone(), "utf-8")
            options = [f"--extra-vars=@{file}"]
        assumed = memory or (None if session.found else GB10_GIB)
        session.play("plan", *options, needs_root=not assumed, spark_vllm_plan_memory_gib=assumed)


@app.command()
def models(context: typer.Context) -> None:
    """List the shipped profiles, by purpose and speed."""
    session: Session = context.obj
    rows = sorted(_catalogue(), key=lambda row: -(row["tokens_per_second"] or 0))
    session.outcome["profiles"] = rows
    console = Console(markup=False, highlight=False, quiet=session.as_json)
    for task, purpose in PURPOSES.items():
        columns = Column(purpose, no_wrap=True), Column("Tok/s", justify="right"), "About"
        table = Table(*columns, box=None, pad_edge=False)
        for row in (row for row in rows if row["task"] == task):
            risk = " It has a known risk, which `plan` states." if row["risk"] else ""
            table.add_row(row["name"], str(row["tokens_per_second"] or "-"), row["summary"] + risk)
        console.print(table, "")
    console.print("Tok/s is what a profile's source published for one stream. Try: sparkedge plan PROFILE")


def _catalogue() -> Iterator[dict[str, Any]]:
    shipped = profiles.load_profiles()
    for name, profile in shipped.items():
        (entry,) = resolve_models([{"profile": name}], shipped)
        speed = (entry.published_speed or {}).get("tokens_per_second", {}).get("1")
        facts = {
            "name": name,
            "task": entry.task,
            "engine": entry.engine,
            "repo": entry.repo,
            "tokens_per_second": speed,
        }
        yield {**facts, "summary": profile["summary"], "risk": profile.get("risk")}


def _begin_a_project(session: Session) -> None:
    if CONFIG.exists():
        raise SparkedgeError(
            "This machine has a deployment, but there is no project here. Go to its project. "
            "To replace its models from a new one, run `sparkedge init` first."
        )
    session.found = project.create()
    session.say(f"There was no project, so one for this machine is now in {session.found.folder}.")


def _check_options(model: str | None, *options: object) -> None:
    if any(options) and not model:
        raise SparkedgeError("--name, --only and --set are about one MODEL. Name it, or edit the inventory.")


def _entry(session: Session, model: str, name: str, settings: list[str] | None, recipes: Path) -> dict[str, Any]:
    choice = entries.choose(model, recipes)
    if choice.reason:
        session.say(choice.reason)
    return entries.with_settings({**({"name": project.plain(name)} if name else {}), **choice.entry}, settings or ())


def _from_the_inventory(entry: dict[str, Any], session: Session) -> dict[str, Any]:
    """So that a project with its recipes can move, or go to AWX."""
    if not isinstance(file := entry.get("recipe"), Path):
        return entry
    if len(sources := session.inventories) > 1 or not file.is_relative_to(session.project.folder):
        return {**entry, "recipe": str(file)}
    inventory_dir = sources[0] if sources[0].is_dir() else sources[0].parent
    return {**entry, "recipe": "{{ inventory_dir }}/" + os.path.relpath(file, inventory_dir)}


def _add(listing: inventory.Listing, entry: dict[str, Any], is_alone: bool) -> None:
    """An entry of that name gives way to it. One that serves the same model only gets its settings."""
    key = entries.name_of if "name" in entry else entries.base_of
    index = next((at for at, one in enumerate(listing.items) if key(one) == key(entry)), None)
    old = None if index is None else listing.items[index]
    if index is None:
        listing.append(entry)
        index = len(listing.items) - 1
    elif isinstance(old, Mapping) and entries.base_of(old) == entries.base_of(entry):
        listing.update(index, entry)
    else:
        kept = {key: old[key] for key in OF_THE_SERVICE if key in old} if isinstance(old, Mapping) else {}
        listing.insert(index, {**entry, **kept, **entry})
        listing.remove(index + 1)
    for other in reversed(range(len(listing.items))):
        if is_alone and other != index:
            listing.remove(other)


def _deploy(session: Session) -> None:
    session.play("site")
    if session.is_dry:
        raise RunEnded(0)


@contextmanager
def _on_trial(session: Session, listing: inventory.Listing) -> Iterator[None]:
    try:
        with listing.on_trial():
            yield
    except RunEnded:
        is_back = listing.file.read_bytes() == listing.original
        session.say(f"{listing.file} {'is as it was' if is_back else 'was edited meanwhile, so it keeps this change'}.")
        raise


@contextmanager
def _project_on_trial(session: Session) -> Iterator[None]:
    """Or the next `up` would serve its model beside one that nobody asked for."""
    try:
        yield
    except BaseException:
        shutil.rmtree(session.project.folder)
        session.say("The new project is removed again. To have one that you can edit first, run `sparkedge init`.")
        raise


@contextmanager
def _new_files_on_trial(folder: Path) -> Iterator[None]:
    before = set(folder.glob("*"))
    try:
        yield
    except BaseException:
        for file in set(folder.glob("*")) - before:
            file.unlink()
        raise
