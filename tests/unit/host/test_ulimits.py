from subprocess import CompletedProcess

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._spark.host import ulimits


@pytest.mark.parametrize(
    ("status", "limits", "warnings"),
    [(0, {"memlock": -1, "nofile": 1048576, "stack": 67108864}, 0), (1, {"stack": 67108864}, 1)],
)
def test_nvidias_limits_are_set_where_the_host_may(monkeypatch, status, limits, warnings):
    monkeypatch.setattr(ulimits, "attempt", lambda *argv: CompletedProcess(argv, status))
    assert (ulimits.gpu_ulimits(), len(ulimits.ulimit_warnings())) == (limits, warnings)
