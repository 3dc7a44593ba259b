---
# Two replicas of the stand-in engine, of which one fails, is paused or is rebuilt.
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
