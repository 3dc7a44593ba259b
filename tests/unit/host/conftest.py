import pytest


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Make a PATH that holds only the programs given, each printing a fixed text."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))

    def add(name, output="", status=0):
        (folder / f"{name}.out").write_text(output)
        (folder / name).write_text(f'#!/bin/sh\necho "$*" >> "$0.calls"\n/bin/cat "$0.out"\nexit {status}\n')
        (folder / name).chmod(0o755)
        return folder / f"{name}.calls"

    return add
