from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.progress import Meter

GIB = 1024**3


def test_the_rate_is_recent_and_leaves_out_what_was_there():
    meter = Meter("downloaded", total=61 * GIB, done=10 * GIB, now=0)
    assert str(meter) == "downloaded 16%, 10.0 GiB of 61.0 GiB, 0 B/s, time left unknown"
    for second in range(1, 101):
        meter.record(10 * GIB + second * GIB // 100, second)
    assert str(meter) == "downloaded 18%, 11.0 GiB of 61.0 GiB, 10.2 MiB/s, 1 h 23 min left"
    for second in range(101, 161):
        meter.record(11 * GIB, second)
    assert meter.idle_seconds == 60 and str(meter).endswith("0 B/s, time left unknown")
