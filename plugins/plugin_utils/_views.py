"""Every view of the lookup `fleet`."""

from __future__ import annotations

from ._edges import Edges
from ._plan import Plan
from ._run import Preparation
from ._status import Status


class AllViews(Plan, Preparation, Edges, Status):
    pass
