"""Changing a survey before the fit, and what each change costs."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rtlslib import metrics
from rtlslib.decisions.targets import GOAL, cautious_interval, shares, verdict
from rtlslib.errors import InputError
from rtlslib.models import as_locator
from rtlslib.survey import Survey
from rtlslib.validation import Folds


def sample(folds: Folds, queries: int, groups: float = np.inf) -> Folds:
    """The first of these folds that hold out that many `groups`, asking at most `queries` scans.

    Experiments fit many times. In a large survey, one or two folds hold out enough to judge by.
    """
    splits, asked = [], np.zeros(len(folds.asked), bool)
    for train, held in folds.splits:
        splits.append((train, held))
        asked |= np.isin(folds.asked, held)
        if asked.all() or len(np.unique(folds.groups[asked])) >= groups:
            break
    rows = np.random.default_rng(0).permutation(folds.asked[asked])[:queries]
    return Folds(folds.survey, splits, np.sort(rows), folds.group_by)


def repeated(survey: Survey, rows: np.ndarray) -> Survey:
    """Like `Survey.take`, for row numbers that may occur many times."""
    copies = pd.DataFrame({"scan": rows}).reset_index(names="copy").merge(survey.readings)
    readings = copies.drop(columns="scan").rename(columns={"copy": "scan"})
    scans = survey.scans.iloc[rows].drop(columns="id", errors="ignore")
    return replace(survey, scans=scans, readings=readings)


def what_if(
    model: Any,
    folds: Folds,
    variants: Callable[[Survey], Mapping[Any, Survey]],
    test: Survey | None = None,
) -> dict[Any, pd.DataFrame]:
    """Errors on `test`, or held out, as from `validation.evaluate`, for variants of the survey.

    `variants(train)` gives the surveys to learn from, by key. It sees one fold's training scans
    alone, so whatever it chooses is chosen fairly. An AP that it leaves out is gone from the
    queries too. Any variant but the first is left out if it is too poor to fit.
    """
    model, parts = as_locator(model), defaultdict(list)
    trials = folds if test is None else [(folds.survey, test, np.arange(len(test)))]
    for train, held, rows in trials:
        for number, (key, survey) in enumerate(variants(train).items()):
            with suppress(InputError if number else ()):  # type: ignore[arg-type]
                parts[key].append((model.clone().fit(survey).predict(held.keep(survey.aps)), rows))
    count = max(map(len, parts.values()))
    return {
        key: metrics.errors(folds.gather(each), folds.queries, folds.groups)
        if test is None
        else metrics.errors(each[0][0], test)
        for key, each in parts.items()
        if len(each) == count
    }


def compare(
    tables: Mapping[Any, pd.DataFrame],
    target: float | None = None,
    tolerance: float = 0.1,
    goal: float = GOAL,
) -> pd.DataFrame:
    """A row for each table of errors on the same scans, measured against the first.

    `error` is the mean error or, without coordinates, the share of wrong rooms. `rise` is its
    paired difference from the first, between `low` and `high` (95%); `share`, `share_low` and
    `share_high` are from `shares`. A row is `enough` ("yes", "no" or "cannot tell") if it meets
    the target for `goal` of the scans. Where the first is not sure to meet one, a row is enough
    if it adds at most the fraction `tolerance` to the error. `attrs["by_target"]` says which.
    """
    first, keys = next(iter(tables.values())), pd.Index(list(tables))
    losses = np.column_stack([metrics.loss(errors) for errors in tables.values()])
    table = pd.DataFrame({"error": np.nanmean(losses, axis=0)}, keys)
    table["rise"] = table["error"] - table["error"].iloc[0]
    table["low"], table["high"] = cautious_interval(losses - losses[:, :1], first["group"])
    stacked = pd.concat(tables.values())
    met = shares(stacked, target, np.repeat(range(len(keys)), len(first)), goal)
    met = met.reindex(range(len(keys)))
    table[["share", "share_low", "share_high"]] = met[["share", "low", "high"]].to_numpy(float)

    # Harm that none of n places shows may still befall 3 in n: a wrong room, or twice the error.
    error, places = table["error"].iloc[0], first.filter(["true_x", "true_y"])
    unseen = (
        3 * error / len(places.drop_duplicates())
        if "error" in first
        else 3 / first["group"].nunique()
    )
    allowed = tolerance * error
    close = verdict(table["high"].clip(lower=unseen) <= allowed, table["low"] > allowed)
    close[0] = "yes"
    table.attrs["by_target"] = bool(met["met"].iloc[0] == "yes")
    table["enough"] = met["met"].to_numpy() if table.attrs["by_target"] else close
    return table


def least(table: pd.DataFrame) -> Any:
    """The key of the last row of `compare` that is surely enough, before any that surely is not.

    The rows must run from most to least. The answer is the first key if no cut is safe.

    >>> least(pd.DataFrame({"enough": ["yes", "cannot tell", "yes", "no", "yes"]}, list("abcde")))
    'c'
    """
    safe = (table["enough"] == "yes") & (table["enough"] != "no").cummin()
    return table.index[np.flatnonzero(safe).max(initial=0)]
