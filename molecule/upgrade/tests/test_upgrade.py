"""An upgrade from release 0.2.0 changes nothing that a client or an engine can notice."""

import re

import pytest

ALICE, BOB = "sk-alice-only-for-the-lab", "sk-bob-only-for-the-lab"


def embed(client, key):
    return client.request("/v1/embeddings", {"model": "embedder", "input": "Hello."}, key)


@pytest.mark.core
def test_the_engines_the_key_and_the_certificate_stay(released, upgrade):
    _, upgraded = upgrade
    assert len(released.engines) == 2
    assert released.engine_key.startswith("sk-")
    assert upgraded == released


@pytest.mark.core
def test_each_client_key_opens_what_it_did(client):
    assert [client.chat("gpt-4o", key).status for key in (ALICE, BOB, "sk-wrong", None)] == [200, 404, 401, 401]
    assert [embed(client, key).status for key in (ALICE, BOB)] == [200, 200]


@pytest.mark.core
def test_a_made_key_moves_into_the_edges_own_store_and_needs_no_list(play_today, client, edge, made_key, backup):
    store = edge.file("/var/lib/sparkedge-edge/keys.json")
    assert store.mode == 0o600 and made_key in store.content_string and made_key in backup
    assert play_today("site.yml", edge_nginx_clients=None).changed == 0
    assert client.chat("chat", made_key).status == 200


@pytest.mark.core
def test_the_counts_stay(play_today, old_count, tmp_path):
    play_today("playbooks/usage.yml", edge_nginx_usage_file=str(tmp_path / "usage.csv"))
    row = ",".join(str(old_count[column]) for column in ("day", "client", "model", "requests", "prompt_tokens"))
    assert row in (tmp_path / "usage.csv").read_text()


def test_the_run_names_the_engines_that_lack_our_class_and_hides_their_files(upgrade, spark):
    assert "chat, embedder started under an earlier release" in upgrade[0].text
    modes = spark.check_output("cd /var/lib/sparkedge/releases && stat -c %a */compose.yml */release.json")
    assert set(modes.split()) == {"600"}


@pytest.mark.core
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
    assert sum(run.count("ok").values()) <= 16
    assert run.output.count("TASK [") <= 23


def test_an_update_gives_our_class_to_the_engine_that_was_not_rolled_back(play_today, steady_requests):
    """The last test, since it replaces an engine of release 0.2.0."""
    with steady_requests():
        play_today("site.yml", spark_vllm_update=True)
    assert re.findall(r"]: (.{1,20}) started under an earlier", play_today("site.yml").text) == ["chat"]
