"""Fitting and scoring, on a test set or on folds that keep near copies of a scan together."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rtlslib import metrics
from rtlslib.errors import InputError
from rtlslib.models import as_locator
from rtlslib.prepare.cleaning import copies, without_ad_hoc
from rtlslib.prepare.splitting import each_fold, grouping, groups, splits
from rtlslib.survey import LABELS, Survey

_KEPT_READINGS = 20_000_000  # folds are cut once and kept, unless together they exceed this
_FEW_COPIES = 0.1  # of a test set; published sets repeat a few per cent of their scans


def as_queries(test: Survey, train: Survey, average: bool = False) -> Survey:
    """The labelled scans of a test set, once it is clear that they can be scored.

    With `average`, the scans at each position become one query. Scans that are also in `train`
    are counted in `source["notes"]`; more than a few are refused.
    """
    test = without_ad_hoc(test)
    if not set(test.aps) & set(train.aps):
        raise InputError("the test set shares no AP with the survey")
    if not any(test.has(name) and train.has(name) for name in ("x", *LABELS)):
        raise InputError("the test set has none of the survey's labels to be scored against")
    if test.has("x") and train.has("x"):
        if test.degrees != train.degrees:
            raise InputError("one survey is in degrees and the other in metres")
        test = test if test.unit == train.unit else replace(test, unit=train.unit)
    if copied := int(copies(test, without_ad_hoc(train)).sum()):
        fact = f"{copied:,} of the {len(test):,} test scans are also in the training set"
        if copied > _FEW_COPIES * len(test):
            raise InputError(f"{fact}; test on other scans, or on none to cross-validate")
        notes = dict.fromkeys([*test.source.get("notes", []), f"{fact}."])
        test = replace(test, source=test.source | {"notes": list(notes)})
    labelled = test.position_ids >= 0
    return test.average() if average else test if labelled.all() else test.take(labelled)


@dataclass(frozen=True)
class Folds:
    """A survey's splits, and which of its scans are put to the test when held out.

    >>> from rtlslib.io.simulate import Building
    >>> folds = Folds.draw(Building().survey(spacing=8, scans=2), folds=3)
    >>> [len(train) + len(held_out) for train, held_out, _ in folds] == [len(folds.queries)] * 3
    True
    """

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
    ) -> Folds:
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
    def from_splitter(cls, survey: Survey, splitter: Any, group_by: str | None = None) -> Folds:
        """The splits of a scikit-learn splitter, such as `GroupKFold(3)`, or a list of splits.

        The splitter is handed the survey's groups. One that parts a group's scans is refused.
        """
        group_by = grouping(survey, group_by)
        group = groups(survey, group_by)
        rows = np.flatnonzero(group >= 0)
        if hasattr(splitter, "split"):
            # A splitter that knows no groups splits the groups themselves.
            grouped = "groups" in splitter.get_metadata_routing().split.requests
            units = rows if grouped else np.arange(group.max() + 1)
            unit = np.arange(len(survey)) if grouped else group
            drawn = [
                tuple(np.flatnonzero(np.isin(unit, units[part])) for part in split)
                for split in splitter.split(units, groups=group[rows] if grouped else None)
            ]
        else:
            drawn = [tuple(np.arange(len(survey))[part] for part in split) for split in splitter]
        pairs = [(train, held) for train, held in drawn]
        if any(
            np.isin(group[held], group[train][group[train] >= 0]).any() for train, held in pairs
        ):
            raise InputError(f"a split trains and tests on one {group_by}, whose scans are alike")
        asked = np.intersect1d(np.concatenate([held for _, held in pairs]), rows)
        return cls(survey, pairs, asked, group_by)

    @classmethod
    def from_table(cls, survey: Survey, table: pd.DataFrame) -> Folds:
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
        """The scans that are put to the test: what the folds' estimates are scored against."""
        return self.survey if len(self.asked) == len(self.survey) else self.survey.take(self.asked)

    @cached_property
    def groups(self) -> np.ndarray:
        """The group of each query."""
        return groups(self.survey, self.group_by)[self.asked]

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
        estimates = estimates.sort_index(kind="stable")
        return _named(estimates, self.queries, centre=self.survey.centre)


def _named(estimates: pd.DataFrame, survey: Survey, **attrs: Any) -> pd.DataFrame:
    """Estimates whose index is the row in `survey`, with that scan's name."""
    names = survey.scans["id"].array if "id" in survey.scans else np.arange(len(survey))
    estimates = estimates.assign(scan=names[estimates.index])
    estimates.attrs |= {"degrees": survey.degrees, "scans": len(survey), **attrs}
    return estimates


