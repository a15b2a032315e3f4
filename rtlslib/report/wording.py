"""Settings, units and scores in words."""

from typing import Any

from rtlslib.report.case import Case
from rtlslib.report.show import text

METRIC_NAMES = {
    "euclidean": "Euclidean",
    "manhattan": "Manhattan",
    "cosine": "cosine",
    "sorensen": "Sørensen",
}
_WEIGHT_NAMES = {"uniform": "equal", "inverse": "1/d", "inverse-square": "1/d²"}


def settings_in_words(knn: dict[str, Any]) -> str:
    return (
        f"the {METRIC_NAMES[knn['metric']]} distance, the {knn['representation']} representation "
        f"and {_WEIGHT_NAMES[knn['weights']]} weights"
    )


def outcome(case: Case, row: dict[str, Any]) -> str:
    """A results row as the end of a sentence, such as "a mean error of 2.10 m on the test set"."""
    parts = [
        f"the right {name} {row[f'{name}_hit']:.1%} of the time"
        for name in ("floor", "room")
        if f"{name}_hit" in row and (case.train.varies(name) or row[f"{name}_hit"] < 0.9)
    ]
    if "mean_error" in row:
        sse = f" (SSE {row['test_sse']:,.1f} m²)" if case.study.average and row["test_sse"] else ""
        parts.insert(0, f"a mean error of {row['mean_error']:.2f} m{sse}")
    return f"{' and '.join(parts) or 'no score'} {where_scored(case)}"


def unit(case: Case, held_out: bool = False) -> tuple[str, str, int]:
    """What the loss is called, its unit, and the factor that converts to that unit."""
    if case.train.has("x") and (held_out or case.scored.has("x")):
        return "mean error", "m", 1
    return "share of wrong answers", "%", 100


def where_scored(case: Case) -> str:
    return "in cross-validation" if case.queries is None else "on the test set"


def quoted(names: list[str]) -> str:
    marked = [f"“{text(name)}”" for name in names[:5]] + [f"{len(names) - 5} more"] * (
        len(names) > 5
    )
    return " and ".join(filter(None, [", ".join(marked[:-1]), marked[-1]]))
