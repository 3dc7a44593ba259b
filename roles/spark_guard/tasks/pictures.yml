---
- name: Draw the start-ups and the memory incidents, and save them on the controller
  sparkedge.inference.step:
    name: guard.fetch_pictures
