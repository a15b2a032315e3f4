"""Splits that keep near copies of a scan on one side."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rtlslib.errors import InputError, require
from rtlslib.survey import Survey

GROUPINGS = ("position", "user", "device", "day", "walk")
_STRETCHES = 5  # that a room's scans are cut into, where there are no coordinates


def grouping(survey: Survey, group_by: str | None = None) -> str:
    """By position unless told otherwise; by walk where the survey was walked."""
    return group_by or ("walk" if survey.varies("walk") else "position")


def groups(survey: Survey, group_by: str | None = None) -> np.ndarray:
    """The group of each scan; -1 where it has no label."""
    group_by = grouping(survey, group_by)
    require("grouping", group_by, GROUPINGS)
    if group_by == "position":
        if survey.has("x", "y"):
            return survey.position_ids
        # Holding out a whole room would leave no way to get it right, so stretches of time go.
        time = survey.scans["time"] if survey.has("time") else survey.scans.index.to_series()
        place = time.groupby(survey.position_ids).rank(method="first", na_option="bottom") - 1
        stretch = place * _STRETCHES // place.groupby(survey.position_ids).transform("size")
        labels = stretch + survey.position_ids * _STRETCHES
    elif not survey.has(column := "time" if group_by == "day" else group_by):
        raise InputError(f"cannot group by {group_by}: the survey has no {column} column")
    else:
        labels = survey.scans[column].dt.date if group_by == "day" else survey.scans[column]
    labels = labels.where(survey.position_ids >= 0)
    return pd.factorize(labels, sort=True)[0]


def splits(
    survey: Survey, group_by: str | None = None, folds: int = 5, repeats: int = 1, seed: int = 0
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The training rows and held-out rows of each fold of a repeated, grouped k-fold."""
    group = groups(survey, group_by)
    if (survey.position_ids < 0).all():
        raise InputError("the survey has no coordinates, rooms or floors to learn from")
    count = group.max(initial=-1) + 1
    if count < 2:
        kind = grouping(survey, group_by)
        raise InputError(f"the survey has only one {kind}; cross-validation needs at least two")
    if folds < 2 or repeats < 1:
        raise InputError("cross-validation needs at least 2 folds and 1 repeat")
    generator = np.random.default_rng(seed)
    for _ in range(repeats):
        yield from each_fold(np.where(group < 0, -1, generator.permutation(count)[group] % folds))


def each_fold(fold: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for held in np.unique(fold[fold >= 0]):
        yield np.flatnonzero((fold != held) & (fold >= 0)), np.flatnonzero(fold == held)
