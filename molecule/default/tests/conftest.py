import pytest

from lab import scenario


@pytest.fixture
def engine(spark):
    """The name of the running engine's container."""
    (name,) = spark.check_output("docker ps --filter name=sparkedge-smollm2 --format {{.Names}}").split()
    return name


@pytest.fixture
def port(engine):
    return int(engine.rpartition("-")[2])


@pytest.fixture
def everything(spark, edge):
    """A function that lists what a run could disturb: files with their times, containers and nginx's workers."""
    # Timers write these, a little after what an earlier test has done.
    later = " ".join(f"! -path '*/{folder}/*'" for folder in ("usage", "spent", "cards", ".copies"))
    files = f"find /etc /opt /srv /var/lib/sparkedge* ! -type d {later} -printf '%p %T@\\n' 2>/dev/null | sort"

    def listing():
        return {
            "spark": spark.check_output(f"{files}; docker ps --all --quiet").splitlines(),
            "edge": edge.check_output(f"{files}; pgrep --full 'nginx: worker process$'").splitlines(),
        }

    return listing


@pytest.fixture(scope="session")
def team(inventory):
    """`play` for a team's endpoint, once that is deployed. It ends the scenario's own, so its tests come last."""

    def play(playbook, *arguments, **variables):
        return scenario.play(
            inventory, playbook, "--extra-vars=@molecule/default/files/team.yml", *arguments, **variables
        )

    play("site.yml")
    return play
