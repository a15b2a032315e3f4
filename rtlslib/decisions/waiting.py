"""What a device gains by standing still for several scans."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rtlslib.decisions.experiments import repeated
from rtlslib.decisions.thinning import stances, turns
from rtlslib.prepare.splitting import groups
from rtlslib.survey import Survey
from rtlslib.validation import Folds, evaluate_each


def waiting(
    model: Any,
    folds: Folds,
    test: Survey | None = None,
    counts: Sequence[int] = (2, 5, 10),
    most: int = 400,
) -> dict[int, pd.DataFrame]:
    """Errors on `test`, or held out, when a query is 1 scan or the mean of `counts` in a row.

    A stop is what one device scanned at one position and heading. Up to `most` scans each start a
    query of every length, which wraps round to the beginning of the stop, so `compare` can pair
    the tables. A count that most stops are too short for is left out; with none left, so is 1.
    """
    survey = folds.survey if test is None else test
    group = groups(survey, folds.group_by if test is None else None)
    stop = stances(survey.assign(group=group), "group", "device", "user", "walk")
    turn, size = turns(survey, stop)
    usual = np.median(np.bincount(stop)[np.unique(stop[group >= 0])])
    counts = [1, *(count for count in sorted(counts) if 1 < count <= usual)]
    if len(counts) == 1:
        return {}
    starts = np.flatnonzero((group >= 0) & (size >= counts[-1]))
    starts = np.sort(np.random.default_rng(0).permutation(starts)[:most])
    in_order = np.lexsort((turn, stop))
    beginning = in_order.argsort() - turn

    def predict(fitted: Any, queries: Survey) -> dict[int, pd.DataFrame]:
        rows, found = queries.scans[["row"]].to_numpy(), {}
        for count in counts:
            runs = in_order[beginning[rows] + (turn[rows] + np.arange(count)) % size[rows]]
            means = repeated(survey, runs.ravel()).merge(np.arange(runs.size) // count)
            found[count] = fitted.predict(means)
        return found

    marked = survey.assign(row=np.arange(len(survey)))
    if test is None:
        return evaluate_each(model, replace(folds, survey=marked, asked=starts), predict)
    return evaluate_each(model, folds, predict, marked.take(starts))
