---
spark:
  hosts:
    spark9:
edge:
  hosts:
    edge7:
