"""A Spark's preflight and the staging of its releases."""

from __future__ import annotations

from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.fleet import Deployment, Replica, Spark
from ...module_utils._shared.model.wire import Wire
from ...module_utils._spark.deploy.host_settings import LIMITS
from .._rollout.change import Change
from .._run import FABRIC, FOUND, IMAGES, PLAN, ROUTES, SETTINGS, Run
from .._settings.variables import unit_files
from .._task import Task


def check_host(task: Task) -> Wire:
    """It is asked again with what has been looked up, and with the versions that new images report."""
    run, model = Run(task), task.text("spark_vllm_rollback_model")
    if task.host not in run.found.sparks:
        task.on_spark("deploy.survey.survey")  # It fails as the survey has, whose message no_log hides.
        raise SparkedgeError(f"{task.host} could not be surveyed. {run.survey.get(task.host, {}).get('msg', '')}")
    in_limit = task["__sparkedge_in_limit"]
    left_out = [host for host in run.sparks if host not in task["ansible_play_hosts_all"]]
    left_out += [host for host in run.edges if host not in in_limit or not run.has_edge_tag]
    return task.on_spark(
        "deploy.preflight.preflight",
        **host_options(task, run),
        models=task[SETTINGS]["entries"],
        return_to=_return_to(run.found, task.host, model) if run.is_rollback else None,
        model=model,
        edges=run.edges,
        peers=run.reports,
        left_out=left_out,
        api_key_is_new=run.is_key_new,
        weights={found["item"]["key"]: found for found in task.items(FOUND)},
        versions=_versions(task),
        update=task.flag("spark_vllm_update"),
        verify_weights=task.flag("spark_vllm_verify_weights"),
        take_over=task.text("spark_vllm_take_over"),
        budget=budget(task),
    )


def find_route(task: Task) -> Wire:
    address = task.text("spark_vllm_address")
    return task.on_spark("deploy.routes.find_route", candidates=[address] if address else task[PLAN]["addresses"])


def plan_routes(task: Task) -> Wire:
    """What all Sparks will serve. It also refuses a change that an edge could not follow."""
    run, plans = Run(task), task.results(PLAN)
    planned = {
        host: Spark(routes["results"][0]["address"], models=list(map(Replica.from_wire, plans[host]["replicas"])))
        for host, routes in task.results(ROUTES).items()
    }
    change = Change(run.found, run.found.with_sparks(planned))
    change.new.check_tasks()
    change.expansion()
    return {"backends": [route.to_wire() for route in change.new.routes()]}


def stage(task: Task) -> Wire:
    run = Run(task)
    plan, plans = run.plan, task.results(PLAN)
    nodes = [host for host, one in plans.items() if one["is_in_a_group"]]
    planned = {host: Spark.from_wire({"models": one["replicas"]}) for host, one in plans.items()}
    fleet = run.found.with_sparks(planned)
    names = (*LIMITS, "allowed_networks", "wake_seconds", "wake_requests")
    result = task.on_spark(
        "deploy.stage.stage",
        **host_options(task, run),
        units=unit_files("spark_vllm"),
        plan=plan,
        images=task.items(IMAGES),
        routes=task.items(ROUTES),
        gapless=task.flag("spark_vllm_gapless"),
        node_models={host: plans[host]["models"] for host in nodes},
        node_images={host: task.of(host, IMAGES)["results"] for host in nodes},
        settings={
            **{name: task[f"spark_vllm_{name}"] for name in names},
            "replicated": [name for name in planned[task.host].serving if len(fleet.replicas(name)) > 1],
            "ssh_port": task["ansible_port"],
            "floor_gib": task["spark_guard_floor_gib"],
        },
    )
    return {**result, "mark": run.mark}


def budget(task: Task) -> Wire:
    device = "gpu" if task.flag("spark_vllm_gpu") else "cpu"
    return {"device": device, "reserve_gib": task["spark_vllm_reserve_gib"], "floor_gib": task["spark_guard_floor_gib"]}


def host_options(task: Task, run: Run) -> Wire:
    return {
        "host": task.host,
        "api_key": run.key,
        "cache_dir": task["spark_vllm_cache_dir"],
        "gpu": task.flag("spark_vllm_gpu"),
        "fabrics": task.results(FABRIC),
        "allow_tcp": task.flag("spark_vllm_allow_tcp"),
    }


def _versions(task: Task) -> dict[str, str]:
    """The vLLM in each image that was not pinned yet."""
    images = task.items(IMAGES)
    pinned = {model["image"] for model in task[PLAN]["models"]} if images else set()
    return {one["name"]: one["vllm_version"] for one in images if one["id"] and one["id"] not in pinned}


def _return_to(found: Deployment, host: str, model: str) -> list[str]:
    """In a rollback, the releases for this Spark."""
    spark = found.sparks[host]
    if not model:
        # Its own order, whose first model is the edge's default.
        order = [*spark.last_good, *(one.release for one in spark.models)]
        releases = found.history.way_back(found.parts).get(host, [])
        return sorted(releases, key=lambda release: order.index(release) if release in order else len(order))
    found.check_deployed(model)
    if not found.history.is_whole(found.parts) and len(found.sparks) > 1:
        raise SparkedgeError("The Sparks run different deployments. Run rollback.yml with no model named, or site.yml.")
    # A Spark that was rebuilt remembers none, and follows the others.
    earlier = next((one.earlier[model] for one in (spark, *found.sparks.values()) if model in one.earlier), "")
    if not earlier:
        raise SparkedgeError(f"{model} has no earlier release to return to.")
    return [earlier if one.name == model else one.release for one in spark.models]
