---
# The guard by itself, with real containers and units, and the watcher over real SSH.
ansible:
  playbooks:
    converge: converge.yml
scenario:
  test_sequence: [destroy, create, check, converge, idempotence, verify, destroy]
