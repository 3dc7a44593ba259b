---
spark:
  hosts:
    spark2:
    spark6:
edge:
  hosts:
    edge2:
