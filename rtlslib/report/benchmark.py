"""Every method on one survey's test set, with the radio map's ablation and stress tests."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from time import perf_counter
from typing import Any

import numpy as np

from rtlslib import metrics
from rtlslib.errors import InputError
from rtlslib.models import locator
from rtlslib.models.knn import KNNLocator
from rtlslib.models.radiomap import PARTS
from rtlslib.report import experiments
from rtlslib.report.case import Case
from rtlslib.search import METRICS
from rtlslib.survey import Survey

_HINDSIGHT_KS = (1, 3, 5, 7, 9, 11, 13, 17, 21)


def hindsight_knn(train: Survey, test: Survey) -> dict[str, Any]:
    """The best of 216 settings, picked on the test set. A yardstick, never a method to use."""
    errors = {}
    for representation, metric in product(experiments.REPRESENTATIONS, METRICS):
        model = KNNLocator(1, metric, representation).fit(train)
        for weights in ("uniform", "inverse"):
            each_k = model.set_params(weights=weights).predict_each_k(test, _HINDSIGHT_KS)
            for k, estimates in each_k.items():
                error = metrics.errors(estimates, test)["error"].mean()
                errors[k, metric, representation, weights] = error
    best = min(errors, key=errors.__getitem__)
    return dict(zip(("k", "metric", "representation", "weights"), best, strict=True))


def quieter(survey: Survey, decibels: float) -> Survey:
    """As heard by a phone that reads everything lower."""
    return replace(survey, readings=survey.readings.assign(dbm=survey.readings["dbm"] - decibels))


def switched_off(survey: Survey, share: float) -> Survey:
    """Without a random share of the APs."""
    aps = np.random.default_rng(0).permutation(survey.aps)
    return survey.drop(aps[: round(share * len(aps))])


def run(case: Case) -> Iterator[dict[str, Any]]:
    """Rows of results. The `experiment` is "method", "stress" or "without"."""
    train, test = case.train, case.queries
    if test is None:
        raise InputError("a benchmark needs a test set")
    stresses = {"10 dB lower": quieter(test, 10), "a fifth of the APs off": switched_off(test, 0.2)}

    def measure(
        experiment: str, name: str, method: str, tuning: float = 0, **params: Any
    ) -> Iterator[dict[str, Any]]:
        about = {"configuration": case.name, "protocol": "test set", "method": method}
        start = perf_counter()
        model = locator(method, **params).fit(train)
        fitted = perf_counter()
        estimates = model.predict(test)
        yield about | {
            "experiment": experiment,
            "variant": name,
            **{key: value for key, value in params.items() if key != "without"},
            "fit (s)": tuning + fitted - start,
            "query (ms)": 1000 * (perf_counter() - fitted) / len(test),
            "doubtful": (estimates["status"] != "ok").mean(),
            **_scores(estimates, test),
        }
        for stress, scans in stresses.items() if name in ("radio map", "13-NN") else ():
            row = {"experiment": "stress", "variant": f"{name}, {stress}"}
            yield about | row | _scores(model.predict(scans), test)

    yield from measure("method", "radio map", "radiomap")
    yield from measure("method", "1-NN", "knn", k=1, metric="manhattan")
    yield from measure("method", "13-NN", "knn", k=13, metric="sorensen", representation="powed")
    start = perf_counter()
    tuned = experiments.search_knn(case)[1].params
    yield from measure("method", "tuned kNN", "knn", perf_counter() - start, **tuned)
    yield from measure("method", "hindsight kNN", "knn", **hindsight_knn(train, test))
    yield from measure("method", "closest beacon", "beacon")
    yield from measure("method", "trilateration", "trilateration")
    for part in PARTS:
        if part != "heading" or train.has("heading"):
            yield from measure("without", part, "radiomap", without=(part,))


def _scores(estimates: Any, test: Survey) -> dict[str, float]:
    scores = metrics.score(estimates, test)
    return {"test_sse": scores.pop("sse"), **scores}
