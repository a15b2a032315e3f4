"""Splits that keep near copies of a scan on one side."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rtlslib.errors import InputError, require
from rtlslib.survey import Survey

GROUPINGS = ("position", "time", "user", "device", "day", "walk")
_STRETCHES = 25  # that a continuous path is cut into
_ROOM_STRETCHES = 5  # that a room's scans are cut into, where they have no coordinates
_DENSE = 0.25  # metres between points; a survey as fine as this has no separate positions
_BLOCK = (
    2.0  # metres; the side of the squares that are held out of such a survey if it has no times
)
_NONSTOP = pd.Timedelta(seconds=5)  # nobody marks a new point this often without walking on


def grouping(survey: Survey, group_by: str | None = None) -> str:
    """What is held out whole: positions unless told otherwise, or walks, or stretches of a path."""
    group_by = group_by or ("walk" if survey.varies("walk") else "position")
    require("grouping", group_by, GROUPINGS)
    return "time" if group_by == "position" and _is_path(survey) else group_by


def _is_path(survey: Survey) -> bool:
    if not survey.varies("time") or not survey.has("x", "y") or "count" in survey.scans:
        return False
    pause = survey.scans["time"].drop_duplicates().sort_values().diff().median()
    moving = survey.counts["positions"] > len(survey) / 2 and pause <= _NONSTOP
    return moving or survey.spacing < _DENSE * survey.metre


def groups(survey: Survey, group_by: str | None = None) -> np.ndarray:
    """The group of each scan; -1 where it has no label."""
    group_by = grouping(survey, group_by)
    column = "time" if group_by == "day" else group_by
    if group_by == "position":
        labels = _places(survey)
    elif not survey.has(column):
        raise InputError(f"cannot group by {group_by}: the survey has no {column} column")
    elif group_by == "time":
        labels = _stretches(survey, np.zeros(len(survey)), _STRETCHES)
        if survey.has("x", "y"):  # a position that was stood on stays whole
            labels = labels.groupby(survey.position_ids).transform("first")
    else:
        labels = survey.scans[column].dt.date if group_by == "day" else survey.scans[column]
    return pd.factorize(labels.where(survey.position_ids >= 0), sort=True)[0]


def _places(survey: Survey) -> pd.Series:
    position = pd.Series(survey.position_ids)
    if survey.has("x", "y") and survey.spacing < _DENSE * survey.metre:
        metres = survey.in_metres(survey.centre).scans
        side = _BLOCK * survey.metre
        squares = metres.filter(["building", "floor"]).join(metres[["x", "y"]] // side)
        square = squares.groupby(list(squares), dropna=False).ngroup()
        position = position.where(metres["x"].isna(), -square.groupby(position).transform("first"))
    if not (roomed := np.isnan(survey.xy[:, 0])).any():
        return position
    # Holding out a whole room would leave no way to get it right, so stretches of time go.
    stretch = _stretches(survey, survey.position_ids, _ROOM_STRETCHES)
    return position * _ROOM_STRETCHES + stretch * roomed


def _stretches(survey: Survey, within: np.ndarray, count: int) -> pd.Series:
    """Each scan's stretch, when those that share a number in `within` are cut in order of time."""
    time = survey.scans["time"] if survey.has("time") else survey.scans.index.to_series()
    rank = time.groupby(within).rank(method="first", na_option="bottom") - 1
    return rank * count // rank.groupby(within).transform("size")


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
    if folds < 2 or repeats < 1 or seed < 0:
        raise InputError("cross-validation needs at least 2 folds, 1 repeat and a seed from 0 up")
    generator = np.random.default_rng(seed)
    for _ in range(repeats):
        yield from each_fold(np.where(group < 0, -1, generator.permutation(count)[group] % folds))


def each_fold(fold: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The training rows and held-out rows for each number in `fold`; -1 takes no part."""
    for held in np.unique(fold[fold >= 0]):
        yield np.flatnonzero((fold != held) & (fold >= 0)), np.flatnonzero(fold == held)
