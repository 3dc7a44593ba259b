"""The steps that the roles and playbooks name, as `file.function`. Each takes a Task and returns the task's result."""

from . import (
    bench,
    deploy,
    edge,
    fetch,
    guard,
    lock,
    plan,
    report,
    rollout,
    settings,
    status,
    switch,
    team,
    tune,
    upkeep,
)

_ALL = (bench, deploy, edge, fetch, guard, lock, plan, report, rollout, settings, status, switch, team, tune, upkeep)
FILES = {file.__name__.rpartition(".")[2]: file for file in _ALL}
# Ansible drops a host that it cannot reach. In these steps that is a failure instead, so that the run can end in order.
SURVIVING = (switch.replace, switch.prove, switch.undo, edge.serve, edge.check_keys, edge.apply_keys, edge.restore)
