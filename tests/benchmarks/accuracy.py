"""The radio map on the public surveys: the figures of docs/accuracy.md.

Design on `development` and `parts`. Run `reserved` once a design is frozen, and change nothing in
answer to it.
"""

from dataclasses import replace
from functools import cache

import pandas as pd
from scipy.stats import gmean
from timing import line

from rtlslib import RadioMapLocator, score
from rtlslib.files import DATA
from rtlslib.io import datasets
from rtlslib.models.radiomap import PARTS
from rtlslib.validation import Folds, evaluate

# The mean error of the best of 216 kNN settings, picked on each test set.
DEVELOPMENT = {"ipin2016": 2.46, "dsi1": 3.67, "lib1": 2.42, "tut1": 5.90, "tut3": 7.90}
DEVELOPMENT |= {"cetc331": 2.38, "tut5": 5.51, "ujib1": 1.51, "tetam": 2.49}
RESERVED = {"ujiindoorloc": 6.44, "tut6": 1.93, "tut2": 7.62, "ujib2": 2.64, "flat": 1.24}
MANNHEIM_KNN = 1068  # the lowest cross-validated SSE of any kNN, on the published folds
load = cache(datasets.load)


def surveys(hindsight):
    ratios = []
    for name, baseline in hindsight.items():
        train, test = load(name)
        model = RadioMapLocator().fit(train)
        scores = score(found := model.predict(test), test)
        low = replace(test, readings=test.readings.assign(dbm=test.readings["dbm"] - 10))
        extra = score(model.predict(low), test)["mean_error"] / scores["mean_error"] - 1
        ratios.append(scores["mean_error"] / baseline)
        line(
            f"{name}: {scores['mean_error']:.2f} m, {ratios[-1]:.3f} of hindsight",
            f"floor {scores.get('floor_hit', 1):.1%}, inside {scores['radius_hit']:.1%}, "
            f"not ok {(found['status'] != 'ok').mean():.1%}, 10 dB lower {extra:+.1%}",
        )
    line("geometric mean", f"{gmean(ratios):.3f} of hindsight")


def development():
    """Error, radius and status on the surveys that the design was chosen on."""
    surveys(DEVELOPMENT)
    folds = pd.read_csv(DATA / "mannheim/study_folds.csv")
    sse = score(evaluate(RadioMapLocator(), Folds.from_table(load("mannheim")[0], folds)))["sse"]
    ratio = sse / MANNHEIM_KNN
    line("Mannheim, cross-validated", f"SSE {sse:.0f}, {ratio:.3f} of kNN", ratio <= 0.94, "0.94")
    model = RadioMapLocator().fit(load("library-01")[0])
    visits = (load(f"library-{month:02}")[1] for month in datasets.LIBRARY_MONTHS)
    most = max((model.predict(visit)["status"] != "ok").mean() for visit in visits)
    line("library, the worst month", f"{most:.1%} not ok", most <= 0.15, "15%")


def reserved():
    """The same on the test sets that took no part in the design."""
    surveys(RESERVED)
    train, test = load("mannheim")
    scores = score(evaluate(RadioMapLocator(), train.average(by_heading=True), test.average()))
    line("Mannheim", f"{scores['mean_error']:.2f} m, SSE {scores['sse']:.0f}")
    train, test = load("ujiindoorloc")
    for building in train.scans["building"].unique():
        inside = [each.scans["building"].eq(building).to_numpy(bool) for each in (train, test)]
        found = RadioMapLocator().fit(train.take(~inside[0])).predict(test.take(inside[1]))
        share = (found["status"] != "ok").mean()
        line(
            f"UJIIndoorLoc without building {building}", f"{share:.1%} not ok", share >= 0.9, "90%"
        )


def parts():
    """The extra mean error without each part, on the development surveys."""

    def errors(*without):
        model = RadioMapLocator(without=without)
        return pd.Series([score(evaluate(model, *load(n)))["mean_error"] for n in DEVELOPMENT])

    whole = errors()
    for part in PARTS:
        ratio = errors(part) / whole
        line(
            part, f"{gmean(ratio) - 1:+.1%}, from {ratio.min() - 1:+.1%} to {ratio.max() - 1:+.1%}"
        )
