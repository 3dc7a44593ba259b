"""The shipped Prometheus files, through promtool. Every alert fires on its own fault, and none on a healthy Spark."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml

from ansible_collections.sparkedge.inference.plugins.module_utils._spark.guard.incidents import Incident
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.guard.metrics import render_metrics

MONITORING = Path(__file__).parents[3] / "monitoring"
GIB = 2**30
CLOCK = "0+60x60"  # Each series holds one value a minute for an hour.


def steady(value):
    return f"{value}+0x60"


def on_host(name, labels=""):
    return f'{name}{{job="spark", spark="a", instance="a:9100", {labels}}}'


def on_port(name, port, labels=""):
    return f'{name}{{job="vllm", spark="a", instance="a:{port}", {labels}}}'


def state(name):
    return on_host("sparkedge_model_state", f'model="qwen", state="{name}"')


INCIDENT = on_host("sparkedge_incident_timestamp_seconds", 'kind="memory", subject="qwen"')
WAITING = on_port("vllm:num_requests_waiting", 18000, 'model_name="qwen"')
EXPIRY = 'sparkedge_certificate_expiry_timestamp_seconds{job="edge", domain="a.test"}'
HEALTHY = {
    EXPIRY: steady(30 * 86400),
    on_host("up"): steady(1),
    on_host("node_time_seconds"): CLOCK,
    on_host("node_memory_MemAvailable_bytes"): steady(26 * GIB),
    on_host("sparkedge_report_timestamp_seconds"): CLOCK,
    on_host("sparkedge_status_timestamp_seconds"): CLOCK,
    on_host("sparkedge_guard_armed"): steady(1),
    on_host("sparkedge_guard_floor_bytes"): steady(6 * GIB),
    on_host("sparkedge_webhook_pending"): steady(0),
    state("serving"): steady(1),
    **{state(name): steady(0) for name in ("starting", "down", "given_up")},
    INCIDENT: steady(60),  # long ago
    on_port("up", 8000): steady(0),  # the port that is not in use
    on_port("up", 18000): steady(1),
    WAITING: steady(0),
}
CASES = {
    "healthy": ({}, None),
    "a cold start of 17 minutes": ({state("serving"): "1x42 0x17", state("starting"): "0x42 1x17"}, None),
    "a short burst": ({WAITING: "0x55 9x4"}, None),
    "frozen": ({on_host("up"): "1x55 0x4"}, "SparkUnreachable"),
    "stale report": ({on_host("sparkedge_report_timestamp_seconds"): steady(0)}, "SparkReportMissing"),
    "no report": ({on_host("sparkedge_report_timestamp_seconds"): "0 stale"}, "SparkReportMissing"),
    "guard stopped": ({on_host("sparkedge_guard_armed"): "1x55 0x4"}, "SparkGuardNotArmed"),
    "little memory": ({on_host("node_memory_MemAvailable_bytes"): steady(9 * GIB)}, "SparkMemoryNearFloor"),
    "a kill": ({INCIDENT: "_x58 3480x2"}, "SparkIncident"),
    "supervisor stopped": ({on_host("sparkedge_status_timestamp_seconds"): steady(0)}, "SparkSupervisorSilent"),
    "given up": ({state("given_up"): "0x58 1x1"}, "SparkModelGivenUp"),
    "never up": ({state("starting"): "1x30 0x29", state("down"): "0x30 1x29"}, "SparkModelNotServing"),
    "firewalled": ({on_port("up", 18000): steady(0)}, "SparkEnginesNotScraped"),
    "overloaded": ({WAITING: steady(3)}, "SparkRequestsQueue"),
    "webhook away": ({on_host("sparkedge_webhook_pending"): steady(1)}, "SparkWebhookFailing"),
    "three days of certificate": ({EXPIRY: steady(3 * 86400)}, "EdgeCertificateExpiring"),
}


def promtool(*arguments, stdin=""):
    done = subprocess.run(["promtool", *arguments], input=stdin, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(("changes", "alert"), CASES.values(), ids=CASES)
def test_exactly_the_right_alert_fires(tmp_path, changes, alert):
    subject = 'domain="a.test"' if EXPIRY in changes else 'spark="a"'
    expected = [{"labels": f'{{alertname="{alert}", {subject}}}', "value": 1}] if alert else []
    firing = 'count by (alertname, spark, domain) (ALERTS{alertstate="firing"})'
    case = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in {**HEALTHY, **changes}.items()],
        "promql_expr_test": [{"expr": firing, "eval_time": "60m", "exp_samples": expected}],
    }
    suite = tmp_path / "suite.json"
    suite.write_text(json.dumps({"rule_files": [str(MONITORING / "alerts.yml")], "tests": [case]}))
    promtool("test", "rules", suite)


def test_every_alert_has_a_case():
    [group] = yaml.safe_load((MONITORING / "alerts.yml").read_text())["groups"]
    assert {rule["alert"] for rule in group["rules"]} == {alert for _, alert in CASES.values() if alert}


def test_prometheus_accepts_the_configuration():
    promtool("check", "config", MONITORING / "prometheus.yml")


def test_prometheus_accepts_the_metrics_whatever_a_label_holds():
    model = {"name": "m", "release": "r", "repo": None, "commit": None, "image": 'a"b\\c\nd', "state": "serving"}
    status = {"time": 1.0, "models": [{**model, "failures": 0, "budget_gib": 85.2}]}
    incidents = [Incident(time, "memory", "m", "Why.") for time in (1.0, 90000.0)]
    text = render_metrics(100000.0, {"floor_gib": 6, "warnings": {"oom_score": "…"}}, status, incidents, 0)
    promtool("check", "metrics", stdin=text)
    assert {
        f"sparkedge_guard_floor_bytes {6 * GIB}",
        'sparkedge_guard_protected{measure="oom_score"} 0',
        'sparkedge_model_state{model="m",state="serving"} 1',
        'sparkedge_incident_timestamp_seconds{kind="memory",subject="m"} 90000',
        'sparkedge_incidents_last_day{kind="memory",subject="m"} 1',
    } <= set(text.splitlines())
