---
# Real vLLM on two Sparks: the gate, one model across both, and every task and part of a model. Each file deploys its own.
scenario:
  test_sequence: [destroy, create, verify, destroy]
