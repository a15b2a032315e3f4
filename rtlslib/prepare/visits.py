"""Telling a survey's visits apart, by its times or else by the order of its scans."""

import numpy as np
import pandas as pd

from rtlslib.survey import Survey
lazy from rtlslib.prepare.resurvey import Revisit

_LONG = pd.Timedelta(days=21)  # a pause that ends a visit, whatever the signals say
_TURNOVER = 0.15  # so does a return that finds this share of the signal gone, new or changed
_BREAK = pd.Timedelta(hours=1)  # a pause in which APs may have been moved
_NEARLY_ALL = 0.8
_SHARED = 4  # positions that a return must come back to
_COMMON = 10  # readings that make an AP more than a passer-by
_LATEST = 30  # visits are told apart, which bounds the work; any before them count as one


def up_to_date(survey: Survey) -> tuple[Survey, dict[str, str]]:
    """A labelled survey as of its latest visit, and the APs that it loses, with the reason.

    A survey of one visit comes back as it is. docs/ageing.md gives the rules.
    """
    visit = visits(survey)
    dropped: dict[str, str] = {}
    for number in range(visit.max(), 0, -1)[:_LATEST]:
        survey, lost = _revisit(survey, visit >= number).updated()
        dropped |= lost
    return survey, dropped


def averaged(survey: Survey) -> Survey:
    """One scan for each position, heading and visit."""
    survey = survey.take(survey.position_ids >= 0) if survey.position_ids.max() >= 0 else survey
    visit = visits(survey)
    if not visit.any():
        return survey.average(by_heading=True)
    return survey.assign(visit=visit + 1).average(by_heading=True, within=visit)


def later_visits(train: Survey, test: Survey | None) -> bool:
    """Whether a labelled survey has several visits, or a test set from long after it."""
    ends = [each.scans["time"].max() for each in (train, test) if each and each.has("time")]
    return len(ends) == 2 and ends[1] - ends[0] >= _LONG or bool(visits(train).any())


def visits(survey: Survey) -> np.ndarray:
    """Each labelled scan's visit, from 0 for the earliest. Scans without a time come first."""
    scans = survey.scans
    named = np.zeros(len(survey), int)
    if survey.varies("visit"):
        named = pd.factorize(scans["visit"], sort=scans["visit"].dtype.kind in "iuf")[0]
        if not survey.has("time") or scans["time"].hasnans:
            return np.unique(named, return_inverse=True)[1]
    rank, pause = np.arange(len(survey)), np.zeros(len(survey))
    if survey.has("time"):
        time = scans["time"].sort_values(kind="stable", na_position="first")
        rank[time.index] = rank.copy()
        pause += (time.diff() / _LONG).fillna(0).to_numpy()
        pause[time.isna().sum()] = time.hasnans
    if not (starts := pause >= 1).any():
        marked = np.sort(_spans(named + 1, rank)[0][np.unique(named) + 1])[1:][-_LATEST:]
        for start in dict.fromkeys([*marked, *_returns(survey, rank, pause)]):
            found = _revisit(survey, later := rank >= start)
            # Another floor, or wrong labels, would look like a change in nearly everything.
            paused = pause[start] > _BREAK / _LONG and found.turnover < _NEARLY_ALL
            only_replaced = found.turnover < min(found.replaced + 0.1, _NEARLY_ALL)
            if found.turnover > _TURNOVER and (start in marked or paused or only_replaced):
                return later.astype(int)
    return np.cumsum(starts)[rank]


def _revisit(survey: Survey, later: np.ndarray) -> Revisit:
    return Revisit(survey, later)


def _returns(survey: Survey, rank: np.ndarray, pause: np.ndarray) -> list[int]:
    """The ranks at which a surveyor most likely came back to points that were already done."""
    place = survey.position_ids
    for name in filter(survey.varies, ("device", "user")):  # another phone hears other APs anyway
        taker = pd.factorize(survey.scans[name])[0] + 1
        place = pd.factorize(place * (taker.max() + 1) + taker)[0]
    first, last = _spans(place, rank)
    shared = _overlaps(first, last, len(rank))
    # A path that crosses itself, or a few scans under a wrong label, is no return: most of the
    # scans still to come must be at points where a fair part of the scans came before.
    in_order = place[np.argsort(rank)]
    count = np.bincount(place)
    done = np.argsort(in_order, kind="stable")[np.cumsum(count) - count + (count - 1) // 4]
    repeats = _overlaps(np.minimum(done[place], rank), rank, len(rank))
    likely = (shared >= _SHARED) & (repeats > _NEARLY_ALL * np.arange(len(rank), 0, -1))
    likely[1:] &= np.diff(in_order) != 0
    if not likely.any():
        return []

    # A reading speaks for each start that leaves its AP on one side and its place on both.
    scan, ap = survey.readings["scan"].to_numpy(), survey.readings["ap"].array.codes
    born, died = (ends[ap] for ends in _spans(ap, rank[scan]))
    first, last = first[place[scan]], last[place[scan]]
    common = np.bincount(ap)[ap] >= _COMMON
    came, went = common & (born > first), common & (died < last)
    turnover = _overlaps(np.r_[first[came], died[went]], np.r_[born[came], last[went]], len(rank))
    turnover *= turnover > _TURNOVER / 3 * _overlaps(first, last, len(rank))

    signs = (turnover * likely * survey.has("x"), pause * likely * (pause > _BREAK / _LONG))
    return [int(np.flatnonzero(sign == sign.max())[-1]) for sign in signs if sign.any()]


def _spans(group: np.ndarray, rank: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and last rank in each group."""
    first, last = np.full((2, int(group.max()) + 1), [[rank.max()], [0]])
    np.minimum.at(first, group, rank)
    np.maximum.at(last, group, rank)
    return first, last


def _overlaps(after: np.ndarray, until: np.ndarray, size: int) -> np.ndarray:
    """For each rank, the number of spans that begin before it and reach it."""
    opened, closed = (np.bincount(ends + 1, minlength=size + 1) for ends in (after, until))
    return np.cumsum(opened - closed)[:size]
