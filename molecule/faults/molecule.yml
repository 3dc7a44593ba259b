---
# What happens when things go wrong, with the stand-in engine as the thing that goes wrong.
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
