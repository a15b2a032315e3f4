"""How far estimates are from the truth, and how sure a difference between two methods is."""

import numpy as np
import pandas as pd

from rtlslib import geometry
from rtlslib.errors import InputError
from rtlslib.survey import LABELS, Survey


def errors(estimates: pd.DataFrame, truth: Survey) -> pd.DataFrame:
    """A row an estimate: the `error` in metres, `floors_off`, and a hit or miss for each label.

    A scan that was not located is charged the error of the survey's centre and misses every
    label. Estimates from repeated cross-validation name their scan by their index.
    """
    if len(estimates) % max(len(truth), 1):
        raise InputError(f"there are {len(estimates)} estimates for {len(truth)} scans")
    scans = truth.scans if len(estimates) == len(truth) else truth.scans.loc[estimates.index]
    scans = scans.set_axis(estimates.index)
    known = estimates.reindex(columns=["x", "y", "radius", *LABELS])
    lost = (estimates["status"] == "unknown").all() if "status" in estimates else False
    table = pd.DataFrame(index=estimates.index)

    if truth.has("x", "y") and (lost or known["x"].notna().any()):
        if estimates.attrs.get("degrees", truth.degrees) != truth.degrees:
            raise InputError("one survey is in degrees and the other in metres")
        centre = estimates.attrs.get("centre", truth.centre)
        guess = known[["x", "y"]].to_numpy(float)
        miss = np.where(np.isnan(guess), centre, guess) - scans[["x", "y"]].to_numpy(float)
        if truth.degrees:
            miss *= geometry.metres_per_degree(truth.centre[1])
        table["error"] = np.hypot(*miss.T)
        if known["radius"].notna().any():
            table["radius_hit"] = (table["error"] <= known["radius"]).where(scans["x"].notna())
    for name in LABELS:
        if truth.has(name) and (lost or known[name].notna().any()):
            same = _spelling(known[name]) == _spelling(scans[name])
            table[f"{name}_hit"] = same.where(scans[name].notna())
    if "floor_hit" in table:
        guess, true = (
            pd.to_numeric(t["floor"], errors="coerce").astype(float) for t in (known, scans)
        )
        table["floors_off"] = (guess - true).abs().fillna(1 - table["floor_hit"].astype(float))
    return table.astype(float)


def _spelling(labels: pd.Series) -> pd.Series:
    return labels.astype("str").str.casefold().str.removesuffix(".0")


def score(estimates: pd.DataFrame, truth: Survey) -> dict[str, float]:
    """Every score that the labels allow, over all labelled scans; docs/methods.md defines them."""
    table = errors(estimates, truth).dropna(how="all")
    if table.empty:
        raise InputError("the scans have no labels in common with the estimates to score against")
    scores: dict[str, float] = {"scans": len(table)}
    if "error" in table:
        error = table["error"].dropna()
        floors = table.get("floors_off", 0 * error).fillna(0)
        buildings = 1 - table.get("building_hit", 0 * error + 1).fillna(1)
        scores |= {
            "mean_error": error.mean(),
            "median_error": error.median(),
            "p75_error": error.quantile(0.75),
            "p95_error": error.quantile(0.95),
            "rmse": np.sqrt((error**2).mean()),
            "sse": (error**2).sum(),
            "evaal": (error + 4 * floors + 50 * buildings).mean(),
            "ipin": (error + 15 * floors).quantile(0.75),
        }
    scores |= table.filter(like="_hit").mean().to_dict()
    return {name: value if name == "scans" else float(value) for name, value in scores.items()}


def loss(table: pd.DataFrame) -> pd.Series:
    """What to minimise in a table of `errors`: metres, or else misses of the finest label."""
    if "error" in table and table["error"].notna().any():
        return table["error"]
    hits = table.filter([f"{name}_hit" for name in LABELS]).dropna(axis=1, how="all")
    return 1 - hits.iloc[:, -1]


def interval(values: np.ndarray | pd.Series, groups: np.ndarray | pd.Series) -> tuple[float, float]:
    """A 95% bootstrap interval for the mean, drawing whole groups: their scans are near copies.

    Pass the differences between two methods' errors to get a paired interval.
    """
    totals = pd.Series(np.asarray(values)).groupby(np.asarray(groups)).agg(["sum", "count"])
    sums, counts = totals[totals["count"] > 0].to_numpy().T
    generator = np.random.default_rng(0)
    draws = (generator.integers(len(sums), size=(100, len(sums))) for _ in range(20))
    means = np.concatenate([sums[draw].sum(axis=1) / counts[draw].sum(axis=1) for draw in draws])
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)
