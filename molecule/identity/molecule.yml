---
# The endpoint's keys, authority and counts through two edges, a move and a lost edge, with the stand-in engine.
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
