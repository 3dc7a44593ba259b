---
spark:
  hosts:
    solo:
edge:
  hosts:
    solo:
