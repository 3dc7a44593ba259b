---
spark:
  hosts:
    spark7:
edge:
  hosts:
    edge8:
