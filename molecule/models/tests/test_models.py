import base64
import json
import re

import pytest

from lab import system

pytestmark = pytest.mark.usefixtures("deployed")

KEY, ADAPTER_KEY = "sk-everything-only-for-the-lab", "sk-adapter-only-for-the-lab"
ENGINES = "docker ps --quiet --no-trunc"
SPOKEN = "the weather is very cold this morning"
TRANSCRIBE = """
import base64, json, openai
file = ("speech.wav", base64.b64decode({recording!r}))
print(json.dumps(openai.OpenAI().audio.transcriptions.create(model="whisper", file=file, language="en").text))
"""


@pytest.fixture(scope="module")
def served(deployed, machine, groups):
    statuses = [json.loads(machine(host).file("/run/sparkedge/status.json").content) for host in groups["spark"]]
    return {model["name"]: model for status in statuses for model in status["models"]}


def listed(client, key):
    return {model["id"] for model in client.request("/v1/models", key=key).json()["data"]}


def test_each_task_is_read_from_the_models_files_and_sizes_it(served):
    tasks = {name: model["task"] for name, model in served.items()}
    assert tasks == {
        "drafted": "generate",
        "plain": "generate",
        "ranker": "rerank",
        "embedder": "embed",
        "whisper": "transcribe",
    }
    assert served["ranker"]["budget_gib"] < 4 and served["whisper"]["budget_gib"] < 4


def test_the_draft_proposes_tokens_that_are_accepted(client, spark, served):
    def accepted():
        metrics = spark.check_output(f"curl --silent http://127.0.0.1:{served['drafted']['port']}/metrics")
        return float(re.search(r"(?m)^vllm:spec_decode_num_accepted_tokens_total\S* (\S+)", metrics)[1])

    before = accepted()
    body = {"model": "drafted", "prompt": "1, 2, 3, 4, 5,", "max_tokens": 16, "temperature": 0}
    assert "6, 7" in client.request("/v1/completions", body, KEY).json()["choices"][0]["text"]
    assert accepted() > before


def test_the_adapter_is_a_public_name_with_answers_of_its_own(client):
    def certainty(model):
        body = {"model": model, "prompt": "The capital of France is", "max_tokens": 1, "temperature": 0, "logprobs": 0}
        return client.request("/v1/completions", body, KEY).json()["choices"][0]["logprobs"]["token_logprobs"][0]

    assert {"drafted", "plain", "tuned", "ranker", "whisper"} <= listed(client, KEY)
    assert certainty("plain") == pytest.approx(certainty("plain"), abs=0.001)
    assert certainty("tuned") != pytest.approx(certainty("plain"), abs=0.01)


def test_a_key_can_be_limited_to_the_adapter(client):
    assert listed(client, ADAPTER_KEY) == {"tuned"}
    assert (client.chat("tuned", ADAPTER_KEY).status, client.chat("plain", ADAPTER_KEY).status) == (200, 404)


def test_the_template_is_the_controllers(client):
    body = {"model": "plain", "messages": [{"role": "user", "content": "Whose template?"}]}
    assert "The one from the controller." in client.request("/v1/chat/completions", body, KEY).body


@pytest.mark.parametrize("route", ["/v1/rerank", "/v2/rerank", "/rerank"])
def test_the_reranker_puts_the_right_document_first(client, route):
    documents = ["Trains leave from platform two.", "Cats sleep all day.", "Water boils at 100 degrees Celsius."]
    body = {"model": "ranker", "query": "At what temperature does water boil?", "documents": documents}
    assert client.request(route, body, KEY).json()["results"][0]["index"] == 2


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("/v1/score", {"queries": "a", "documents": "b"}),
        ("/score", {"queries": "a", "documents": "b"}),
        ("/classify", {"input": "a"}),
        ("/pooling", {"input": "a"}),
    ],
)
def test_its_other_routes_answer_and_need_a_key(client, route, body):
    assert client.request(route, {"model": "ranker", **body}, KEY).json()["data"]
    assert client.request(route, {"model": "ranker", **body}, "").status == 401


def test_the_embedder_has_passed_the_gates_likeness_and_answers(client, machine):
    grades = machine("spark6").check_output("cat /var/lib/sparkedge/releases/embedder-*/gate.json")
    reply = client.request("/v1/embeddings", {"input": "A sentence.", "model": "embedder"}, KEY).json()
    assert (list(json.loads(grades)["right"]), len(reply["data"][0]["embedding"])) == (["likeness"], 384)


def test_whisper_gives_back_the_spoken_words(client, tmp_path):
    system.run("flite", "-voice", "slt", "-t", SPOKEN, "-o", tmp_path / "speech.wav")
    recording = base64.b64encode((tmp_path / "speech.wav").read_bytes()).decode()
    heard = client.python(TRANSCRIBE.format(recording=recording), OPENAI_API_KEY=KEY)
    assert re.findall(r"\w+", heard.lower()) == SPOKEN.split()


def test_the_forecast_knows_whispers_cache(machine, served):
    log = machine("spark6").run("docker logs %s", served["whisper"]["container"])
    concurrency = re.search(r"Maximum concurrency for 448 tokens per request: ([\d.]+)x", log.stdout + log.stderr)
    assert float(concurrency[1]) == pytest.approx(4, abs=0.2)


def test_the_clients_trial_covers_the_new_tasks(play):
    said = play("playbooks/clients.yml").text
    assert "with ranker: 1 of 1 request shapes work" in said and "with whisper: 1 of 1 request shapes work" in said


def test_a_missing_draft_is_refused_while_the_engines_serve(deploy, spark):
    before = spark.check_output(ENGINES)
    assert "lab/no-such-draft was not found" in deploy(models_draft="lab/no-such-draft", fails=True).text
    assert spark.check_output(ENGINES) == before


def test_pruning_keeps_every_part_and_a_second_run_changes_nothing(play, deploy):
    play("playbooks/prune.yml")  # It removes what the earlier files left. A part that went would be fetched again.
    assert deploy().changed == 0
