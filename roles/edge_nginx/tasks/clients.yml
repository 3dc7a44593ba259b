---
- name: Send each client's requests, and show its settings
  sparkedge.inference.step:
    name: team.try_clients
