"""From errors to decisions: is it good enough, which routers matter, how much to survey.

Every answer is measured on held-out scans and has an interval. docs/decisions.md has the methods.
"""

from rtlslib.decisions.areas import worst_areas
from rtlslib.decisions.experiments import compare, least, sample, what_if
from rtlslib.decisions.routers import (
    best_routers,
    find_routers,
    outages,
    rank_routers,
    router_order,
)
from rtlslib.decisions.targets import hits, round_distances, shares
from rtlslib.decisions.thinning import effort, thin
from rtlslib.decisions.waiting import waiting

__all__ = [
    "best_routers",
    "compare",
    "effort",
    "find_routers",
    "hits",
    "least",
    "outages",
    "rank_routers",
    "round_distances",
    "router_order",
    "sample",
    "shares",
    "thin",
    "waiting",
    "what_if",
    "worst_areas",
]
