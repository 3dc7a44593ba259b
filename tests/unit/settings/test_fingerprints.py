"""What an upgrade must not take for a change of the entry."""

from ansible_collections.sparkedge.inference.plugins.module_utils._deploy.rejections import skip_rejected
from ansible_collections.sparkedge.inference.plugins.module_utils._model.entry import Entry


def test_what_the_edge_needs_does_not_bring_a_rejected_entry_back():
    good, stored = Entry("a", image="1"), Entry.from_wire({"name": "a", "image": "2", "orders_by_priority": True})
    asked = Entry("a", image="2", counts_tokens=True)
    assert skip_rejected([asked], {"a": good}, {stored.fingerprint}) == ([good], ["a"])
