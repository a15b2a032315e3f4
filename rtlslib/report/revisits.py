"""A study's visits, laid out for the notebook on ageing."""

from typing import NamedTuple, cast

import numpy as np

from rtlslib.io import datasets
from rtlslib.prepare.splitting import groups
from rtlslib.prepare.visits import visits
from rtlslib.report.case import Case
from rtlslib.survey import Survey

_MOST_SCANS = 1000


class Visit(NamedTuple):
    """Scans from one later visit. No scan is in both sets."""

    survey: Survey  # to add to the first survey
    scans: Survey  # to score on


def first_and_later(case: Case) -> tuple[Survey, dict[str, Visit]]:
    """The first visit of the training set, and by name each later one, the test set included."""
    first, *later = _apart(case.train)
    if case.study.dataset == "library-months":
        pairs = [_library(month) for month in datasets.LIBRARY_MONTHS[1:]]
    else:
        later += _apart(case.test) if case.test else []
        pairs = [(part, rest) for part, rest in map(_halves, later) if len(part) and len(rest)]
    found = {}
    for number, (survey, scans) in enumerate(pairs, 2):
        name = f"{scans.scans['time'].min():%Y-%m-%d}" if scans.has("time") else ""
        some = np.sort(np.random.default_rng(0).permutation(len(scans))[:_MOST_SCANS])
        name = name if name and name not in found else f"visit {number}"
        found[name] = Visit(survey, scans.take(some))
    return first, found


def some_points(survey: Survey, count: int, seed: int = 0) -> np.ndarray:
    """Which scans come from this many positions, drawn at random."""
    drawn = np.random.default_rng(seed).permutation(survey.counts["positions"])[:count]
    return np.isin(survey.position_ids, drawn)


def _apart(survey: Survey) -> list[Survey]:
    survey = survey.take(survey.position_ids >= 0)
    visit = visits(survey)
    return [survey.take(visit == number) for number in np.unique(visit)]


def _halves(survey: Survey) -> tuple[Survey, Survey]:
    group = groups(survey)
    half = np.random.default_rng(0).permutation(group.max() + 1)[group] % 2 == 0
    return survey.take(half), survey.take(~half)


def _library(month: int) -> tuple[Survey, Survey]:
    survey, scans = datasets.load(f"library-{month:02}")
    return survey, cast(Survey, scans)
