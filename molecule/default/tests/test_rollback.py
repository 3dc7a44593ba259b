def test_real_vllm_that_loads_but_cannot_chat_is_rolled_back_while_the_old_one_serves(play, spark, client):
    before = spark.file("/var/lib/sparkedge/state.json").content
    with client.no_failed_request("chat:smollm2"):
        run = play("site.yml", "--extra-vars=@molecule/default/tests/cannot_chat.yml", fails=True)
    assert "no chat today" in run.text.rpartition("failed at 'gate: first answer'")[2]
    assert "The last good deployment is serving" in run.text
    assert spark.file("/var/lib/sparkedge/state.json").content == before
