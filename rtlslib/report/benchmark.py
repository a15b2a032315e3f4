"""Methods side by side on several surveys: the yardsticks, the measuring and the standings."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import pandas as pd

from rtlslib import metrics, validation
from rtlslib.errors import require
from rtlslib.models import locator, method_of
from rtlslib.models.base import Locator
from rtlslib.models.beacon import BeaconLocator
from rtlslib.models.knn import KNNLocator
from rtlslib.report import modeling, show
from rtlslib.report.case import MOST_QUERIES, Case, open_case
from rtlslib.report.comparison import Estimate
from rtlslib.report.executed import Notebook
from rtlslib.report.study import Study, load_study
from rtlslib.report.trials import method_name
from rtlslib.search import METRICS
from rtlslib.survey import Survey
from rtlslib.validation import Folds

HINDSIGHT = "hindsight kNN"
TIMES = ["fit (s)", "query (ms)"]
# "normalized" only rescales "positive", so it finds the same neighbours.
REPRESENTATIONS = ("positive", "exponential", "powed")
_SETTINGS = ("metric", "representation", "weights", "k")
Stresses = Mapping[str, Callable[[Survey], Survey]]


def thinned(folds: Folds, most: int = MOST_QUERIES) -> Folds:
    """The same folds with at most `most` queries, evenly picked. All scans still train."""
    return replace(folds, asked=folds.asked[:: -(-len(folds.asked) // most)])


def knn_grid(
    model: KNNLocator,
    folds: Folds,
    test: Survey | None = None,
    weights: Sequence[str] = ("uniform", "inverse"),
    ks: Sequence[int] = (1, 3, 5, 7, 9, 11, 13, 17, 21),
) -> dict[tuple[str, str, str, int], pd.DataFrame]:
    """`validation.evaluate` for each metric, representation, weighting and k; one fit a fold."""

    def predict(fitted: KNNLocator, queries: Survey) -> dict[Any, pd.DataFrame]:
        answers: dict[Any, pd.DataFrame] = {}
        for settings in product(METRICS, REPRESENTATIONS, weights):
            fitted.set_params(**dict(zip(_SETTINGS, settings, strict=False)))
            each_k = fitted.predict_each_k(queries, [k for k in ks if k <= fitted.size])
            answers |= {(*settings, k): each_k[k] for k in each_k}
        return answers

    return validation.evaluate_each(model.clone(k=min(ks)), folds, predict, test)


def best_settings(grid: Mapping[Any, pd.DataFrame]) -> dict[str, Any]:
    """The settings with the lowest mean loss in a `knn_grid`; of equally good ones, the first."""
    best = min(grid, key=lambda settings: round(metrics.loss(grid[settings]).mean(), 9))
    return dict(zip(_SETTINGS, best, strict=True))


class TunedKNN(KNNLocator):
    """Takes the best of `knn_grid` by cross-validation on whatever it is fitted to."""

    def _fit(self, survey: Survey) -> None:
        grid = knn_grid(KNNLocator(), Folds.draw(survey, most=MOST_QUERIES))
        self.set_params(**best_settings(grid))
        super()._fit(survey)


def surveys(study: str | Path, name: str | None = None) -> Iterator[tuple[str, Case]]:
    """Each survey of a benchmark, or the one called `name`, with what to call it.

    Any other study is a benchmark of one survey, which goes by `name` if that is given.
    """
    studies: Mapping[Any, str | Path | Study] = {name: study}
    if study != "mannheim" and (loaded := load_study(study)).benchmark:
        studies = loaded.surveys()
    if name is not None:
        require("survey", name, studies)
    for key in studies if name is None else [name]:
        case = open_case(studies[key], every_ap=True)
        yield case.name if key in (None, case.study.dataset) else str(key), case


def study_methods(case: Case) -> dict[str, Locator]:
    """The study's methods that apply to its survey, by name. A kNN without a k gets the best."""
    models: dict[str, Locator] = {}
    for number, variant in enumerate(case.study.variants(), 1):
        model = locator(variant.method, drop=modeling.left_out(case, variant), **variant.settings)
        if variant.method == "knn" and "k" not in variant.settings:
            curve = validation.k_curve(validation.evaluate_k(model, case.folds))
            model.set_params(k=modeling.best_k(curve))
        words = [method_name(variant.name) if variant.name == variant.method else variant.name]
        words += [variant.configuration] * bool(case.study.configurations)
        name = ", ".join([*words, *(f"{key}={value}" for key, value in variant.swept.items())])
        models[f"{name} ({number})" if name in models else name] = model
    placed = case.features["coordinates"]
    return {name: m for name, m in models.items() if placed or not isinstance(m, BeaconLocator)}


