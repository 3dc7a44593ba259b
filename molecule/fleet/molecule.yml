---
# Two models and two Sparks behind one address, with real vLLM.
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
