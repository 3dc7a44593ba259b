---
# One model across two Sparks, with real vLLM at tensor parallel 2 over TCP.
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
