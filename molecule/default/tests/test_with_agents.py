"""The agents themselves, on a laptop with no route out. Each comes by IP address, set up from a hand-over sheet."""

import json
import re

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.clients.shapes import SHAPES
from lab import agents, hosts
from lab.topology import LAPTOP, PUBLIC, host_named

# Each agent's tool for a shell command, and its argument.
SHELLS = {"Claude Code": ("Bash", "command"), "Codex CLI": ("exec_command", "cmd"), "opencode": ("bash", "command")}
ANTHROPIC_STREAM = """
import anthropic
question = {"role": "user", "content": "What is the capital of France?"}
with anthropic.Anthropic().messages.stream(model="standin", max_tokens=16, messages=[question]) as stream:
    print(stream.get_final_text())
"""
each_agent = pytest.mark.parametrize("agent", SHELLS)


@pytest.fixture(scope="module", autouse=True)
def laptop():
    hosts.up([LAPTOP])
    yield
    hosts.remove([LAPTOP])


@pytest.fixture(scope="module")
def play(team):
    return team


@pytest.fixture(scope="module")
def sheets(play, tmp_path_factory):
    """Two keys, each for one model."""
    folder, names = tmp_path_factory.mktemp("sheets"), ["real", "standin"]
    play("playbooks/keys.yml", edge_nginx_handover=names, edge_nginx_handover_dir=str(folder))
    return {name: next(folder.rglob(f"*-{name}.txt")).read_text() for name in names}


@pytest.fixture(scope="module")
def engine(play, edge):
    """The stand-in's address. From here on, it has a keep-alive before each event."""
    backends = json.loads(edge.check_output("cat /etc/nginx/sparkedge/*/site.json"))["backends"]
    address = next(backend["servers"][0] for backend in backends if backend["name"] == "standin")
    edge.check_output(f"curl --silent --fail -X PUT -d keep_alive {address}/standin/fault")
    return address


def ask(sheet, agent, *prompts):
    return hosts.execute(LAPTOP, *agents.command(sheet, agent, *prompts))


def traits(value, path=""):
    """Every field of a request, with the role or type of what holds it. A tool's own schema is no trait."""
    if isinstance(value, list):
        return {trait for each in value for trait in traits(each, path)} | {path}
    if not isinstance(value, dict) or path.endswith(
        ("parameters", "input_schema", "(tool_use).input", "client_metadata")
    ):
        return {path}
    kind = "/".join(value[name] for name in ("type", "role") if name in value)
    return {trait for name, each in value.items() for trait in traits(each, f"{path}({kind}).{name}")}


@each_agent
def test_an_agent_gets_answers_from_real_vllm(sheets, agent):
    """With 32,768 tokens of context, and a template as strict as Qwen's."""
    assert f"https://{host_named('edge1').address(PUBLIC)}/v1" in sheets["real"]
    said = ask(sheets["real"], agent, "What is the capital of France?", "What is the capital of Japan?")
    assert "Paris" in said and "Tokyo" in said, said


@each_agent
def test_an_agent_runs_a_tool_with_the_requests_that_clients_yml_imitates(sheets, edge, engine, agent):
    tool, argument = SHELLS[agent]
    said = ask(sheets["standin"], agent, f"CALL {tool} {json.dumps({argument: 'echo $((6 * 7))nd'})}")
    assert re.search("The tool said: .*42nd", said), said

    requests = json.loads(edge.check_output(f"curl --silent {engine}/standin/requests"))
    path, sent = next((path, body) for path, body in reversed(requests) if "42nd" in json.dumps(body))
    fullest = [shape for shape in SHAPES if shape.client == agent][-1]
    assert path == fullest.path.partition("?")[0]
    assert traits(sent) == traits({**fullest.body, "model": ""}) - {"().max_output_tokens"}
    assert sent.get("max_tokens", 8192) == 8192


def test_the_anthropic_sdk_passes_over_keep_alives(sheets, engine, client):
    set_up = agents.set_up(sheets["standin"], "Anthropic SDK")
    done = client.run("sh", "-euc", f"export HOME=$(mktemp -d)\n{set_up}\npython3 -", stdin=ANTHROPIC_STREAM)
    assert "Paris" in done.stdout, done.stderr


def test_claude_code_knows_the_context(sheets):
    """Left to itself, it takes a model that it does not know to have a million tokens."""
    usage = json.loads(re.search(r"(?m)^\{.*", ask(sheets["standin"], "Claude Code", "hi"))[0])["modelUsage"]
    assert [each["contextWindow"] for each in usage.values()] == [32768]


def test_clients_yml_finds_that_all_work_and_prints_what_the_sheet_does(play, sheets):
    report = play("playbooks/clients.yml")
    assert "FAILED" not in report.text
    for agent in SHELLS:
        assert f"{agent} with smollm2: 3 of 3 request shapes work" in report.text
    keyless = sheets["real"].partition("Trust the endpoint's authority")[2].partition("\naider\n")[0]
    assert [line for line in keyless.splitlines() if line.strip("-") and line.strip() not in report.output] == []


def test_other_sites_still_verify_and_the_edge_reaches_itself_as_localhost(sheets, edge):
    script = f"""
        export HOME=$(mktemp -d)
        {agents.set_up(sheets["standin"], "OpenAI SDK")}
        curl -fsS https://ca.lab.test:14000/dir
        curl -fsS https://localhost/v1/models -H "Authorization: Bearer $OPENAI_API_KEY"
    """
    said = edge.check_output("sh -euc %s", script)
    assert "newOrder" in said and "standin" in said
