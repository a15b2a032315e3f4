"""Trials side by side: their scores, their paired differences, and what those answer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from rtlslib import geometry, metrics
from rtlslib.decisions.targets import shares
from rtlslib.plots.maps import true_places
from rtlslib.report.case import EVERY_AP
from rtlslib.report.show import text
from rtlslib.report.trials import Trial, best

_HEADERS = {
    "k": "k",
    "cv_sse": "CV SSE",
    "test_sse": "test SSE",
    "mean_error": "mean ({})",
    "median_error": "median ({})",
    "p90_error": "90% ({})",
    "single_scan_mean_error": "one scan ({})",
    "within_target": "within target",
    **{f"{name}_hit": f"right {name}" for name in ("building", "floor", "room")},
}
FORMATS = {header: ".1%" for header in _HEADERS.values() if header.startswith(("right", "within"))}
FORMATS |= {"CV SSE": ",.1f", "test SSE": ",.1f", "k": ".0f"}
_QUESTIONS = {
    "APs": "Which access points?",
    "weights": "Does weighting the neighbours help?",
    "metric": "Which distance?",
    "k": "How many neighbours?",
}
_OPTIONS = {"uniform": "equal weights", "inverse": "1/d weights", "inverse-square": "1/d² weights"}
_OPTIONS |= {"euclidean": "Euclidean", "manhattan": "Manhattan", "sorensen": "Sørensen"}


@dataclass(frozen=True)
class Estimate:
    """A mean and its 95% interval.

    >>> print(Estimate(1.5, 1.25, 1.8, "m"))
    1.50 m (95% interval 1.25 to 1.80)
    """

    mean: float
    low: float
    high: float
    unit: str

    @classmethod
    def loss(cls, table: pd.DataFrame, less: pd.DataFrame | None = None) -> Self:
        """The mean error of a table of errors, or else its percentage of wrong answers.

        With `less`, it is the paired difference from that table.
        """
        loss = metrics.loss(table) - (0 if less is None else metrics.loss(less).to_numpy())
        if "error" in table:
            return cls(loss.mean(), *metrics.interval(loss, table["group"]), table.attrs["unit"])
        unit = "%" if less is None else "points"
        return cls(100 * loss.mean(), *metrics.interval(100 * loss, table["group"]), unit)

    @classmethod
    def within(cls, table: pd.DataFrame, target: float) -> Self:
        """The percentage of a table of errors that is within `target`, on the right floor."""
        share, low, high = 100 * shares(table, target).loc["all", ["share", "low", "high"]]
        return cls(share, low, high, "%")

    @property
    def clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.low > 0 or self.high < 0

    @property
    def name(self) -> str:
        """What a loss is called on an axis."""
        return "Wrong answers (%)" if self.unit == "%" else f"Mean error ({self.unit})"

    @property
    def in_words(self) -> str:
        """A loss in a sentence."""
        return f"{'an error rate' if self.unit == '%' else 'a mean error'} of {self}"

    @property
    def brief(self) -> str:
        """The mean alone."""
        return f"{self.mean:z,.{self._digits}f} {self.unit}".replace(" %", "%")

    @property
    def span(self) -> str:
        """The interval alone. An end that is not zero gets the digits to show it."""
        digits = self._digits + any(0 < abs(end) < 0.005 for end in (self.low, self.high))
        return f"{self.low:,.{digits}f} to {self.high:,.{digits}f}"

    @property
    def _digits(self) -> int:
        return 1 if self.unit in ("%", "points") else 2

    def __neg__(self) -> Self:
        return type(self)(0 - self.mean, 0 - self.high, 0 - self.low, self.unit)

    def __str__(self) -> str:
        return f"{self.brief} (95% interval {self.span})"


def scores(trials: Sequence[Trial]) -> pd.DataFrame:
    """A row for each trial, with the scores that say something on this survey. See FORMATS."""
    survey = trials[0].survey
    rows = pd.DataFrame([trial.row() for trial in trials], [trial.name for trial in trials])
    # Over thousands of scans an SSE is a huge number that says less than the mean does.
    dull = [] if survey["features"]["averaged"] else ["cv_sse", "test_sse"]
    dull += [f"{n}_hit" for n in ("building", "floor", "room") if not survey["features"][f"{n}s"]]
    headers = {name: header.format(survey["unit"]) for name, header in _HEADERS.items()}
    shown = [name for name in headers if name not in dull]
    return rows.filter(shown).rename(columns=headers).rename_axis("model")


def leaders(trials: Sequence[Trial]) -> list[Trial]:
    """The trial of each method that does best in cross-validation."""
    methods = dict.fromkeys(trial.method for trial in trials)
    return [best(trial for trial in trials if trial.method == method) for method in methods]


@dataclass
class Contrast:
    """Trials that differ in one thing, by what each makes of it, and the one to `prefer`."""

    question: str
    options: Mapping[str, Trial]
    prefer: str

    def gains(self, side: str = "errors") -> dict[str, Estimate]:
        """How much better it is than each other option, by that table of theirs; least first."""
        tables = {name: getattr(trial, side) for name, trial in self.options.items()}
        if (ours := tables.pop(self.prefer)) is None:
            return {}
        gains = {name: Estimate.loss(theirs, less=ours) for name, theirs in tables.items()}
        return dict(sorted(gains.items(), key=lambda item: item[1].mean))

    def differences(self) -> Iterator[dict[str, str]]:
        """A row for each other option, with the gains in cross-validation and on the test set."""
        sides = {"CV": self.gains("held_out"), "test": self.gains("test")}
        for name in sides["CV"]:
            gains = {side: each[name] for side, each in sides.items() if each}
            row = {f"{side} gain": f"{gain.brief} ({gain.span})" for side, gain in gains.items()}
            clear = ", ".join(side for side, gain in gains.items() if gain.clear) or "no"
            yield {"preferred": self.prefer, "instead of": name, **row, "beyond noise": clear}

    def __str__(self) -> str:
        ours, methods = self.options[self.prefer], {t.method for t in self.options.values()}
        gaps = [in_words(gain, name) for name, gain in self.gains().items()][:2]
        return (
            f"**{text(self.question)}** We pick “{text(self.prefer)}”"
            + f" for the {text(ours.method_name)} model" * (len(methods) == 1)
            + f". {ours.where.capitalize()} it is {'; and '.join(gaps)}."
        )


def in_words(gain: Estimate, rival: str) -> str:
    """What a paired gain over a rival amounts to.

    >>> in_words(Estimate(-0.5, -1.2, 0.1, "m"), "kNN")
    '0.50 m worse than “kNN” (95% interval -0.10 to 1.20), which could be noise'
    """
    if gain.low == gain.high == 0:
        return f"level with “{text(rival)}”"
    size, way = (gain, "better") if gain.mean >= 0 else (-gain, "worse")
    verdict = "is more than noise" if gain.clear else "could be noise"
    return f"{size.brief} {way} than “{text(rival)}” (95% interval {size.span}), which {verdict}"


def contrasts(trials: Sequence[Trial], chosen: Trial) -> list[Contrast]:
    """The questions that these trials answer: one for each thing that some differ in alone.

    Of several sets that do, the one with the `chosen` trial is taken, or else the first.
    """
    factors = {trial: _factors(trial) for trial in trials if trial.configuration != EVERY_AP}
    found = []
    for name in dict.fromkeys([*_QUESTIONS, *(name for own in factors.values() for name in own)]):
        alike: dict[str, dict[str, Trial]] = {}
        for trial, own in factors.items():
            rest = repr([trial.method, *sorted(item for item in own.items() if item[0] != name)])
            value = trial.params.get(name, "default")
            option = (
                trial.configuration
                if name == "APs"
                else _OPTIONS.get(str(value), f"{name}={value}")
            )
            alike.setdefault(rest, {}).setdefault(option, trial)
        sets = [
            options
            for options in alike.values()
            if len({factors[trial].get(name) for trial in options.values()}) > 1
        ]
        if sets:
            options = max(sets, key=lambda options: chosen in options.values())
            found.append(_contrast(_QUESTIONS.get(name, f"Which {name}?"), options, chosen))
    methods = {trial.method_name: trial for trial in [*leaders(trials), chosen]}
    if len(methods) > 1:
        found.append(_contrast("Which method?", methods, chosen))
    if not found and len(trials) > 1:
        found.append(_contrast("Which model?", {trial.name: trial for trial in trials}, chosen))
    return found


def _factors(trial: Trial) -> dict[str, Any]:
    given = {name: value for name, value in trial.params.items() if name not in trial.tuned}
    aps = given.pop("drop", None), given.pop("select", None)
    return {name: repr(value) for name, value in ({"APs": aps} | given).items()}


def _contrast(question: str, options: dict[str, Trial], chosen: Trial) -> Contrast:
    winner = chosen if chosen in options.values() else best(options.values())
    return Contrast(question, options, next(n for n, trial in options.items() if trial is winner))


def by_place(errors: pd.DataFrame) -> pd.DataFrame:
    """Each true position of a table of errors, by name, with its mean and its `largest` `loss`."""
    table = true_places(errors).assign(loss=metrics.loss(errors)).dropna(subset="loss")
    places = table.groupby(np.array(geometry.place_names(table, table)))
    return places.first().assign(
        loss=places["loss"].mean(), largest=places["loss"].max(), queries=places.size()
    )
