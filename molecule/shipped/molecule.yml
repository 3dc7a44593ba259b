---
# The collection as other people run it. The first deployment is an AWX job, so there is no converge.
scenario:
  test_sequence: [destroy, create, verify, destroy]
