"""What an upgrade must not take for a change of the entry."""

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.entry import Entry
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.deploy.rejections import skip_rejected
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.profiles import read_entries

# As 0.2.0 worked them out. A profile that leaves this list restarts its users' engines, so the changelog must name it.
UNCHANGED = {
    "gemma-4-26b-a4b-nvfp4-mtp": "82e823d4f674",
    "gpt-oss-120b": "7bdfc3771601",
    "gpt-oss-120b-patched": "d7de6cc7cae7",
    "qwen3.6-35b-a3b-nvfp4-mtp": "1f20206799ba",
    "qwen3.8-27b-nvfp4-dflash": "20c921227e01",
    "whisper-large-v3-turbo": "9c78f52ad2a3",
}


@pytest.mark.parametrize(("profile", "fingerprint"), UNCHANGED.items())
def test_an_unchanged_profile_keeps_its_engine(profile, fingerprint):
    assert read_entries([profile])[0].fingerprint == fingerprint


def test_an_entry_that_0_2_0_rejected_stays_rejected():
    good = Entry("a", image="1")
    stored = Entry.from_wire({"name": "a", "image": "2", "counts_tokens": True, "orders_by_priority": True})
    assert skip_rejected([Entry("a", image="2")], {"a": good}, {stored.fingerprint}) == ([good], ["a"])
