"""Cross-validation that keeps near copies of a scan on one side of every split."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rtlslib import metrics
from rtlslib.errors import InputError
from rtlslib.prepare.cleaning import without_ad_hoc
from rtlslib.prepare.splitting import each_fold, grouping, groups, splits
from rtlslib.survey import LABELS, Survey

if TYPE_CHECKING:
    from rtlslib.models.base import Locator
    from rtlslib.models.knn import KNNLocator

_KEPT_READINGS = 20_000_000  # folds are cut once and kept, unless together they exceed this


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
        return cls(survey, list(each_fold(fold)), np.flatnonzero(asked))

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