def measure(
    models: Mapping[str, Locator],
    folds: Folds,
    test: Survey | None = None,
    stresses: Stresses | None = None,
    target: float | None = None,
) -> pd.DataFrame:
    """A row for each model's scores, as `validation.evaluate` finds them, and its CPU times.

    `loss` is the mean error, or else the percentage of wrong answers, and `behind` is how far that
    is above the best model's; each has a 95% interval. Each of `stresses` changes the queries, and
    adds a column such as `loss_if_NAME`.
    """
    measured = {name: _timed(model, folds, test, stresses or {}) for name, model in models.items()}
    rivals = [tables[""] for name, (tables, _) in measured.items() if name != HINDSIGHT]
    best = min(rivals, key=lambda table: metrics.loss(table).mean())
    protocol, sse = ("test set", "test_sse") if test else ("cross-validation", "cv_sse")
    rows = []
    for name, (tables, facts) in measured.items():
        table = tables.pop("")
        row = facts | {"variant": name, "protocol": protocol, "experiment": "method"}
        row |= metrics.score(table, target=target if "error" in table else None)
        row["doubtful"] = (table["status"] != "ok").mean()
        row["unit"] = table.attrs["unit"] if "error" in table else "% wrong"
        for column, less in {"loss": None, "behind": best}.items():
            loss = Estimate.loss(table, less)
            row |= {column: loss.mean, f"{column}_low": loss.low, f"{column}_high": loss.high}
        rows.append(row | {f"loss_if_{n}": Estimate.loss(each).mean for n, each in tables.items()})
    return pd.DataFrame(rows).rename(columns={"sse": sse})


def _timed(
    model: Locator, folds: Folds, test: Survey | None, stresses: Stresses
) -> tuple[dict[str, pd.DataFrame], dict[str, Any]]:
    """The tables of errors by stress, and the method, settings and times of the first fit."""
    facts: dict[str, Any] = {}
    start = process_time()

    def predict(fitted: Locator, queries: Survey) -> dict[str, pd.DataFrame]:
        facts.setdefault("fit (s)", process_time() - start)
        estimates = fitted.predict(queries)
        if "method" not in facts:
            again = process_time()  # with its indexes built, as a model in use has them
            fitted.predict(queries)
            facts["query (ms)"] = 1000 * (process_time() - again) / len(queries)
            facts["method"] = "knn" if isinstance(fitted, TunedKNN) else method_of(fitted)
            facts.update({n: getattr(fitted, n) for n in _SETTINGS if facts["method"] == "knn"})
        stressed = {name: fitted.predict(change(queries)) for name, change in stresses.items()}
        return {"": estimates} | stressed

    return validation.evaluate_each(model, folds, predict, test), facts


def record(rows: pd.DataFrame) -> None:
    """Keep rows in this notebook, for `read` and, without their times, for results.csv."""
    show.carry("benchmark", rows=json.loads(rows.to_json(orient="records", default_handler=str)))
    show.record(rows.drop(columns=TIMES))


def read(notebooks: str | Iterable[str | Path]) -> pd.DataFrame:
    """The rows that these executed notebooks carry. Different surveys get different names."""
    rows, known = [], dict[str, Any]()
    for path in notebooks.split(",") if isinstance(notebooks, str) else notebooks:
        notebook = Notebook.read(path)
        for row in (row for each in notebook.carried("benchmark") for row in each["rows"]):
            survey, name = next(notebook.carried("survey")), row["configuration"]
            data = survey["identity"], survey["validation"]
            name += f" ({path})" * (known.setdefault(name, data) != data)
            rows.append(row | {"configuration": name})
    return pd.DataFrame(rows)


def across(rows: pd.DataFrame, column: str = "loss") -> pd.DataFrame:
    """One column of results, with a row for each variant and a column for each survey."""
    values = rows.reindex(columns=["variant", "configuration", column]).dropna()
    table = values.pivot_table(column, "variant", "configuration", "last", sort=False)
    return table.astype(float).rename_axis(index="method", columns=None)


def relative(losses: pd.DataFrame, reference: pd.Series | pd.DataFrame) -> pd.DataFrame:
    """Each row's losses over the reference's: their geometric `mean`, `low` and `high`.

    Only surveys on which every row has a loss above zero count, so that all rows are comparable.

    >>> losses = pd.DataFrame({"a": [1, 8], "b": [4, 2], "c": [0, 1]}, ["first", "second"])
    >>> relative(losses, losses.loc["first"]).loc["second"].round(6).tolist()
    [2.0, 0.5, 8.0]
    """
    ratios = losses / reference
    ratios = ratios.loc[:, ((ratios > 0) & (ratios < np.inf)).all()].reindex(losses.index)
    typical = np.exp(np.log(ratios).mean(axis=1))
    return pd.DataFrame({"mean": typical, "low": ratios.min(axis=1), "high": ratios.max(axis=1)})
