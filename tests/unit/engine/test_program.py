import subprocess
import sys

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.program import build_program
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent import main


def test_the_packed_program_runs_with_the_standard_library_alone(tmp_path):
    program = tmp_path / "sparkedge"
    program.write_bytes(build_program(main))
    assert "supervise" in subprocess.check_output([sys.executable, "-I", "-S", program, "--help"], text=True)
    assert program.read_bytes() == build_program(main)
