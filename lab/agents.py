"""Run a real coding agent as a colleague would: in a new home folder, set up from a hand-over sheet alone."""

from __future__ import annotations

import re
import shlex

COMMANDS = {
    "Claude Code": "claude --output-format json --allowedTools Bash --print",
    # The lab's hosts cannot make the namespaces of its sandbox.
    "Codex CLI": "codex --config analytics.enabled=false exec --skip-git-repo-check --sandbox danger-full-access",
    "opencode": "opencode run",
}
_GOING_ON = {"Claude Code": "--continue", "Codex CLI": "resume --last -", "opencode": "--continue"}
NO_TELEMETRY_OR_UPDATES = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
    "DO_NOT_TRACK=1",
    "OPENCODE_DISABLE_AUTOUPDATE=1",
    "OPENCODE_DISABLE_MODELS_FETCH=1",
)


def set_up(sheet: str, client: str) -> str:
    """What the sheet says to do for this client, as a script."""
    _, *parts = re.split(r"(?m)^(.+)\n-{4,}\n", sheet)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    own = sections[client]
    if named := re.match(r"(?:#|//) (~/\S+)\n", own):
        own = f"mkdir -p $(dirname {named[1]})\ncat > {named[1]} <<'FILE'\n{own}\nFILE"
    return "\n".join([sections["First, put the key in your shell"], sections["Trust the endpoint's authority"], own])


def command(sheet: str, client: str, *prompts: str) -> list[str]:
    """One conversation. It prints the agent's answers, or fails with all that the agent said."""
    script = f"""
        export HOME=$(mktemp -d -p /var/tmp); trap 'rm -rf "$HOME"' EXIT; cd
        {set_up(sheet, client)}
        mkdir project; cd project; more=
        for prompt in {shlex.join(prompts)}; do
            echo "$prompt" | timeout 300 {COMMANDS[client]} $more 2>../errors || {{ cat ../errors; exit 1; }}
            more="{_GOING_ON[client]}"
        done
    """
    return ["env", "-i", "PATH=/opt/agents/bin:/usr/bin", *NO_TELEMETRY_OR_UPDATES, "sh", "-euc", script]
