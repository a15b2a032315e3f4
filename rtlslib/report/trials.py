"""One method on one configuration: its estimates and scores, as notebooks pass them on."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from rtlslib import metrics, validation
from rtlslib.models import method_of
from rtlslib.models.base import Locator
from rtlslib.models.knn import KNNLocator
from rtlslib.report.case import Case
from rtlslib.writing import to_csv

METHOD_NAMES = {
    "knn": "kNN",
    "radiomap": "radio map",
    "beacon": "closest beacon",
    "trilateration": "trilateration",
}
_TABLES = ("held_out", "test")
_ALWAYS = ("configuration", "protocol", "method", "k", "cv_sse", "test_sse", "mean_error")
_SHOWN_SETTINGS = ("k", "headings", "metric", "representation", "weights")


@dataclass(eq=False)
class Trial:
    configuration: str
    method: str
    params: dict[str, Any]  # those that differ from the method's defaults, and the kNN's own
    held_out: pd.DataFrame  # estimates for `case.folds.queries`
    test: pd.DataFrame | None  # estimates for `case.queries`
    extra: dict[str, Any] = field(default_factory=dict)  # further columns of results.csv
    variant: str = ""

    @property
    def name(self) -> str:
        variant = f" ({self.variant})" if self.variant else ""
        return f"{METHOD_NAMES[self.method]}, {self.configuration}{variant}"

    @property
    def estimates(self) -> pd.DataFrame:
        """For `case.scored`."""
        return self.held_out if self.test is None else self.test

    def cv_loss(self, case: Case) -> pd.Series:
        return metrics.loss(metrics.errors(self.held_out, case.folds.queries))

    def loss(self, case: Case) -> pd.Series:
        return metrics.loss(metrics.errors(self.estimates, case.scored))

    def row(self, case: Case) -> dict[str, Any]:
        """Its line in results.csv."""
        held_out = metrics.score(self.held_out, case.folds.queries)
        scores = metrics.score(self.estimates, case.scored)
        protocol = "cross-validation" if self.test is None else "test set"
        repeats = len(self.held_out) / len(case.folds.asked)
        sse = scores.pop("sse", None)
        return {
            "configuration": self.configuration,
            "protocol": case.study.protocol or protocol,
            "method": self.method,
            "variant": self.variant or None,
            **{name: self.params.get(name) for name in _SHOWN_SETTINGS},
            "cv_sse": held_out["sse"] / repeats if "sse" in held_out else None,
            "cv_mean_error": held_out.get("mean_error"),
            "test_sse": None if self.test is None else sse,
            **scores,
            **self.extra,
        }


def _trial(
    configuration: str, model: Locator, held_out: pd.DataFrame, test: pd.DataFrame | None
) -> Trial:
    usual = type(model)().get_params()
    params = {
        name: value
        for name, value in model.get_params().items()
        if name != "settings" and (value != usual[name] or (value and name in _SHOWN_SETTINGS))
    }
    return Trial(configuration, method_of(model), params, held_out, test)


def run_trial(case: Case, configuration: str, model: Locator) -> Trial:
    """Cross-validate a model, then fit it on the whole survey and try it on the test set."""
    held_out = validation.cross_validate(model, case.folds)
    test = None if case.queries is None else model.fit(case.folds.survey).predict(case.queries)
    return _trial(configuration, model, held_out, test)


def tune_knn(
    case: Case, configuration: str, model: KNNLocator
) -> tuple[Trial, pd.Series, dict[int, pd.DataFrame]]:
    """Choose k on the training set. Also gives the curve, and estimates for k = 1, 3 and that k."""
    held_out = validation.cross_validate_k(model, case.folds)
    curve = validation.k_curve(held_out, case.folds.queries)
    model = model.clone(k=int(curve.round(9).idxmin()))
    ks = sorted({1, 3, model.k} & set(held_out))
    if case.queries is None:
        trial = _trial(configuration, model, held_out[model.k], None)
        return trial, curve, {k: held_out[k] for k in ks}
    tested = model.fit(case.folds.survey).predict_each_k(case.queries, ks)
    return knn_trial(configuration, model, held_out[model.k], tested, case), curve, tested


def knn_trial(
    configuration: str,
    model: KNNLocator,
    held_out: pd.DataFrame,
    tested: dict[int, pd.DataFrame],
    case: Case,
) -> Trial:
    """A trial at the model's k that also records the test SSE for k = 1 and 3."""
    trial = _trial(configuration, model, held_out, tested[model.k])
    for k in sorted({1, 3} & set(tested)):
        trial.extra[f"test_sse_k{k}"] = metrics.score(tested[k], case.scored).get("sse")
    return trial


def save_trials(trials: list[Trial], out: str) -> None:
    """Leave trials for the comparison, if the notebook was given a folder for them."""
    for number, trial in enumerate(trials if out else []):
        facts = {name: value for name, value in vars(trial).items() if name not in _TABLES}
        parts = {name: getattr(trial, name) for name in _TABLES}
        table = pd.concat({name: part for name, part in parts.items() if part is not None})
        table.attrs = {"facts": json.dumps(facts, sort_keys=True)}
        table.attrs |= {name: json.dumps(parts[name].attrs) for name in table.index.unique(0)}
        Path(out).mkdir(parents=True, exist_ok=True)
        table.drop(columns="scan").to_parquet(Path(out, f"trial-{number:03}.parquet"))


def load_trials(results: str) -> list[Trial]:
    """The trials saved below a folder. One that two notebooks both ran is kept once."""
    trials: dict[str, Trial] = {}
    for path in sorted(Path(results).rglob("trial-*.parquet")):
        table = pd.read_parquet(path)
        parts: dict[str, Any] = dict.fromkeys(_TABLES)
        for name in table.index.unique(0):
            parts[name] = part = table.loc[name]
            part.attrs = json.loads(table.attrs[name])
        trial = Trial(**json.loads(table.attrs["facts"]), **parts)
        trials.setdefault(trial.name, trial)
    return list(trials.values())


def save_rows(rows: pd.DataFrame, out: str) -> None:
    """Leave rows for results.csv that are not to be ranked with the trials."""
    if out:
        Path(out).mkdir(parents=True, exist_ok=True)
        rows.to_parquet(Path(out, "rows.parquet"), index=False)


def load_rows(results: str) -> pd.DataFrame:
    paths = sorted(Path(results).rglob("rows.parquet")) if results else []
    return pd.concat([pd.DataFrame(), *map(pd.read_parquet, paths)], ignore_index=True)


def write_results(table: pd.DataFrame, out: str) -> None:
    table = table.reindex(columns=list(dict.fromkeys([*_ALWAYS, *table.dropna(axis=1, how="all")])))
    whole = dict.fromkeys(table.filter(["k", "headings", "scans"]), "Int64")
    if out:
        Path(out).mkdir(parents=True, exist_ok=True)
        Path(out, "results.csv").write_bytes(to_csv(table.round(8).astype(whole)).encode())