def _held_out[Key: Hashable](
    model: Any, folds: Folds, predict: Callable[[Any, Survey], Mapping[Key, pd.DataFrame]]
) -> dict[Key, pd.DataFrame]:
    model = as_locator(model)
    parts = [(predict(model.clone().fit(train), held), rows) for train, held, rows in folds]
    keys = [key for key in parts[0][0] if all(key in answers for answers, _ in parts)]
    return {key: folds.gather((answers[key], rows) for answers, rows in parts) for key in keys}


def _predict(model: Any, queries: Survey) -> dict[None, pd.DataFrame]:
    return {None: model.predict(queries)}


def cross_validate(model: Any, survey: Survey | Folds, cv: Any = None, **how: Any) -> pd.DataFrame:
    """An estimate for each labelled scan, from a model that never saw its position.

    `model` is a locator or a scikit-learn regressor. `cv` is a number of folds or a scikit-learn
    splitter, and `how` takes `group_by`, `repeats` and `seed`. Score the result against the
    survey or, if `Folds` were given, against their `queries`.

    >>> import rtlslib
    >>> from rtlslib.io.simulate import Building
    >>> survey = Building().survey(spacing=4, scans=2)
    >>> held_out = cross_validate(rtlslib.KNNLocator(k=3), survey)
    >>> rtlslib.score(held_out, survey)["scans"] == len(survey)
    True
    """
    if isinstance(survey, Folds):
        return _held_out(model, survey, _predict)[None]
    if how.get("average"):
        raise InputError(
            "averaged queries are not the survey's scans; pass Folds.draw(...) instead"
        )
    if cv is None or isinstance(cv, int):
        folds = Folds.draw(survey, **(how if cv is None else how | {"folds": cv}))
    else:
        folds = Folds.from_splitter(survey, cv, **how)
    estimates = cross_validate(model, folds)
    return _named(estimates.set_axis(folds.asked[estimates.index]), survey)


def evaluate_each[Key: Hashable](
    model: Any,
    survey: Survey | Folds,
    predict: Callable[[Any, Survey], Mapping[Key, pd.DataFrame]],
    test: Survey | None = None,
) -> dict[Key, pd.DataFrame]:
    """Like `evaluate`, for several answers from each fit.

    `predict(fitted, queries)` gives estimates by key. A key that some fold lacks is left out.
    """
    if test is not None:
        train = survey.survey if isinstance(survey, Folds) else survey
        test = as_queries(test, train)
        answers = predict(as_locator(model).clone().fit(train), test)
        return {key: metrics.errors(answers[key], test) for key in answers}
    folds = survey if isinstance(survey, Folds) else Folds.draw(survey)
    answers = _held_out(model, folds, predict)
    return {key: metrics.errors(answers[key], folds.queries, folds.groups) for key in answers}


def evaluate(model: Any, survey: Survey | Folds, test: Survey | None = None) -> pd.DataFrame:
    """Fit, locate and compare: the estimates beside the truth, as `metrics.errors` gives them.

    With `test`, the model learns the whole survey and locates the test scans. Without, it is
    cross-validated, on the given folds or on five. `model` itself stays as it is.

    >>> import rtlslib
    >>> from rtlslib.io.simulate import Building
    >>> table = evaluate(rtlslib.KNNLocator(k=3), Building().survey(spacing=4, scans=2))
    >>> bool(rtlslib.score(table)["mean_error"] == table["error"].mean())
    True
    """
    return evaluate_each(model, survey, _predict, test)[None]


def evaluate_k(
    model: Any, survey: Survey | Folds, ks: Iterable[int] = range(1, 21), test: Survey | None = None
) -> dict[int, pd.DataFrame]:
    """`evaluate` a kNN for each k that every fold can supply, from one search a fold."""
    ks = list(ks)

    def predict(fitted: Any, queries: Survey) -> dict[int, pd.DataFrame]:
        return fitted.predict_each_k(queries, [k for k in ks if k <= fitted.size])

    return evaluate_each(model.clone(k=min(ks)), survey, predict, test)


def k_curve(tables: Mapping[int, pd.DataFrame]) -> pd.Series:
    """The sum of squared errors (or of wrong rooms) for each k of `evaluate_k`."""
    sums = {k: metrics.sum_of_squares(metrics.loss(table)) for k, table in tables.items()}
    return pd.Series(sums, name="sse").rename_axis("k")
