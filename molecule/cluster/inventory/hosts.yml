---
spark:
  hosts:
    spark6:
    spark7:
edge:
  hosts:
    edge6:
