"""One walk over `Host`, which must look the same on the simulated Spark and on one in the lab. It imports nothing."""


def observe(host, spoil):
    """The host serves one model, and its supervisor is stopped. After `spoil()`, that model fails to start."""

    def engines():
        return sorted([engine.port, engine.stage, host.is_alive(engine)] for engine in host.engines())

    state, began = host.state(), host.probation()
    release, seen = host.release(state.current[0]), {}
    seen["at first"] = [engines(), host.lacks(release), host.has_room(release), host.is_paused(release.name)]

    engine = host.start(release, 18000, host.key())
    use = host.use_of(engine)
    seen["started"] = [engines(), engine in host.engines(), host.has_requests(engine)]
    seen["its use"] = [use.budget_gib == release.budget_gib, use.has_had_its_turn]
    host.close_port(engine)
    seen["closed"] = engines()
    host.stop(engine)
    seen["stopped"] = [engines(), host.is_alive(engine)]

    spoil()
    try:
        host.start(release, 18000, host.key())
    except Exception as error:
        seen["spoilt"] = [type(error).__name__, engines()]

    changed = host.state()
    changed.failures["other"] = 1
    seen["unsaved"] = host.state() == state
    host.save(changed)
    host.save_probation({"other": 1.0})
    seen["saved"] = [host.state() == changed, host.probation()]
    host.save(state)
    host.save_probation(began)
    return seen
