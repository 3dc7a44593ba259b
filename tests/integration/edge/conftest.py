import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site import probe
from tests.integration.edge.pebble import Authorities
from tests.integration.edge.rig import Engine, Host


@pytest.fixture(autouse=True, scope="module")
def public_dns():
    """The public name leads to loopback, so that no test asks a real resolver."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(probe, "resolve", lambda name: ["127.0.0.1"])
        patch.setattr(probe, "SETTLE_SECONDS", 0)
        yield


@pytest.fixture
def host(tmp_path):
    host = Host(tmp_path)
    yield host
    host.stop()


@pytest.fixture
def second_engine():
    engine = Engine()
    yield engine
    engine.stop()


@pytest.fixture
def authorities(host):
    authorities = Authorities(host.root / "pebble")
    host.values.update(certificate="", certificate_key="", acme_email="ops@edge.test", acme_ca_bundle=authorities.chain)
    yield authorities
    for process in authorities.processes:
        process.kill()
        process.wait()
