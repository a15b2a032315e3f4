"""Which rows of a long table belong to one scan."""

import numpy as np
import pandas as pd

_PLACE = ("x", "y", "floor", "building", "room", "device", "user", "walk", "visit")
_LONGEST_SCAN = pd.Timedelta(seconds=30)
_LONGEST_PAUSE = pd.Timedelta(seconds=1)  # between readings that are stamped one by one


def number_scans(rows: pd.DataFrame) -> np.ndarray:
    """A scan number for each row, counting from 0 in order of appearance."""
    place = [rows[name] for name in _PLACE if name in rows]
    time = rows.get("time")
    if "scan" in rows:
        scan = _numbered(rows, [rows["scan"], *place])
        if time is None:
            return scan
        # Some loggers start counting anew at each visit to a point.
        spans = time.groupby(scan).max() - time.groupby(scan).min()
        if not (spans > _LONGEST_SCAN).any():
            return scan
        gaps = time.sort_values().groupby(pd.Series(scan)).diff() > _LONGEST_SCAN
        return _numbered(rows, [scan, gaps.groupby(pd.Series(scan)).cumsum().sort_index()])

    if time is not None:
        scan = _numbered(rows, [time, *place])
        if scan.max() + 1 > 0.8 * len(rows):  # nearly every row has a time of its own
            bursts = (time.diff().abs() > _LONGEST_PAUSE).cumsum()
            return _split_at_repeats(rows, _numbered(rows, [bursts, *place]))
        repeats = pd.DataFrame({"scan": scan, "ap": rows["ap"]}).dropna().duplicated()
        # An AP may answer twice; when many do, the clock is too coarse to tell scans apart.
        return _split_at_repeats(rows, scan) if repeats.mean() > 0.2 else scan
    facing = [rows["heading"]] if "heading" in rows else []
    return _split_at_repeats(rows, _numbered(rows, place + facing))


def _numbered(rows: pd.DataFrame, keys: list[pd.Series | np.ndarray]) -> np.ndarray:
    if not keys:
        return np.zeros(len(rows), np.int32)
    return rows.groupby(keys, sort=False, dropna=False).ngroup().to_numpy(np.int32)


def _split_at_repeats(rows: pd.DataFrame, group: np.ndarray) -> np.ndarray:
    """Start a new scan within a group whenever an AP comes up again."""
    open_scans: dict[int, tuple[int, set[int]]] = {}
    scan, started = np.empty(len(rows), np.int32), 0
    for row, (key, ap) in enumerate(zip(group.tolist(), rows["ap"].cat.codes, strict=True)):
        if key not in open_scans or ap in open_scans[key][1]:
            open_scans[key], started = (started, set()), started + 1
        scan[row] = open_scans[key][0]
        if ap >= 0:  # nameless readings may be of different APs
            open_scans[key][1].add(ap)
    return scan
