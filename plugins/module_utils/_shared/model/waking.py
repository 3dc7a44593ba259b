"""What the edge and a Spark agree on about a model that is asleep or paused."""

from __future__ import annotations

WAKE_PORT = 8791
MODEL_HEADER = "X-Sparkedge-Model"
PEEK_HEADER = "X-Sparkedge-Peek"  # asks whether a request would be taken, and wakes nothing
INSIST_HEADER = "X-Sparkedge-Insist"  # says that no other replica is left to ask
ENGINE_LOCATION = "@sparkedge_engine"  # in nginx, where a request goes on once its engine serves
ASLEEP, PAUSED, DISABLED = "asleep", "paused", "disabled"
NOT_SERVING = ("down", "given_up")
STOPPED_ON_PURPOSE = (ASLEEP, PAUSED, DISABLED)
