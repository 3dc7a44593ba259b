"""An upgrade from release 0.1.0 changes nothing that a client or an engine can notice."""

import re

ALICE, BOB = "sk-alice-only-for-the-lab", "sk-bob-only-for-the-lab"


def embed(client, key):
    return client.request("/v1/embeddings", {"model": "embedder", "input": "Hello."}, key)


def test_the_engines_the_key_and_the_certificate_stay(released, upgrade):
    _, upgraded = upgrade
    assert len(released.engines) == 2
    assert released.engine_key.startswith("sk-")
    assert upgraded == released


def test_each_client_key_opens_what_it_did(client):
    assert [client.chat("gpt-4o", key).status for key in (ALICE, BOB, "sk-wrong", None)] == [200, 404, 401, 401]
    assert [embed(client, key).status for key in (ALICE, BOB)] == [200, 200]


def test_the_rejected_entry_stays_rejected(upgrade):
    first_run, upgraded = upgrade
    assert "was rolled back from" in first_run.text
    assert upgraded.marks["chat"] == "first"


def test_it_stays_rejected_when_its_profile_is_reworded(play_today, write_profile, observe):
    before = observe()
    write_profile(note="The same figure, in other words.")
    try:
        run = play_today("site.yml", "--limit=spark")
    finally:
        write_profile()
    assert observe() == before
    assert "was rolled back from" in run.text


def test_a_change_is_rolled_back_to_the_release_that_the_old_code_made(play_today, released, observe, steady_requests):
    with steady_requests():
        play_today("site.yml", upgrade_embedder_mark="changed")
        assert observe().marks == {"chat": "first", "embedder": "changed"}
        logs = play_today("playbooks/logs.yml", spark_vllm_logs_model="embedder").output
        said = play_today("playbooks/rollback.yml").text
    after = observe()
    assert (after.releases, after.marks) == (released.releases, released.marks)
    (old,) = (release for release in released.releases if release.startswith("embedder-"))
    assert "embedder left embedder-" in said
    assert f"embedder returned to {old} " in said
    # The change moved the engine to its second port.
    assert re.findall("==> (.+) <==", logs) == ["embedder"]
    assert "POST /v1/embeddings" in logs


def test_an_unchanged_run_is_short(play_today):
    play_today("site.yml")
    run = play_today("site.yml")
    assert run.changed == 0
    assert run.output.count("TASK [") <= 20
