"""The simulated Spark behaves like the real one."""

import inspect
import json

import pytest

from tests.simulation import contract
from tests.simulation.spark import SimulatedSpark, make_release

ON_THE_SPARK = """
import contextlib, json, sys
sys.path.insert(0, "/opt/sparkedge/bin/sparkedge")
from sparkedge._spark.agent.settings import load_settings
from sparkedge._spark.agent.system_host import SystemHost

host = SystemHost(load_settings())
fault = host.release(host.state().current[0]).compile_cache / "standin-fault"
with contextlib.redirect_stdout(sys.stderr):
    seen = observe(host, lambda: fault.write_text("die_on_request"))
print(json.dumps(seen))
"""


@pytest.mark.core
def test_both_hosts_keep_one_contract(serving, spark, engines):
    simulated = SimulatedSpark()
    simulated.deploy(make_release("small-1"))
    expected = contract.observe(simulated, lambda: simulated.spoilt.add("small-1"))
    assert "spoilt" in expected

    spark.check_output("systemctl stop sparkedge-supervisor")
    try:
        seen = spark.check_output("python3 -c %s", inspect.getsource(contract) + ON_THE_SPARK)
    finally:
        engines.behave()
        spark.check_output("systemctl start sparkedge-supervisor")
    assert json.loads(seen) == expected
