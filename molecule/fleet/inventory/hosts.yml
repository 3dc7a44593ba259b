---
spark:
  hosts:
    spark7:
    spark4:
edge:
  hosts:
    edge7:
