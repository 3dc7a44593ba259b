---
# Under this much available memory, the guard ends one of our containers.
spark_guard_floor_gib: 6
spark_guard_meminfo: /proc/meminfo
