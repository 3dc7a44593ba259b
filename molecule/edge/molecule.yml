---
# The edge on Debian 12 and 13, beside two other sites, with the stand-in engine.
ansible:
  playbooks:
    prepare: prepare.yml
scenario:
  test_sequence: [destroy, create, prepare, converge, verify, destroy]
