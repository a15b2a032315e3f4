"""Rankings, paired comparisons and the recommendation."""

from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from rtlslib import metrics
from rtlslib.report.case import Case
from rtlslib.report.trials import Trial
from rtlslib.report.wording import quoted, unit

HEADERS = {
    "mean_error": "mean (m)",
    "median_error": "median (m)",
    "p75_error": "75% (m)",
    "p95_error": "95% (m)",
    "cv_mean_error": "CV mean (m)",
    "cv_sse": "CV SSE",
    "test_sse": "test SSE",
    "floor_hit": "floor",
    "building_hit": "building",
    "room_hit": "room",
    "radius_hit": "within radius",
}
FORMATS = {header: ".1%" for name, header in HEADERS.items() if name.endswith("_hit")}
FORMATS |= {"CV SSE": ",.1f", "test SSE": ",.1f", "k": ".0f"}


@dataclass(frozen=True)
class Difference:
    """One trial's mean loss less another's on the same scans, with a 95% interval."""

    mean: float
    low: float
    high: float
    in_metres: bool

    @classmethod
    def between(
        cls, case: Case, one: Trial, other: Trial, held_out: bool = False, power: int = 1
    ) -> "Difference":
        a, b = (trial.cv_loss(case) if held_out else trial.loss(case) for trial in (one, other))
        groups = case.groups(case.folds.queries if held_out else case.scored)[a.index]
        gap = a.to_numpy() ** power - b.to_numpy() ** power
        return cls(
            float(pd.Series(gap).mean()),
            *metrics.interval(gap, groups),
            unit(case, held_out)[1] == "m",
        )

    @property
    def clear(self) -> bool:
        return self.low > 0 or self.high < 0

    def cell(self, factor: float = 1, digits: int = 2) -> str:
        ends = (self.mean, self.low, self.high)
        mean, low, high = (f"{value * factor:+z,.{digits}f}" for value in ends)
        return f"{mean} ({low} to {high})"

    def in_words(self) -> str:
        """Completes a sentence such as "A is ..."."""
        if self.low == self.high == 0:
            return "no different"
        factor, symbol = (1, "m") if self.in_metres else (100, "percentage points")
        size = f"{abs(self.mean) * factor:.2f} {symbol}"
        low, high = sorted(
            end * (-factor if self.mean < 0 else factor) for end in (self.low, self.high)
        )
        span = f"95% interval {low:z.2f} to {high:z.2f}"
        verdict = "which is more than noise" if self.clear else "which could be noise"
        return f"{size} {'better' if self.mean < 0 else 'worse'} ({span}), {verdict}"


def ranking(case: Case, trials: list[Trial]) -> pd.DataFrame:
    """The trials by their mean loss, best first, each with its interval and its scores."""
    rows = {}
    for trial in trials:
        loss, factor = trial.loss(case), unit(case)[2]
        low, high = metrics.interval(loss * factor, case.groups(case.scored)[loss.index])
        rows[trial.name] = {"mean": loss.mean() * factor, "low": low, "high": high} | trial.row(
            case
        )
    return pd.DataFrame.from_dict(rows, orient="index").sort_values("mean", kind="stable")


