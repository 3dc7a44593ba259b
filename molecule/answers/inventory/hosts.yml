---
spark:
  hosts:
    spark5:
