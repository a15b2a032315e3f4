"""Series of trials that a notebook reports as one table."""

from time import perf_counter
from typing import Any

import pandas as pd

from rtlslib import metrics, validation
from rtlslib.models.knn import KNNLocator
from rtlslib.models.radiomap import RadioMapLocator
from rtlslib.models.voting import WEIGHTS
from rtlslib.report import wording
from rtlslib.report.case import Case
from rtlslib.report.trials import Trial, run_trial, tune_knn
from rtlslib.search import METRICS

# "normalized" only rescales "positive", so it finds the same neighbours.
REPRESENTATIONS = ("positive", "exponential", "powed")
KS = (1, 2, 3, 5, 7, 9, 13, 17, 20)


def main_trials(case: Case) -> list[Trial]:
    """kNN for each configuration, and the radio map."""
    models = {
        name: KNNLocator(**case.ap_choice(name), **case.knn_settings(name))
        for name in case.configurations
    }
    settings = RadioMapLocator().fit(case.folds.survey).settings_
    radio_map = run_trial(case, case.everything, RadioMapLocator(settings=settings))
    return [*(tune_knn(case, name, model)[0] for name, model in models.items()), radio_map]


def search_knn(case: Case) -> tuple[pd.DataFrame, Trial]:
    """The cross-validated loss of each distance and representation, and the best kNN of all."""
    usual = KNNLocator(**case.knn_settings(weights="uniform"))

    def loss(**settings: Any) -> float:
        held_out = validation.cross_validate_k(usual.clone(**settings), case.folds, KS)
        tables = (metrics.errors(each, case.folds.queries) for each in held_out.values())
        return min(round(metrics.loss(table).mean(), 9) for table in tables)

    grid = pd.DataFrame(
        {
            way: {metric: loss(metric=metric, representation=way) for metric in METRICS}
            for way in REPRESENTATIONS
        }
    ).rename_axis("distance")
    metric, way = grid.stack().idxmin()
    weights = min(WEIGHTS, key=lambda name: loss(metric=metric, representation=way, weights=name))
    model = usual.clone(metric=metric, representation=way, weights=weights)
    best = tune_knn(case, case.everything, model)[0]
    best.variant = "tuned"
    return grid.rename(wording.METRIC_NAMES) * wording.unit(case, held_out=True)[2], best


def shortcuts(case: Case, best: Trial) -> pd.DataFrame:
    """The cross-validated loss, stored fingerprints and search time of each shortcut."""
    survey = case.folds.survey
    options: dict[str, dict[str, Any]] = {"none": {}}
    if not case.study.average:
        options["means per point"] = {"condense": "means"}
        options["no repeats"] = {"condense": "repeats"}
        options["no misfits"] = {"condense": "misfits"}
    options |= {
        "nearest cluster": {"clusters": max(2, round(survey.counts["positions"] ** 0.5 / 2))},
        "same strongest AP": {"strongest": True},
        "three APs in common": {"common": 3},
    }
    measure, symbol, factor = wording.unit(case, held_out=True)
    rows = {}
    for name, option in options.items():
        # Headings are a filter too, and one filter excludes another.
        model = KNNLocator(**best.params).clone(headings=None, k=1, **option)
        parts, sizes, seconds = [], [], 0.0
        for train, held, asked in case.folds:
            sizes.append(model.fit(train).size)
            k = min(best.params["k"], model.size)
            model.predict(held)  # builds the indexes, which a model in use already has
            start = perf_counter()
            parts.append((model.predict_each_k(held, [k])[k], asked))
            seconds += perf_counter() - start
        estimates = case.folds.gather(parts)
        rows[name] = {
            f"{measure} ({symbol})": metrics.loss(
                metrics.errors(estimates, case.folds.queries)
            ).mean()
            * factor,
            "fingerprints": sum(sizes) / len(sizes),
            "search (µs a scan)": 1e6 * seconds / len(estimates),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("shortcut")
