import pytest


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
    # Token counts and copies are saved by timers, a little after what an earlier test has done.
    later = "! -path '*/usage/*' ! -path '*/.copies/*'"
    files = f"find /etc /opt /srv /var/lib/sparkedge* ! -type d {later} -printf '%p %T@\\n' 2>/dev/null | sort"

    def listing():
        return {
            "spark": spark.check_output(f"{files}; docker ps --all --quiet").splitlines(),
            "edge": edge.check_output(f"{files}; pgrep --full 'nginx: worker process$'").splitlines(),
        }

    return listing
