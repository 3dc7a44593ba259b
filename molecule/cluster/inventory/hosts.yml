---
spark:
  hosts:
    spark5:
    spark6:
edge:
  hosts:
    edge6:
