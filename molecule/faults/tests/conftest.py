import json

import pytest

from lab.system import wait_for

SMALL = {
    "name": "small",
    "repo": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "image": "{{ lab_standin_image }}",
    "vllm_args": "{{ lab_vllm_args }}",
}


class Engines:
    """The Spark's engines, as an operator with a shell sees them."""

    def __init__(self, spark, client):
        self._spark, self._client = spark, client

    def containers(self):
        return self._spark.check_output("docker ps --quiet --filter name=sparkedge-").split()

    def inspect(self):
        (container,) = self.containers()
        return json.loads(self._spark.check_output("docker inspect %s", container))[0]

    def mark(self):
        """Which of a test's releases the one running engine is."""
        return dict(item.split("=", 1) for item in self.inspect()["Config"]["Env"]).get("MARK")

    def state(self):
        return json.loads(self._spark.file("/var/lib/sparkedge/state.json").content_string)

    def incidents(self, kind):
        listing = self._spark.run(f"ls /var/lib/sparkedge/incidents/*-{kind}.json").stdout
        return [json.loads(self._spark.file(path).content_string) for path in listing.split()]

    def misbehave(self, fault):
        self._spark.check_output("curl --silent --fail -X PUT -d %s localhost:8000/standin/fault", fault)

    def misbehave_from_next_start(self, fault):
        self._spark.check_output(
            'for cache in /var/cache/sparkedge/compiled/*; do echo %s > "$cache/standin-fault"; done', fault
        )

    def behave(self):
        self._spark.check_output("rm -f /var/cache/sparkedge/compiled/*/standin-fault /var/lib/sparkedge/incidents/*")

    def are_sound(self):
        """Whether some release of the one model answers through the edge, with its weights in the usual place."""
        names = self._spark.check_output("docker ps --filter name=sparkedge- --format {{.Names}}")
        if names != "sparkedge-small-8000" or not self.have_weights():
            return False
        return self._client.chat("small").status == 200

    def have_weights(self):
        return self._spark.run("ls /srv/huggingface/hub/models--HuggingFaceTB*/snapshots/*/model.safetensors").succeeded

    def wait_until_serving(self):
        wait_for(lambda: self._client.chat("small").status == 200, "an answer through the edge")


@pytest.fixture
def engines(spark, client):
    return Engines(spark, client)


@pytest.fixture
def serving(play, engines):
    """What most tests start from: a model that serves, and no incident. It deploys only where that is not so."""
    engines.behave()
    if not engines.are_sound():
        play("site.yml")
        engines.wait_until_serving()


@pytest.fixture
def model():
    """The scenario's one model, with some keys changed."""
    return lambda **changes: [{**SMALL, **changes}]


@pytest.fixture
def deploy(play, model):
    """Run site.yml on the Spark with a changed model. `variables` are more settings."""

    def run(fails=False, variables=None, **changes):
        return play("site.yml", "--limit=spark", fails=fails, spark_vllm_models=model(**changes), **(variables or {}))

    return run
