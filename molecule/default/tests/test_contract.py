"""Other scenarios inject faults into a stand-in, which is worth something only while it behaves like vLLM."""

import json
from pathlib import Path

import pytest

from lab import engines
from lab.system import wait_for

pytestmark = pytest.mark.core

KEY_FILE = "/etc/sparkedge/.env"
STANDIN_PORT = 9099


@pytest.fixture
def standin(spark):
    spark.check_output(
        f"set -a; . {KEY_FILE}; docker run --detach --name standin --network host --env VLLM_API_KEY"
        " --env VLLM_SKIP_MODEL_NAME_VALIDATION=1"
        f" {engines.publish('standin')} model --host 127.0.0.1 --port {STANDIN_PORT}"
        " --served-model-name smollm2 HuggingFaceTB/SmolLM2-135M-Instruct --max-model-len 2048 --middleware ours"
    )
    wait_for(lambda: spark.run(f"curl --fail 127.0.0.1:{STANDIN_PORT}/health").succeeded, "the stand-in")
    yield
    spark.check_output("docker rm --force standin")


def test_the_standin_behaves_like_vllm(spark, port, standin):
    program = Path(__file__).with_name("observe_engine.py").read_text()

    def observe(port):
        return json.loads(spark.check_output("python3 -c %s %s %s", program, str(port), KEY_FILE))

    real = observe(port)
    assert real["chat"]["tokens"] == 5
    assert observe(STANDIN_PORT) == real
