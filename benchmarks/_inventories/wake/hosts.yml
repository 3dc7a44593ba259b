---
spark:
  hosts:
    spark2:
edge:
  hosts:
    edge2:
