"""The figures of docs/ageing.md."""

from dataclasses import replace

import numpy as np
import pandas as pd
from timing import RTLS, at_most, command_seconds, line, seconds

from rtlslib import KNNLocator, RadioMapLocator, check, evaluate, save_model, score
from rtlslib.ageing.calibration import factor
from rtlslib.io import datasets
from rtlslib.metrics import errors
from rtlslib.report.revisits import some_points

DEVELOPMENT = [
    "dsi1",
    "library-01",
    "tut1",
    "tut3",
    "tut5",
    "cetc331",
    "ipin2016",
    "ujib1",
    "tetam",
]
RESERVED = ["mannheim", "ujiindoorloc", "tut2", "tut6", "ujib2", "flat"]


def checking(folder):
    """Seconds to check a test set: in the library, beside locating it, then as a command."""
    for name in ("tetam", "dsi1", "tut3", "ujiindoorloc"):
        _time_check(name, folder / "model.rtls")


def _time_check(name, path):
    train, test = datasets.load(name)
    save_model(model := RadioMapLocator().fit(train), path)
    library, locate = (
        seconds(lambda: check(model, test), 2),
        seconds(lambda: model.predict(test), 2),
    )
    file = datasets.fetch(datasets.DATASETS[name].test)
    command = command_seconds(*RTLS, "check", path, file, repeats=1)
    line(f"{name}: {len(test):,} scans", f"{library:.2f} / {command:.2f} s; locate {locate:.2f} s")


def faults():
    """Flags on an untouched test set, faults that are named, and the calibrated radius."""
    for name in DEVELOPMENT + RESERVED:
        train, test = datasets.load(name)
        model = RadioMapLocator().fit(train)
        scans = test.take(np.random.default_rng(0).permutation(len(test))[:500])
        flags = (_status(model, scans) != "ok").sum()
        silenced = swapped = 0
        for one, other in _distant_pairs(train, scans, model.aps_):
            silenced += _status(model, scans.drop([one]))[one] == "gone"
            names = scans.readings["ap"].astype("str").replace({one: other, other: one})
            status = _status(model, replace(scans, readings=scans.readings.assign(ap=names)))
            swapped += (status[[one, other]] == "changed").all()
        found = f"{flags} of {len(model.aps_)} flagged, {silenced}/3 silenced, {swapped}/3 swaps"
        line(name, found, flags <= len(model.aps_) / 10, "a tenth flagged")
        if test.counts["positions"] > 20:
            before, after = _coverage(model, test)
            line("  in the radius", f"{before:.0%} to {after:.0%}", 0.85 <= after <= 0.95, "85-95%")


def _status(model, scans):
    return check(model, scans).access_points["status"]


def _distant_pairs(train, scans, aps):
    """Three of the twenty APs that are most often loud, each with the farthest of the others."""
    dbm, loud = train.fingerprints(aps), train.readings["dbm"].quantile(0.7)
    often = np.minimum((dbm > loud).mean(), (scans.fingerprints(aps) > loud).mean()).nlargest(20)
    peaks = {ap: dbm[ap].nlargest(10).index for ap in often.index[often > 0.01]}
    sites = pd.Series({ap: train.xy[rows].mean(axis=0) @ [1, 1j] for ap, rows in peaks.items()})
    return [
        (ap, (sites - sites[ap]).abs().idxmax()) for ap in sites.index[[0, len(sites) // 2, -1]]
    ]


def _coverage(model, test):
    table = errors(model.predict(test), test).dropna(subset="radius")
    ratio, point = (table["error"] / table["radius"]).to_numpy(), test.position_ids[table.index]
    draws = [some_points(test, 20, seed)[table.index] for seed in range(200)]
    held = [np.mean(ratio[~drawn] <= factor(ratio[drawn], point[drawn])) for drawn in draws]
    return np.mean(ratio <= 1), np.mean(held)


def resurveying():
    """The library's error over that of month 1's map, with later points appended."""
    old = datasets.load("library-01")[0]
    later = [datasets.load(f"library-{month:02}") for month in datasets.LIBRARY_MONTHS[1:]]
    for model in (RadioMapLocator(), KNNLocator()):
        rows = []
        for month, (new, scans) in enumerate(later):
            parts = [new.take(some_points(new, 12, 3 * month + draw)) for draw in range(3)]
            surveys = [old, *(old.append(part) for part in [*parts, new])]
            rows.append([score(evaluate(model, each, scans))["mean_error"] for each in surveys])
        name, error = type(model).__name__, np.array(rows)
        ratio = error / error[:, :1]
        line(f"{name}: the old map", f"{error[:, 0].min():.2f} to {error[:, 0].max():.2f} m")
        for way, part in {"a quarter": ratio[:, 1:4], "every point": ratio[:, 4]}.items():
            line(f"  {way}", f"mean {part.mean():.3f}, {part.min():.3f} to {part.max():.3f}")
        at_most("  the worst quarter", ratio[:, 1:4].max(), 1.01, "of the old map")
