"""What a new machine needs for `make demo`."""

import os
import re
import subprocess

from lab.downloads import MODELS
from lab.system import CHECKOUT, free_port


def test_every_model_is_pinned_by_commit():
    assert [repo for repo, commit in MODELS.items() if not re.fullmatch("[0-9a-f]{40}", commit)] == []


def test_a_failed_download_is_one_line(tmp_path):
    variables = {"LAB_CACHE": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    done = subprocess.run(
        [CHECKOUT / "lab/ctl", "build"],
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == 1
    assert "could not be downloaded" in done.stderr.splitlines()[-1] and "Traceback" not in done.stderr
