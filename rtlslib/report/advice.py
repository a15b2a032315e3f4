"""What to do with the recommended model: which APs to drop, and how to fit it."""

import shlex

import pandas as pd

from rtlslib.prepare.selection import SELECTIONS
from rtlslib.report.case import EVERY_AP, Case
from rtlslib.report.show import count, listing
from rtlslib.report.trials import Trial


def _left_out(case: Case, trial: Trial) -> list[str]:
    trimmed = [] if trial.configuration == EVERY_AP else case.with_every_ap.aps[len(case.aps) :]
    return [*trial.params.get("drop", ()), *trimmed]


def ap_advice(case: Case, trial: Trial, suspects: pd.Series) -> list[str]:
    """Which APs the recommended model does without."""
    select = trial.params.get("select", "mobile" if trial.method == "radiomap" else "none")
    found = suspects[suspects.isin(SELECTIONS[select])]
    groups = {reason: list(each.index) for reason, each in found.groupby(found)}
    groups |= {"another MAC of the same router": list(case.twins)} if select == "routers" else {}
    groups |= {"not in this configuration": _left_out(case, trial)}
    advice = [
        f"Drop {listing(map(case.short.get, aps), most=5)} ({reason})."
        for reason, aps in groups.items()
        if aps
    ]
    if len(suspects) > len(found):
        kept = count(len(suspects) - len(found), "suspect AP")
        advice.append(f"The recommended model keeps {'the other ' * bool(len(found))}{kept}.")
    return advice or ["Keep them all."]


def fit_command(case: Case, trial: Trial) -> str:
    """The command line that fits this trial's model."""
    params = trial.params | {"drop": [case.short[ap] for ap in _left_out(case, trial)]}
    words = ["rtls", "fit", "SURVEY", "-o", "MODEL", "--method", trial.method]
    if trial.method in ("beacon", "trilateration") and case.study.access_points:
        words += ["--access-points", case.study.access_points.name]
    for name, role in case.study.columns.items():
        words += ["--column", f"{name}={role}"]
    if case.study.unheard is not None:
        words.append(f"--unheard={case.study.unheard:g}")
    for name, value in params.items():
        if value:
            words += ["--set", f"{name}={','.join(value) if isinstance(value, list) else value}"]
    return " ".join(shlex.join(words).split())
