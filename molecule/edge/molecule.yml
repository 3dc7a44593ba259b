---
# The edge on Debian 12 and 13, beside two other sites, and its keys through a move and a loss. The engine is the stand-in.
ansible:
  playbooks:
    prepare: prepare.yml
scenario:
  test_sequence: [destroy, create, prepare, converge, verify, destroy]
