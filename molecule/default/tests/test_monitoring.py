"""The shipped scrape configuration, alerts and dashboard, on a real Prometheus that scrapes real vLLM."""

import json
import math
import time

import pytest

from lab.system import CHECKOUT

MONITORING = CHECKOUT / "monitoring"
FOLDER = "/var/tmp/monitoring"
GUARD = "molecule/guard/converge.yml"
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"] if "$spark" in target["expr"]]


def start(host, program, arguments):
    """Debian's build, unpacked and not installed, so that it leaves nothing behind."""
    host.check_output(f"mkdir -p {FOLDER} && cd {FOLDER} && apt-get update && apt-get download {program}")
    host.check_output(f"cd {FOLDER} && dpkg --extract {program}_*.deb .")
    host.check_output(f"systemd-run --collect --unit test-monitoring {FOLDER}/usr/bin/{program} {arguments}")


@pytest.fixture(scope="module")
def query(spark, edge, groups, play, client):
    """Prometheus runs on the edge, which the Spark's firewall admits."""

    def query(expression):
        url = "http://127.0.0.1:9090/api/v1/query"
        answer = edge.check_output(
            "curl -sS --fail --retry 9 --retry-connrefused --data-urlencode %s %s", f"query={expression}", url
        )
        assert json.loads(answer)["status"] == "success", answer
        return json.loads(answer)["data"]["result"]

    def generate_until(expression):
        deadline = time.monotonic() + 300
        while not query(expression):
            assert client.chat().status == 200 and time.monotonic() < deadline
            time.sleep(3)

    configuration = (MONITORING / "prometheus.yml").read_text().replace("spark.invalid", groups["spark"][0])
    configuration = configuration.replace("edge.invalid", "127.0.0.1")
    files = {
        "prometheus.yml": configuration.replace("15s", "6s"),
        "alerts.yml": (MONITORING / "alerts.yml").read_text(),
    }
    try:
        play(GUARD, spark_guard_metrics_dir=f"{FOLDER}/textfile")
        collectors = "--collector.disable-defaults --collector.meminfo --collector.time --collector.textfile"
        start(spark, "prometheus-node-exporter", f"{collectors} --collector.textfile.directory={FOLDER}/textfile")
        for name, text in files.items():
            edge.check_output(f"mkdir -p {FOLDER} && printf %%s %s >{FOLDER}/{name}", text)
        places = f"--config.file={FOLDER}/prometheus.yml --storage.tsdb.path={FOLDER}/data"
        start(edge, "prometheus", f"{places} --web.listen-address=127.0.0.1:9090")
        generate_until("rate(vllm:inter_token_latency_seconds_count[10m]) > 0 and on (spark) sparkedge_guard_armed")
        yield query
    finally:
        play(GUARD)
        for host in (spark, edge):
            host.run(f"systemctl stop test-monitoring; rm -rf {FOLDER}")


@pytest.mark.parametrize("expression", QUERIES)
def test_every_query_of_the_dashboard_gives_numbers(query, groups, expression):
    series = query(expression.replace("$spark", groups["spark"][0]).replace("$__rate_interval", "10m"))
    assert series and all(math.isfinite(float(each["value"][1])) for each in series)


def test_one_port_answers_and_the_model_serves(query, groups):
    assert len(query('up{job="vllm"} == 1')) == 1
    [serving] = query('sparkedge_model_state{state="serving"} == 1')
    assert (serving["metric"]["spark"], serving["metric"]["model"]) == (groups["spark"][0], "smollm2")
    assert query("node_textfile_scrape_error == 0")


def test_the_alerts_joins_match_real_series_and_a_healthy_spark_raises_none(query):
    assert query("node_time_seconds - sparkedge_report_timestamp_seconds < 120")
    assert query("node_memory_MemAvailable_bytes - sparkedge_guard_floor_bytes")
    assert query("sparkedge_report_timestamp_seconds - sparkedge_status_timestamp_seconds < 300")
    # Other tests leave incidents behind, and the lab shares its machine's memory.
    assert query('ALERTS{alertstate="firing", alertname!~"SparkIncident|SparkMemoryNearFloor"}') == []
