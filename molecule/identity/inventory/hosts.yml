---
spark:
  hosts:
    spark4:
edge:
  hosts:
    edge5:
    edge6:
