---
- name: Check Docker, the GPU, the disk, the ports and the memory
  sparkedge.inference.step:
    name: deploy.check_host
  register: __sparkedge_plan
