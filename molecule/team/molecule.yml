---
# One machine with no domain, and real vLLM.
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
