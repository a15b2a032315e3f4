"""How far estimates are from the truth, and how sure a difference between two methods is."""

from typing import Any

import numpy as np
import pandas as pd

from rtlslib import geometry
from rtlslib.errors import InputError
from rtlslib.prepare.splitting import groups
from rtlslib.survey import LABELS, Survey


def errors(estimates: pd.DataFrame, truth: Survey, group: np.ndarray | None = None) -> pd.DataFrame:
    """The estimates beside the truth. Each estimate's index is its scan's row in `truth`.

    Adds `true_x`, `true_y`, `true_floor` and so on; the `error`, in `truth.unit`; `floors_off`;
    a 1 or 0 in `floor_hit`, `building_hit`, `room_hit` and `radius_hit`; and the `group` of near
    copies that `interval` needs (by position, unless given for each scan of `truth`). A scan that
    was not located is charged the error of the survey's centre and misses every label.
    """
    table = _compared(estimates, truth)
    return table.assign(group=(groups(truth) if group is None else group)[table.index])


def _compared(estimates: pd.DataFrame, truth: Survey) -> pd.DataFrame:
    estimates = estimates.set_axis(_rows(estimates, truth))
    scans = truth.scans.filter(["x", "y", *LABELS]).iloc[estimates.index]
    added = {f"true_{name}": scans[name] for name in scans}
    lost = "status" in estimates and (estimates["status"] == "unknown").all()
    scored = [
        name
        for name in ("x", *LABELS)
        if truth.has(name) and name in estimates and (lost or estimates[name].notna().any())
    ]
    if "x" in scored:
        added["error"] = error = _distances(estimates, scans, truth)
        if "radius" in estimates and estimates["radius"].notna().any():
            inside = error <= estimates["radius"].to_numpy(float)
            added["radius_hit"] = np.where(np.isnan(error), np.nan, inside)
    for name in (name for name in LABELS if name in scored):
        same = geometry.same_labels(estimates[name], scans[name])
        added[f"{name}_hit"] = np.where(scans[name].isna(), np.nan, same)
    if "floor" in scored:
        apart = geometry.floors_apart(estimates, scans)
        added["floors_off"] = np.where(scans["floor"].isna(), np.nan, apart)
    table = pd.concat(
        [estimates.drop(columns=list(added), errors="ignore"), pd.DataFrame(added, scans.index)],
        axis=1,
    )
    table.attrs = estimates.attrs | {"unit": truth.unit}
    return table


def _rows(estimates: pd.DataFrame, truth: Survey) -> pd.Index:
    """The row of `truth` that each estimate is for."""
    rows, plain = estimates.index, estimates.index.equals(pd.RangeIndex(len(estimates)))
    made_for = estimates.attrs.get("scans", len(estimates) if plain else len(truth))
    if len(truth) not in (made_for, len(estimates)) or not rows.isin(truth.scans.index).all():
        raise InputError(
            f"these estimates are not for these {len(truth)} scans; "
            "the index of each must be its scan's row number"
        )
    names = pd.Index(truth.scans.get("id", truth.scans.index))
    if plain and "scan" in estimates and estimates["scan"].is_unique and names.is_unique:
        named = names.get_indexer(estimates["scan"])  # the index was reset, perhaps after sorting
        return rows if (named < 0).any() else pd.Index(named)
    return rows


def _distances(estimates: pd.DataFrame, scans: pd.DataFrame, truth: Survey) -> np.ndarray:
    if estimates.attrs.get("degrees", truth.degrees) != truth.degrees:
        raise InputError("one survey is in degrees and the other in metres")
    guess, true = (table[["x", "y"]].to_numpy(float) for table in (estimates, scans))
    guess = np.where(np.isnan(guess), estimates.attrs.get("centre", truth.centre), guess)
    if truth.degrees:
        return np.hypot(
            *(geometry.turn(true, guess) * geometry.metres_per_degree(truth.centre[1])).T
        )
    return np.hypot(*(guess - true).T)


