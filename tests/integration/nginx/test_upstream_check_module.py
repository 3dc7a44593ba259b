from tests.unit.nginx.trees import upstream, write_tree

SITES = {"sites-available/inference": upstream("vllm_backend"), "sites-available/old": "\n" + upstream("VLLM_backend")}
LINKS = {f"sites-enabled/{name}": f"../sites-available/{name}" for name in ("inference", "old")}


def test_every_definition_is_named_and_nothing_is_touched(tmp_path, run_module):
    """vitodeploy/vito#468: a second file defines the upstream."""
    config = write_tree(tmp_path, {**SITES, "conf.d/caf\xe9.conf": upstream("vllm_backend")}, LINKS)
    before = {path: path.lstat().st_mtime_ns for path in tmp_path.rglob("*")}
    result = run_module("nginx_upstream_check", {"config": str(config)})
    assert result["failed"]
    assert not result["changed"]
    for text in (r"caf\xe9.conf:1", "sites-enabled/inference:1", "sites-enabled/old:2"):
        assert text in result["msg"]
    assert f"unlink {tmp_path}/sites-enabled/old" in result["msg"]
    assert len(result["duplicates"][0]["definitions"]) == 3
    assert {path: path.lstat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_check_mode_judges_planned_files_and_does_not_show_them(tmp_path, run_module):
    arguments = {
        "config": str(write_tree(tmp_path, SITES, LINKS)),
        "files": [{"path": f"{tmp_path}/conf.d/new.conf", "content": upstream("vllm_backend") + "# sk-secret"}],
        "absent": [f"{tmp_path}/sites-enabled/old"],
        "enforce": False,
    }
    result = run_module("nginx_upstream_check", arguments, check=True, env={"ANSIBLE_VERBOSITY": "3"})
    assert not result["failed"]
    assert [definition["file"] for definition in result["duplicates"][0]["definitions"]] == [
        f"{tmp_path}/conf.d/new.conf",
        f"{tmp_path}/sites-enabled/inference",
    ]
    assert "sk-secret" not in result["output"]
