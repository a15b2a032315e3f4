"""Trials side by side: their scores, their paired differences, and what those answer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from rtlslib import geometry, metrics
from rtlslib.plots.maps import true_places
from rtlslib.report.show import text
from rtlslib.report.trials import Trial, best

EVERY_AP = "every AP heard"  # the configuration that ignores a study's `most_heard`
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
    def loss(cls, table: pd.DataFrame, less: pd.DataFrame | None = None, power: int = 1) -> Self:
        """The mean error of a table of errors, or else its percentage of wrong answers.

        With `less`, it is the paired difference from that table. With a `power` of 2, it is the sum
        of squared errors.
        """
        loss = metrics.loss(table) ** power
        if less is not None:
            loss -= metrics.loss(less).to_numpy() ** power
        unit, factor = (table.attrs["unit"], 1) if "error" in table else ("% wrong", 100)
        if power == 2:
            unit, factor = f"{unit}²", loss.dropna().index.nunique()
        ends = metrics.interval(factor * loss, table["group"])
        return cls(factor * loss.mean(), ends[0], ends[1], unit)

    @classmethod
    def within(cls, table: pd.DataFrame, target: float) -> Self:
        """The percentage of a table of errors that is within `target`, on the right floor."""
        hits = 100 * metrics.within(table, target)
        return cls(hits.mean(), *metrics.interval(hits, table["group"]), "%")

    @property
    def name(self) -> str:
        """What a loss is called on an axis."""
        return "Wrong answers (%)" if "%" in self.unit else f"Mean error ({self.unit})"

    @property
    def in_words(self) -> str:
        """A loss in a sentence."""
        return str(self) if "%" in self.unit else f"a mean error of {self}"

    @property
    def clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.low > 0 or self.high < 0

    @property
    def brief(self) -> str:
        """The mean alone."""
        return (
            f"{self.mean:,.2f} {self.unit}"
            if "%" not in self.unit
            else f"{self.mean:.1f}{self.unit}"
        )

    def __str__(self) -> str:
        digits = 1 if "%" in self.unit else 2
        return f"{self.brief} (95% interval {self.low:z,.{digits}f} to {self.high:z,.{digits}f})"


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


def ranking(trials: Sequence[Trial]) -> pd.DataFrame:
    """The `Estimate` of each trial's loss, and its method, best first."""
    rows = {t.name: vars(Estimate.loss(t.errors)) | {"method": t.method} for t in trials}
    return pd.DataFrame.from_dict(rows, orient="index").sort_values("mean", kind="stable")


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

    def differences(self) -> Iterator[dict[str, str]]:
        """For each other option, how much worse it is than the preferred one, by the criterion."""
        ours = self.options[self.prefer]
        for name, other in self.options.items():
            row, clear = {"preferred": self.prefer, "instead of": name}, []
            sides = {"CV": (other.held_out, ours.held_out), "test": (other.test, ours.test)}
            for side, (theirs, own) in sides.items():
                if theirs is not None and other is not ours:
                    gap = Estimate.loss(
                        theirs, own, ours.survey["power"] if "error" in theirs else 1
                    )
                    form = "+z,.0f" if "²" in gap.unit else "+z,.2f"
                    span = f"{gap.mean:{form}} ({gap.low:{form}} to {gap.high:{form}})"
                    row[f"{side} gain ({gap.unit})"] = span
                    clear += [side] * gap.clear
            if other is not ours:
                yield row | {"beyond noise": ", ".join(clear) or "no"}

    @property
    def rivals(self) -> dict[str, Estimate]:
        """The loss of each other option, best first."""
        losses = {n: Estimate.loss(t.errors) for n, t in self.options.items() if n != self.prefer}
        return dict(sorted(losses.items(), key=lambda item: item[1].mean))

    @property
    def gain(self) -> Estimate:
        """How much better the preferred option scores than its closest rival."""
        rival = self.options[next(iter(self.rivals))]
        return Estimate.loss(rival.errors, self.options[self.prefer].errors)

    def __str__(self) -> str:
        ours, gain = self.options[self.prefer], self.gain
        others = [f"{loss.brief} for “{text(name)}”" for name, loss in self.rivals.items()][:2]
        unit = gain.unit.replace("% wrong", "points")
        if gain.mean < 0:
            gain = Estimate(-gain.mean, -gain.high, -gain.low, unit)
            verdict = f"There it trails by {gain}"
        else:
            verdict = f"It leads by {Estimate(gain.mean, gain.low, gain.high, unit)}"
        verdict += ", which is more than noise." if gain.clear else ", which could be noise."
        return (
            f"**{text(self.question)}** We choose “{text(self.prefer)}”: "
            f"{Estimate.loss(ours.errors).brief} {ours.where}, against {' and '.join(others)}. "
            + ("The first two are level." if gain.low == gain.high == 0 else verdict)
        )


def contrasts(trials: Sequence[Trial], chosen: Trial) -> list[Contrast]:
    """The questions that these trials answer: one for each thing that some differ in alone.

    Of several sets that do, the one with the `chosen` trial is taken, or else the first.
    """
    factors = {trial: _factors(trial) for trial in trials if trial.configuration != EVERY_AP}
    found = []
    for name in dict.fromkeys(["APs", *(name for own in factors.values() for name in own)]):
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


def sse_name(errors: pd.DataFrame) -> str:
    """What a sum of squared losses over this table is called on an axis."""
    return f"SSE ({errors.attrs['unit']}²)" if "error" in errors else "Wrong answers"