def within(table: pd.DataFrame, target: float) -> pd.Series:
    """1 where a row of `errors` was located within `target`, on the right floor; else 0."""
    if not target > 0:
        raise InputError(f"the target must be a distance above zero, not {target!r}")
    if "error" not in table:
        raise InputError("a target is a distance, so it needs scans with coordinates")
    right = (table.filter(["floor_hit", "building_hit"]) != 0).all(axis=1) & table["x"].notna()
    return ((table["error"] <= target) & right).astype(float).where(table["error"].notna())


def score(
    estimates: pd.DataFrame, truth: Survey | None = None, target: float | None = None
) -> dict[str, float]:
    """Every score that the labels allow, over all labelled scans; docs/methods.md defines them.

    Takes estimates and the survey that they are for, or one table from `errors` or `evaluate`.
    Lengths, `target` too, are in the survey's unit. Repeated cross-validation counts a scan once.

    >>> truth = Survey.from_fingerprints([[-50], [-60]], xy=[[0, 0], [10, 0]])
    >>> estimates = pd.DataFrame({"x": [10, 3], "y": [1, 4]}, index=[1, 0])
    >>> scores = score(estimates, truth, target=2)
    >>> scores["mean_error"], scores["within_target"]
    (3.0, 0.5)
    """
    table = estimates if truth is None else _compared(estimates, truth)
    table = table[table.filter(regex="^error$|_hit$").notna().any(axis=1)]
    if table.empty:
        raise InputError("the scans have no labels in common with the estimates to score against")
    scores: dict[str, float] = {}
    if "error" in table and len(placed := table[table["error"].notna()]):
        error = placed["error"]
        floors = placed.get("floors_off", 0 * error).fillna(0)
        buildings = 1 - placed.get("building_hit", 0 * error + 1).fillna(1)
        scores |= {
            "mean_error": error.mean(),
            "median_error": error.median(),
            "p75_error": error.quantile(0.75),
            "p90_error": error.quantile(0.9),
            "p95_error": error.quantile(0.95),
            "rmse": np.sqrt((error**2).mean()),
            "sse": sum_of_squares(error),
            "evaal": (error + 4 * floors + 50 * buildings).mean(),
            "ipin": (error + 15 * floors).quantile(0.75),
        }
    if target is not None:
        scores["within_target"] = within(table, target).mean()
    scores |= table.filter(regex="_hit$").mean().dropna().to_dict()
    return {"scans": table.index.nunique(), **{name: float(scores[name]) for name in scores}}


def sum_of_squares(values: pd.Series) -> float:
    """The sum of squares over scans; a scan that repeats in the index adds its mean."""
    values = values.dropna()
    return float((values**2).mean() * values.index.nunique())


def loss(table: pd.DataFrame) -> pd.Series:
    """What to minimise in a table of `errors`: the error, or else misses of the finest label."""
    if "error" in table and table["error"].notna().any():
        return table["error"]
    hits = table.filter([f"{name}_hit" for name in LABELS]).dropna(axis=1, how="all")
    return 1 - hits.iloc[:, -1]


def interval(values: Any, groups: np.ndarray | pd.Series) -> tuple[Any, Any]:
    """A 95% bootstrap interval for the mean, drawing whole groups: their scans are near copies.

    Pass the differences between two methods' errors to get a paired interval. For a table of
    values, the two ends are arrays with an entry a column.
    """
    grouped = pd.DataFrame(np.asarray(values, float)).groupby(np.asarray(groups))
    sums, counts = grouped.sum().to_numpy(), grouped.count().to_numpy()
    sums, counts = (table[counts.any(axis=1)] for table in (sums, counts))
    generator, size, means = np.random.default_rng(0), len(sums), []
    for _ in range(20):
        draws = generator.integers(size, size=(100, size)) + size * np.arange(100)[:, None]
        times = np.bincount(draws.ravel(), minlength=100 * size).reshape(100, size).astype(float)
        means.append(times @ sums / np.where((drawn := times @ counts) > 0, drawn, np.nan))
    low, high = np.nanquantile(np.concatenate(means), [0.025, 0.975], axis=0)
    return (low, high) if np.ndim(values) == 2 else (float(low[0]), float(high[0]))
