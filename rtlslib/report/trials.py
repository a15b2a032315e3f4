"""One model's errors on a survey, as executed notebooks carry them from chapter to chapter."""

import base64
import io
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from rtlslib import geometry, metrics
from rtlslib.models import locator
from rtlslib.report import show
from rtlslib.report.executed import Notebook
from rtlslib.writing import write_table
lazy from rtlslib.models.base import Locator

METHOD_NAMES = {"knn": "kNN", "radiomap": "radio map", "beacon": "closest beacon"}
_TABLES = ("held_out", "test")
_SETTINGS = ("k", "headings", "metric", "representation", "weights")  # columns of results.csv


def method_name(method: str) -> str:
    """A method's name or dotted class, in words."""
    return METHOD_NAMES.get(method, method.rpartition(".")[2])


@dataclass(eq=False)
class Trial:
    """A model and its tables from `validation.evaluate`, on the folds and on any test set."""

    configuration: str
    method: str
    params: dict[str, Any]  # for `models.locator`
    held_out: pd.DataFrame
    test: pd.DataFrame | None
    variant: str = ""  # tells it from others of its configuration and method
    tuned: list[str] = field(default_factory=list)  # the parameters that the training set chose
    command: str = ""  # fits it
    extra: dict[str, Any] = field(default_factory=dict)  # further columns of results.csv
    survey: dict[str, Any] = field(default_factory=dict)  # `Case.about`

    @property
    def method_name(self) -> str:
        """Its method, in words."""
        return method_name(self.method)

    @property
    def name(self) -> str:
        """Such as "kNN, both (k=3)"."""
        return f"{self.method_name}, {self.configuration}" + f" ({self.variant})" * bool(
            self.variant
        )

    @property
    def errors(self) -> pd.DataFrame:
        """The table behind the headline figures: the test set's, or else the held-out one."""
        return self.held_out if self.test is None else self.test

    @property
    def where(self) -> str:
        """Where `errors` were measured, for the end of a sentence."""
        return "in cross-validation" if self.test is None else "on the test set"

    @property
    def cv_loss(self) -> pd.Series:
        """What the study's criterion minimises, for each held-out query."""
        return metrics.loss(self.held_out) ** self.survey.get("power", 1)

    def model(self) -> Locator:
        """The model, unfitted, with what was tuned."""
        return locator(self.method, **self.params)

    def scans(self) -> pd.DataFrame:
        """Each query's truth, estimate and error, in the survey's own coordinates."""
        table = self.errors.drop(columns="group").dropna(axis=1, how="all")
        if origin := self.survey.get("origin"):
            for axes in (["x", "y"], ["true_x", "true_y"]):
                xy = table.reindex(columns=axes).set_axis(["x", "y"], axis=1)
                table[axes] = geometry.to_degrees(xy, origin).to_numpy()
        return table.round(8 if origin else 4)

    def row(self) -> dict[str, Any]:
        """Its line in results.csv."""
        target = self.survey.get("target") if "error" in self.errors else None
        held_out, scores = metrics.score(self.held_out), metrics.score(self.errors, target=target)
        sse, protocol = (
            scores.pop("sse", None),
            "cross-validation" if self.test is None else "test set",
        )
        return {
            "configuration": self.configuration,
            "protocol": self.survey.get("protocol") or protocol,
            "method": self.method,
            "variant": self.variant or None,
            **{name: self.params.get(name) for name in _SETTINGS},
            "cv_sse": held_out.get("sse"),
            "cv_mean_error": held_out.get("mean_error"),
            "test_sse": None if self.test is None else sse,
            **scores,
            "unit": self.survey.get("unit") if "error" in self.held_out else None,
            **self.extra,
        }


def record(trials: Iterable[Trial], out: str | Path = "") -> None:
    """Keep trials in this notebook, for the chapters that read it and for results.csv.

    The folder `out`, if given, gets each one's table of errors as CSV.
    """
    for trial in trials:
        if out:
            path = Path(out, re.sub(r"\W+", "-", trial.name)[:60].strip("-") + ".csv")
            write_table(trial.errors, path, lambda header: header[-1:] == ["group"], "a table")
        facts = {
            key: value for key, value in vars(trial).items() if key not in (*_TABLES, "survey")
        }
        tables = {key: getattr(trial, key) for key in _TABLES}
        packed = {
            key: base64.b64encode(table.to_parquet(compression="zstd")).decode()
            for key, table in tables.items()
            if table is not None
        }
        show.carry("trial", facts=json.loads(json.dumps(facts, default=repr)), tables=packed)
        show.record(pd.DataFrame([trial.row()]))


def read(notebooks: str | Iterable[str | Path]) -> list[Trial]:
    """The trials that these executed notebooks carry. One that two of them ran is kept once."""
    found: dict[str, Trial] = {}
    for path in notebooks.split(",") if isinstance(notebooks, str) else notebooks:
        notebook = Notebook.read(path)
        for result in notebook.carried("trial"):
            tables: dict[str, Any] = dict.fromkeys(_TABLES) | {
                key: pd.read_parquet(io.BytesIO(base64.b64decode(packed)))
                for key, packed in result["tables"].items()
            }
            trial = Trial(**result["facts"], **tables, survey=next(notebook.carried("survey")))
            if found.setdefault(trial.name, trial).params != trial.params:
                trial.variant = ", ".join(filter(None, [trial.variant, Path(path).stem]))
                found[trial.name] = trial
    return list(found.values())


def best(trials: Iterable[Trial]) -> Trial:
    """The best in cross-validation; of equally good ones, the first."""
    return min(trials, key=lambda trial: round(trial.cv_loss.mean(), 9))


def recommend(trials: Sequence[Trial]) -> Trial:
    """The best radio map, unless cross-validation clearly favours another trial.

    Test labels take no part. A near tie goes to the radio map because the best of many kNN
    settings is partly lucky, and because it copes with another phone.
    """
    leader = best(trials)
    default = best([trial for trial in trials if trial.method == "radiomap"] or trials)
    gap = leader.cv_loss.to_numpy() - default.cv_loss.to_numpy()
    return leader if metrics.interval(gap, leader.held_out["group"])[1] < 0 else default
