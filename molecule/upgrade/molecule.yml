---
# Today's code on hosts that release 0.2.0 deployed. The tests make that deployment, so there is no converge.
scenario:
  test_sequence: [destroy, create, verify, destroy]
