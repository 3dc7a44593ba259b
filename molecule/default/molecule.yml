---
# The field report's whole system from fresh hosts, with real vLLM.
scenario:
  test_sequence: [destroy, create, check, converge, idempotence, verify, destroy]
