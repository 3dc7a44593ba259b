---
profile: production
exclude_paths:
  # Links to the collection itself.
  - collections
  - playbooks/collections
  # It needs awx.awx, so tests/packaging lints it. A mock would be left in .ansible, in front of the real collection.
  - awx/configure.yml
