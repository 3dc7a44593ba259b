---
spark:
  hosts:
    spark8:
