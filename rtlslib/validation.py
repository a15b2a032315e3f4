"""Cross-validation that keeps near copies of a scan on one side of every split."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rtlslib import metrics
from rtlslib.cleaning import without_ad_hoc
from rtlslib.errors import InputError, require
from rtlslib.survey import LABELS, Survey

if TYPE_CHECKING:
    from rtlslib.models.base import Locator
    from rtlslib.models.knn import KNNLocator

GROUPINGS = ("position", "user", "device", "day", "walk")
_KEPT_READINGS = 20_000_000  # folds are cut once and kept, unless together they exceed this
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
        yield from _each_fold(np.where(group < 0, -1, generator.permutation(count)[group] % folds))


def _each_fold(fold: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for held in np.unique(fold[fold >= 0]):
        yield np.flatnonzero((fold != held) & (fold >= 0)), np.flatnonzero(fold == held)


def as_queries(test: Survey, train: Survey, average: bool = False) -> Survey:
    """The labelled scans of a test set, once it is clear that they can be scored."""
    test = without_ad_hoc(test)
    if not set(test.aps) & set(train.aps):
        raise InputError("the test set shares no AP with the survey")
    if not (test.has("x") and train.has("x")) and not any(
        test.has(name) and train.has(name) for name in LABELS
    ):
        raise InputError("the test set has none of the survey's labels to be scored against")
    if test.has("x") and train.has("x") and test.degrees != train.degrees:
        raise InputError("one survey is in degrees and the other in metres")
    return test.average() if average else test.take(test.position_ids >= 0)


@dataclass(frozen=True)
class Folds:
    """A survey's splits, and which of its scans are put to the test when held out."""

    survey: Survey
    splits: list[tuple[np.ndarray, np.ndarray]]
    asked: np.ndarray  # ascending rows of `survey`
    group_by: str = "position"

    @classmethod
    def draw(
        cls,
        survey: Survey,
        group_by: str | None = None,
        folds: int = 5,
        repeats: int = 1,
        seed: int = 0,
        average: bool = False,
        most: int | None = None,
    ) -> "Folds":
        """Seeded folds. With `average`, a held-out position is one query, at a random heading.

        At most `most` scans are asked about; all the others still train.
        """
        group_by = grouping(survey, group_by)
        group = groups(survey, group_by)
        generator = np.random.default_rng(seed)
        if average:
            survey = survey.take(group >= 0).average(by_heading=True, within=group[group >= 0])
            group = groups(survey, group_by)
        asked = generator.permutation(np.flatnonzero(group >= 0))
        if average:
            asked = asked[
                ~pd.DataFrame({"g": group, "p": survey.position_ids}).iloc[asked].duplicated()
            ]
        drawn = list(splits(survey, group_by, folds, repeats, seed))
        return cls(survey, drawn, np.sort(asked[:most]), group_by)

    @classmethod
    def from_table(cls, survey: Survey, table: pd.DataFrame) -> "Folds":
        """Given folds: each position's x, y and `fold`, and the `heading` it is asked at.

        A position without a fold takes no part.
        """
        survey = survey.average(by_heading=True)
        keys = [name for name in ("x", "y", "floor", "building") if name in table]
        given = survey.scans[keys].merge(
            table.astype(survey.scans[keys].dtypes), how="left", on=keys
        )
        asked = given["fold"].notna()
        if "heading" in table:
            asked &= given["heading"] == survey.scans["heading"]
        fold = given["fold"].fillna(-1).to_numpy(int)
        if len(np.unique(fold[asked])) < 2:
            raise InputError("the fold table puts the survey's positions in fewer than two folds")
        return cls(survey, list(_each_fold(fold)), np.flatnonzero(asked))

    @cached_property
    def queries(self) -> Survey:
        return self.survey.take(self.asked)

    def __iter__(self) -> Iterator[tuple[Survey, Survey, np.ndarray]]:
        """Each fold's training survey, its queries, and their rows in `queries`."""
        small = len(self.splits) * len(self.survey.readings) <= _KEPT_READINGS
        return iter(self._kept) if small else self._cut()

    def _cut(self) -> Iterator[tuple[Survey, Survey, np.ndarray]]:
        for train, held in self.splits:
            if len(rows := np.flatnonzero(np.isin(self.asked, held))):
                yield self.survey.take(train), self.survey.take(self.asked[rows]), rows

    @cached_property
    def _kept(self) -> list[tuple[Survey, Survey, np.ndarray]]:
        return list(self._cut())

    def gather(self, parts: Iterable[tuple[pd.DataFrame, np.ndarray]]) -> pd.DataFrame:
        """The folds' estimates as one table, indexed by row in `queries`."""
        tables, rows = zip(*parts, strict=True)
        estimates = pd.concat(tables, ignore_index=True).set_axis(np.concatenate(rows))
        estimates.attrs = {"centre": self.survey.centre, "degrees": self.survey.degrees}
        return estimates.sort_index(kind="stable")


def cross_validate(model: "Locator", folds: Folds) -> pd.DataFrame:
    """Out-of-fold estimates, to be scored against `folds.queries`."""
    return folds.gather(
        (model.clone().fit(train).predict(held), rows) for train, held, rows in folds
    )


def cross_validate_k(
    model: "KNNLocator", folds: Folds, ks: Iterable[int] = range(1, 21)
) -> dict[int, pd.DataFrame]:
    """Out-of-fold estimates for each k that every fold can supply, from one search a fold."""
    ks, parts = list(ks), []
    for train, held, rows in folds:
        fitted = model.clone(k=min(ks)).fit(train)
        ks = [k for k in ks if k <= fitted.size]
        parts.append((fitted.predict_each_k(held, ks), rows))
    return {k: folds.gather((each_k[k], rows) for each_k, rows in parts) for k in ks}


def k_curve(estimates: dict[int, pd.DataFrame], queries: Survey) -> pd.Series:
    """The sum of squared errors (or of wrong rooms) for each k, per repeat."""
    return pd.Series(
        {
            k: (metrics.loss(metrics.errors(table, queries)) ** 2).sum() * len(queries) / len(table)
            for k, table in estimates.items()
        }
    ).rename_axis("k")
