"""The commands for every day: looking at the endpoint, pausing it, and going back."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from . import top as screen
from .session import Session

app = typer.Typer()
Model = Annotated[str, typer.Argument(help="By default, all.")]


@app.command()
def status(context: typer.Context) -> None:
    """Ask every host and model how it is. Fails unless all serve."""
    context.obj.play("status")


@app.command()
def top(context: typer.Context) -> None:
    """Watch the Sparks' memory and requests, until Ctrl-C. A pipe gets one reading."""
    session: Session = context.obj
    sparks = session.ask("ssh").get("sparks", []) if session.project else []
    session.outcome["sparks"] = screen.watch(sparks, is_quiet=session.as_json)


@app.command()
def logs(
    context: typer.Context,
    model: Model = "",
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until Ctrl-C.")] = False,
    failed: Annotated[bool, typer.Option("--failed", help="Of the last engine that failed.")] = False,
    lines: Annotated[int | None, typer.Option("--lines", "-n", help="By default, 100.")] = None,
) -> None:
    """Show the engines' logs."""
    wanted = {"model": model, "follow": follow, "failed": failed, "lines": lines}
    context.obj.play("logs", **{f"spark_vllm_logs_{name}": value for name, value in wanted.items()})


@app.command()
def rollback(context: typer.Context, model: Model = "") -> None:
    """Return to the deployment before this one. `up` then skips the entry that you left, until it changes."""
    context.obj.play("rollback", spark_vllm_rollback_model=model)


@app.command()
def pause(
    context: typer.Context, model: Model = "", message: Annotated[str, typer.Option(help="What clients are told.")] = ""
) -> None:
    """Give the Sparks' memory back, until `resume`."""
    context.obj.play("pause", spark_vllm_pause_model=model, spark_vllm_pause_message=message)


@app.command()
def resume(context: typer.Context, model: Model = "") -> None:
    """End a pause."""
    context.obj.play("resume", spark_vllm_pause_model=model)


@app.command()
def bench(context: typer.Context, model: Model = "") -> None:
    """Measure the deployed models."""
    context.obj.play("bench", spark_vllm_bench_models=model)


@app.command()
def tune(
    context: typer.Context,
    model: Annotated[str, typer.Argument(help="By default, the only one.")] = "",
    alternatives: Annotated[
        Path | None,
        typer.Option(dir_okay=False, resolve_path=True, help="A YAML file of your own."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Find the fastest of a model's alternatives that passes the gate. The model stays as it is."""
    session: Session = context.obj
    # Ansible reads the file, since an `env` in it may hold a secret that no process list should show.
    reading = {"spark_vllm_tune_alternatives": "{{ lookup('ansible.builtin.file', __sparkedge_file) }}"}
    options = [f"--extra-vars={json.dumps(reading)}"] if alternatives else []
    wanted: dict[str, Any] = {"spark_vllm_tune_model": model, "__sparkedge_file": alternatives and str(alternatives)}
    if sys.stdin.isatty() and not (yes or session.is_dry):
        session.play("tune", *options, "--check", **wanted)
        typer.confirm("Go on?", abort=True, err=True)
    session.play("tune", *options, **wanted)