def scores_table(case: Case, rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """These columns of results rows, and the hit rates that can be other than 100%."""
    hits = [f"{name}_hit" for name in ("building", "floor", "room") if case.train.varies(name)]
    # Over thousands of scans an SSE is a huge number that says less than the mean does.
    shown = [name for name in columns if case.study.average or "sse" not in name]
    return rows.filter([*shown, *hits]).rename(columns=HEADERS).rename_axis("model")


def ranked_table(case: Case, ranked: pd.DataFrame) -> pd.DataFrame:
    rows = ranked.assign(
        **{"95% interval": [f"{r.low:.2f} to {r.high:.2f}" for r in ranked.itertuples()]}
    )
    held_out = [] if case.queries is None else ["cv_mean_error"]
    if unit(case)[1] != "m":
        return scores_table(case, rows, "k")
    return scores_table(
        case, rows, "k", "mean_error", "95% interval", "median_error", "p95_error", *held_out
    )


def by_configuration(case: Case, trials: list[Trial], method: str) -> list[Trial]:
    """One trial of this method for each configuration: the first of any sweep."""
    first: dict[str, Trial] = {}
    for trial in trials:
        if trial.method == method and (
            method != "knn" or trial.configuration in case.configurations
        ):
            first.setdefault(trial.configuration, trial)
    return list(first.values())


def of_aps_alone(case: Case, trials: list[Trial]) -> list[Trial]:
    """Without the configurations that change the method as well as the APs."""
    return [trial for trial in trials if not case.configurations[trial.configuration].knn]


def leaders(case: Case, trials: list[Trial]) -> list[Trial]:
    """The trial of each method that does best in cross-validation."""
    methods = dict.fromkeys(trial.method for trial in trials)
    return [best_held_out(case, [t for t in trials if t.method == method]) for method in methods]


def best_held_out(case: Case, trials: list[Trial]) -> Trial:
    """Of equally good trials, the one with the fewest settings."""
    return min(
        trials, key=lambda t: (round((t.cv_loss(case) ** case.power).mean(), 9), len(t.params))
    )


def recommend(case: Case, trials: list[Trial]) -> Trial:
    """The best radio map, unless cross-validation clearly favours another trial.

    Test labels take no part. The benefit of the doubt goes to the radio map because the best of
    many kNN settings is partly lucky, and because it copes with another phone.
    """
    best = best_held_out(case, trials)
    if maps := [trial for trial in trials if trial.method == "radiomap"]:
        default = best_held_out(case, maps)
        return best if Difference.between(case, best, default, True, case.power).clear else default
    return best


def pairs(case: Case, trials: list[Trial]) -> pd.DataFrame:
    """Paired differences: all pairs of a few trials, or each of many against the best."""
    best = best_held_out(case, trials)
    many = ((best, trial) for trial in trials if trial is not best)
    sides = {"CV": case.folds.queries} | ({"test": case.queries} if case.queries else {})
    rows = []
    for one, other in combinations(trials[::-1], 2) if len(trials) <= 5 else many:
        row, clear = {"first": one.configuration, "second": other.configuration}, []
        for side, scans in sides.items():
            gap = Difference.between(case, one, other, side == "CV", case.power)
            name, symbol, factor = unit(case, side == "CV")
            if case.power == 2 and gap.in_metres:
                row[f"{side} SSE (m²)"] = gap.cell(len(scans), digits=0)
            else:
                row[f"{side} {name} ({symbol})"] = gap.cell(factor)
            clear += [side] * gap.clear
        rows.append(row | {"beyond noise": ", ".join(clear) or "no"})
    return pd.DataFrame(rows)


def which_aps(case: Case, trials: list[Trial]) -> str:
    """Which of these configurations of one method is best, and how sure that is."""
    best = best_held_out(case, trials)
    if all(trial.loss(case).equals(best.loss(case)) for trial in trials):
        return "every configuration gives the same results."

    def certainty(held_out: bool) -> str:
        names: dict[str, list[str]] = {}
        for trial in trials:
            gap = Difference.between(case, best, trial, held_out, case.power)
            kind = "ahead of" if gap.high < 0 else "behind" if gap.low > 0 else "noise"
            names.setdefault(kind, []).extend([trial.configuration] * (trial is not best))
        unclear = names.pop("noise")
        if not names:
            return "no gap to the others is more than noise"
        clear = " and ".join(f"clearly {kind} {quoted(each)}" for kind, each in names.items())
        rest = f", but the gap to {quoted(unclear)} could be noise" if unclear else ""
        return f"{quoted([best.configuration])} is {clear}{rest}"

    words = f"cross-validation favours {quoted([best.configuration])}; there, {certainty(True)}."
    if case.queries is None:
        return words
    tested = min(
        [best, *trials], key=lambda trial: round((trial.loss(case) ** case.power).mean(), 9)
    )
    agreement = "agrees" if tested is best else f"favours {quoted([tested.configuration])} instead"
    return f"{words} The test set {agreement}; there, {certainty(False)}."
