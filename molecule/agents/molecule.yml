---
# Claude Code, Codex and opencode on a laptop, and one machine with no domain that runs real vLLM and the stand-in.
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
