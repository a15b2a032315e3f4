"""The share of scans that meet a target, and whether that share is enough."""

from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.special import stdtrit

from rtlslib import metrics

GOAL = 0.9  # the share of scans that must meet a target
_Z = 1.96


def hits(errors: pd.DataFrame, target: float | None) -> pd.Series:
    """1 for each row of `errors` within `target` on the right floor, else 0.

    Without coordinates, the target is the right room. With them but no target, all are NaN.
    """
    if "error" not in errors:
        return 1 - metrics.loss(errors)
    return errors["error"] * np.nan if target is None else metrics.within(errors, target)


def shares(
    errors: pd.DataFrame, target: float | None, by: pd.Series | None = None, goal: float = GOAL
) -> pd.DataFrame:
    """The `share` of `hits`, with a 95% interval from `low` to `high`, for each label in `by`.

    `met` says whether the share reaches `goal`: "yes", "no" or "cannot tell". The interval is
    Wilson's, on the number of independent scans that the groups of near copies amount to (Korn
    and Graubard, 1998). A bootstrap would be sure of 100% after a handful of hits.

    >>> errors = pd.DataFrame({"room_hit": [1.0] * 12, "group": [0, 1, 2, 3] * 3})
    >>> shares(errors, None).round(2)
         scans  share   low  high          met
    all     12    1.0  0.51   1.0  cannot tell
    """
    label = "all" if by is None else np.asarray(by)
    scans = pd.DataFrame({"hit": hits(errors, target), "group": errors["group"], "label": label})
    scans = scans.dropna().rename_axis("scan").reset_index()
    groups = scans.groupby(["label", "group"], sort=False)["hit"].agg(["sum", "size"])
    total, count = groups.groupby("label").sum(), groups.groupby("label").size()
    share = total["sum"] / total["size"]
    residual = groups["sum"] - groups["size"].mul(share, level="label")
    between = (residual**2).groupby("label").sum() * count / (count - 1).clip(lower=1)
    # Few misses say little of how they cluster, so we add a group that misses whole. Its weight
    # fades as more groups show the rarer outcome.
    outcomes = pd.DataFrame({"hit": groups["sum"] > 0, "miss": groups["sum"] < groups["size"]})
    prior = 1 / (1 + outcomes.groupby("label").sum().min(axis=1))
    each, binomial = total["size"] / count, total["size"] * share * (1 - share)
    design_effect = (between + prior * each**2) / (binomial + prior * each)
    distinct = scans.groupby("label")["scan"].nunique()
    size = (total["size"] / design_effect).clip(upper=distinct)
    centre = (size * share + _Z**2 / 2) / (size + _Z**2)
    margin = _Z * np.sqrt(size * share * (1 - share) + _Z**2 / 4) / (size + _Z**2)
    table = pd.DataFrame({"scans": distinct, "share": share})
    table["low"], table["high"] = (centre - margin).clip(lower=0), (centre + margin).clip(upper=1)
    table["met"] = verdict(table["low"] >= goal, table["high"] < goal)
    return table.rename_axis(getattr(by, "name", None))


def cautious_interval(values: Any, groups: np.ndarray | pd.Series) -> tuple[Any, Any]:
    """`metrics.interval`, widened as Student's t is for few groups; NaN for a single one.

    A plain bootstrap over a handful of groups is too narrow to decide by (Hesterberg, 2015).
    """
    count, mean = len(np.unique(groups)), np.nanmean(values, axis=0)
    factor = stdtrit(count - 1, 0.975) / _Z * np.sqrt(count / max(count - 1, 1))
    low, high = (mean + factor * (end - mean) for end in metrics.interval(values, groups))
    return low, high


def verdict(yes: pd.Series, no: pd.Series) -> np.ndarray:
    """The word for each row, given where its interval lies wholly on one side of a limit."""
    return np.select([yes, no], ["yes", "no"], "cannot tell")


def round_distances(errors: pd.DataFrame) -> list[float]:
    """A few round distances, up to the first that is beyond nine in ten of these errors.

    >>> round_distances(pd.DataFrame({"error": [1.0, 2.5, 4.0]}))
    [1.0, 2.0, 3.0, 5.0]
    """
    ladder = np.outer(10.0 ** np.arange(-2, 8), [1, 2, 3, 5]).ravel().round(2)
    last = max(int(np.searchsorted(ladder, errors["error"].quantile(0.9))), 3)
    return ladder[: last + 1][-4:].tolist()
