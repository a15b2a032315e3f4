"""Four signs that an access point does more harm than good (Montoliu et al., IPIN 2016)."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from rtlslib.prepare.summaries import position_means, scatter
from rtlslib.prepare.twins import find_twins
from rtlslib.survey import Survey

_HOTSPOT_NAME = (
    r"iphone|ipad|androidap|android[ _-]?(hotspot|share)|galaxy[ _-]?([asmjz] ?\d|note|tab|z\b)"
    r"|pixel[ _-]?\d|redmi[ _-]?(note|\d)|oneplus|moto[ _-][ge]|(personal|mobile|my)[ _-]?hotspot"
    r"|['’]s (phone|hotspot|galaxy|pixel)|\bmifi\b"
)
_VERY_WEAK = -85  # dBm; within a few dB of what a receiver can hear at all
_CLOSE_BY = -60  # dBm; only a transmitter in the vicinity is this strong


def _hotspot_name(survey: Survey, means: pd.DataFrame) -> Iterable[str]:
    if "ssid" not in survey.readings:
        return []
    names = survey.readings[["ap", "ssid"]].drop_duplicates().astype("str")
    return names["ap"][names["ssid"].str.lower().str.count(_HOTSPOT_NAME) > 0]


def _very_weak(survey: Survey, means: pd.DataFrame) -> Iterable[str]:
    peak = means.groupby("ap")["dbm"].max()
    return peak.index[peak < _VERY_WEAK]


def _distant_places(survey: Survey, means: pd.DataFrame) -> Iterable[str]:
    """A fixed AP is near its peak in one small area; one that moves is so in many."""
    peak = means.groupby("ap")["dbm"].transform("max").clip(upper=-40)  # above is a fluke
    near = means[means["dbm"] >= (peak - 12).clip(lower=_CLOSE_BY)]
    places = near.groupby("ap").size()
    if len(places) < 3:
        return []
    everywhere = (places > 0.7 * survey.counts["positions"]) & (places > 2 * places.median())
    if not survey.has("x", "y"):
        return places.index[everywhere]
    offset = near[["x", "y"]] - near.groupby("ap")[["x", "y"]].transform("median")
    reach = np.hypot(offset["x"], offset["y"]).groupby(near["ap"]).quantile(0.75)
    far = np.fmax(4 * reach[reach > 0].median(), 15 * survey.metre)
    scattered = (reach > far) & (places >= 3)
    return places.index[everywhere | scattered]


def _unstable(survey: Survey, means: pd.DataFrame) -> Iterable[str]:
    spread = scatter(survey)
    return spread.index[spread > max(2 * spread.median(), 6)]


SIGNS: dict[str, Callable[[Survey, pd.DataFrame], Iterable[str]]] = {
    "named like a personal hotspot": _hotspot_name,
    "strong at distant places": _distant_places,
    "very weak everywhere": _very_weak,
    "unstable at one point": _unstable,
}
_TWIN = "another MAC of the same router"
_TESTS = SIGNS | {_TWIN: lambda survey, _: find_twins(survey)}
SELECTIONS = {"none": [], "mobile": list(SIGNS)[:2], "all": list(SIGNS), "routers": [_TWIN]}


def suspect_aps(survey: Survey, signs: Iterable[str] = tuple(SIGNS)) -> pd.Series:
    """Each AP that shows one of the signs, with the first sign that it shows."""
    reasons: dict[str, str] = {}
    if signs := list(signs):
        means = position_means(survey)
        for sign in signs:
            reasons = dict.fromkeys(_TESTS[sign](survey, means), sign) | reasons
    return pd.Series(reasons, dtype="str", name="reason").rename_axis("ap").sort_index()
