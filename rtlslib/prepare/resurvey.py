"""Bringing a survey of several visits up to date with the latest of them."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from rtlslib import geometry
from rtlslib.prepare import changes
from rtlslib.signals import above, averaging, refill
from rtlslib.survey import Survey

GONE = "no longer heard"
NEW = "new, and most of its range has not been surveyed since"
CHANGED = "changed, and most of its range has not been surveyed since"

_SAME, _NEAR = 0.75, 2.0  # distances between points, in spacings
_NEIGHBOURS = 6
_MOST = 0.85  # of an AP's range
_DIFFERENT = 4.0  # dB between two visits' means at one point
_FLUKE = 10.0  # dB between two single scans there


class Revisit:
    """The scans of a survey that are `later`, beside the earlier ones from the same ground."""

    def __init__(self, survey: Survey, later: np.ndarray) -> None:
        self.survey, self.later, self.aps = survey, later, pd.Index(survey.aps)
        self._stay = pd.factorize(2 * survey.position_ids + later)[0]  # a position in one visit
        first = np.unique(self._stay, return_index=True)[1]
        self._old, self._new = np.flatnonzero(~later[first]), np.flatnonzero(later[first])
        count = np.asarray(survey.scans.get("count", np.ones(len(survey))), float)
        self._count, mean = np.bincount(self._stay, count), averaging(self._stay, count)
        share = np.nan_to_num(survey.readings.get("share", np.ones(len(survey.readings))), nan=1)
        heard = survey.matrix(values=share)
        self._share = mean @ heard
        total = mean @ (heard * above(survey.matrix(), changes.noise_floor(survey)))
        self._level = total * refill(self._share, 1 / self._share.data)
        self._points = _in_spacings(survey, first, self._old)
        self._gap, self._other = np.empty(len(first)), np.empty(len(first), int)
        for ours, theirs in ((self._old, self._new), (self._new, self._old)):
            self._gap[ours], nearest = KDTree(self._points[theirs]).query(self._points[ours])
            self._other[ours] = theirs[nearest]
        self._compare()

    def _around(self, new: np.ndarray) -> sparse.csr_array:
        """The weights that interpolate the earlier visit at these points of the later one."""
        distance, nearest = KDTree(self._points[self._old]).query(self._points[new], _NEIGHBOURS)
        row = (found := np.nonzero(distance <= _NEAR))[0]
        old = self._old[nearest[found]]
        # One earlier scan at the very spot says less than several from around it.
        weight = 1 / (distance[found] ** 2 + 1 / self._count[old])
        weight /= np.bincount(row, weight)[row]
        return sparse.csr_array((weight, (row, old)), (len(new), len(self._points)))

    def _compare(self) -> None:
        """Sets each AP's `status`, the later device's `offset` in dB, and two shares of the signal.

        `turnover` comes from APs that are not ok, and `replaced` from those that one side lacks.
        """
        new = self._new[self._gap[self._new] <= _NEAR]
        around = self._around(new)
        tables = [around @ self._share, around @ (self._share * self._level)]
        tables += self._share[new], self._level[new]
        row, ap = (tables[0] + tables[2]).nonzero()
        chance, total, share, level = (_entries(table, row, ap) for table in tables)
        expected = total / (chance + 1e-9)
        both = (chance > 0.5) & (share > 0.5)
        self.offset = float(np.median((level - expected)[both])) if both.sum() > 10 else 0.0
        level = np.maximum(level - self.offset, 0)

        # Later points that lean on the same earlier ones share their errors.
        weight = np.minimum(changes.worth(self._count[new]), changes.worth(around @ self._count))
        weight = (weight / np.maximum(around @ around.sum(axis=0), 1))[row]

        def verdicts(*columns: np.ndarray) -> np.ndarray:
            pairs = pd.DataFrame(dict(zip(changes.PAIRS, (ap, weight, *columns), strict=True)))
            return changes.verdicts(pairs, len(self.aps))["status"].to_numpy()

        self.status = verdicts(chance, expected, share, level)
        self.status[verdicts(share, level, chance, expected) == "gone"] = "new"
        signal = chance * expected + share * level
        self.turnover = signal[self.status[ap] != "ok"].sum() / max(signal.sum(), 1)
        absent = (
            np.minimum(*(self._share[rows].sum(axis=0) for rows in (self._old, self._new))) == 0
        )
        self.replaced = signal[(absent & (self.status != "ok"))[ap]].sum() / max(signal.sum(), 1)

    def updated(self) -> tuple[Survey, dict[str, str]]:
        """The survey as if all of it were taken now, and the APs that it lost, with the reason."""
        signal = self._share * self._level.maximum(self._share)
        old, new = signal[self._old], signal[self._new]
        before, after = old.sum(axis=0), new.sum(axis=0)
        repeated, passed = (
            (self._gap[self._old] <= reach) @ old / (before + 1e-9) for reach in (_SAME, _NEAR)
        )
        # An AP that only one visit heard would mark out that visit's points, so a hint is enough.
        hint = np.where(self.status == "gone", repeated > 0.02, (after == 0) & (repeated > 0.1))
        gone = hint | (after == 0) & (passed > 0.5)
        added = before <= 0.02 * after * (self.status == "new")
        changed = (self.status != "ok") & (after > 0) & ~gone & ~added

        # A new AP's range is taken to be like the ranges of the old APs that are heard with it.
        beside = signal[self._other[self._new]]
        cover = beside @ repeated / (beside.sum(axis=1) + 1e-9)
        needed = new @ ~(added | changed) < 0.25 * new.sum(axis=1)  # little else is left there
        cover = np.where(needed | (self._gap[self._new] > _SAME), 1, cover)
        patchy = cover @ new < _MOST * after
        reasons = np.select(
            [gone, added & patchy, changed & patchy & (passed > _MOST)], [GONE, NEW, CHANGED], ""
        )
        dropped = {ap: str(reason) for ap, reason in zip(self.aps, reasons, strict=True) if reason}
        return self._overwritten(added | changed).drop(dropped), dropped

    def _overwritten(self, fresh: np.ndarray) -> Survey:
        """Where both visits stood, earlier scans take over the later readings that disagree."""
        again = self._old[self._gap[self._old] <= _SAME]
        then, now = self._level[again], self._level[self._other[again]]
        change = (now - then - self.offset * then.sign()) * now.sign() * then.sign()
        scans = np.minimum(self._count[again], self._count[self._other[again]])
        differs = abs(change) * (_DIFFERENT**2 + _FLUKE**2 / scans[:, None]) ** -0.5 > 1
        row, ap = (differs + (now + then) * fresh).nonzero()
        outdated = sparse.csr_array((np.ones(len(ap), int), (again[row], ap)), self._level.shape)
        outdated = outdated[self._stay]

        # Each earlier scan has a later one from its point to copy, and these take turns.
        order, sizes = np.argsort(self._stay, kind="stable"), np.bincount(self._stay)
        other = self._other[self._stay]
        donor = order[(np.cumsum(sizes) - sizes)[other] + np.argsort(order) % sizes[other]]

        # Both visits go to one device's level: the later one's, as far as it covers the ground.
        readings = self.survey.readings
        scan, ap = readings["scan"].to_numpy(), self.survey.columns(self.survey.aps)
        shift = self.offset * (len(again) / len(self._old) - self.later[scan])
        readings = readings.assign(dbm=readings["dbm"] + shift)
        once = np.unique(scan.astype(np.int64) * len(self.aps) + ap, return_index=True)[1]
        source = sparse.csr_array((once + 1, (scan[once], ap[once])), outdated.shape)
        copies = (source[donor] * outdated).tocoo()
        copied = readings.iloc[copies.data - 1].assign(scan=copies.row)
        kept = readings[_entries(outdated, scan, ap) == 0]
        return replace(self.survey, readings=pd.concat([kept, copied]))


def _in_spacings(survey: Survey, first: np.ndarray, old: np.ndarray) -> np.ndarray:
    """These scans' points as `geometry.stacked` gives them, in the earlier visit's spacing."""
    scans = survey.scans.iloc[first]
    points = geometry.stacked(scans.assign(x=survey.xy[first, 0], y=survey.xy[first, 1]))
    if survey.has("x", "y"):
        points[:, :2] /= np.fmax(geometry.spacing(points[old]), survey.metre)
    unplaced = np.isnan(points).any(axis=1)  # a room without coordinates is near only itself
    points[unplaced] = -geometry.APART * (1 + survey.position_ids[first[unplaced], None])
    return points


def _entries(table: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return table[rows, columns] if len(rows) else np.zeros(0)
