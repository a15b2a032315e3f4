"""Exact kNN beside faiss and scikit-learn. We go from scans to positions; they only find rows."""

from functools import partial
from statistics import geometric_mean

import faiss
import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor, NearestNeighbors
from timing import faster, in_turns, line, seconds

from rtlslib import KNNLocator, Survey, signals, splits, validation
from rtlslib.io import datasets

DENSE = ("flat", "tetam", "cetc331", "ujib1", "mannheim")
METRICS = {  # faiss's name and scikit-learn's
    "euclidean": (faiss.METRIC_L2, "euclidean"),
    "manhattan": (faiss.METRIC_L1, "manhattan"),
    "sorensen": (faiss.METRIC_BrayCurtis, "braycurtis"),
}


def levels(survey, model):
    return signals.above(survey.matrix(model.aps_), model.weakest_).toarray().astype("float32")


def race(name, train, test, metric, k=5, target=None):
    """Our time against the best of each peer's ways, with one core or all."""
    model = KNNLocator(k, metric).fit(train)
    known, queries = levels(train, model), levels(test, model)
    index = faiss.IndexFlat(known.shape[1], METRICS[metric][0])
    index.add(known)
    calls = {"ours": partial(model.predict, test), "faiss": partial(index.search, queries, k)}
    ways = [("brute", -1)]
    if known.shape[1] <= 15:  # where scikit-learn itself picks a tree
        ways += [("kd_tree", 1), ("kd_tree", -1)]
    for algorithm, jobs in ways:
        options = {"metric": METRICS[metric][1], "algorithm": algorithm, "n_jobs": jobs}
        peer = NearestNeighbors(n_neighbors=k, **options).fit(known)
        calls[f"scikit-learn {algorithm}, {jobs}"] = partial(peer.kneighbors, queries)
    peers = in_turns(calls)
    work = f"{name} {len(known):,} x {known.shape[1]}, {metric}"
    return faster(work, peers.pop("ours"), peers, target)


def dense():
    """5-NN on real surveys where a scan hears most APs."""
    ratios = {"euclidean": [], "manhattan": []}
    for name in DENSE:
        surveys = datasets.load(name)
        for metric, found in ratios.items():
            found.append(race(name, *surveys, metric, target=0.9))
    for metric, found in ratios.items():
        mean = geometric_mean(found)
        line(f"geometric mean, {metric}", f"{mean:.1f}x", mean >= 1.5, "1.5x")


def sparse():
    """13-NN on UJIIndoorLoc, where a scan hears 4% of the APs."""
    train, test = datasets.load("ujiindoorloc")
    for metric in METRICS:
        race("ujiindoorloc", train, test, metric, k=13, target=2)
    model = KNNLocator(13, "sorensen").fit(train)
    index = faiss.IndexFlat(len(model.aps_), faiss.METRIC_BrayCurtis)
    index.add(levels(train, model))
    scans, rows = [test.take([n]) for n in range(0, len(test), 20)], levels(test, model)[::20]
    ours = seconds(lambda: [model.predict(scan) for scan in scans]) / len(scans)
    peer = seconds(lambda: [index.search(row[None], 13) for row in rows]) / len(scans)
    faster("one scan, sorensen", ours, {"faiss": peer}, 2)


def simulated(scans, aps, heard, seed):
    """Log-distance signals on a square floor, of which the strongest share is heard."""
    generator = np.random.default_rng(seed)
    sites = np.random.default_rng(0).uniform(0, 100, (aps, 2)) @ [1, 1j]
    xy = generator.uniform(0, 100, (scans, 2))
    metres = np.abs((xy @ [1, 1j])[:, None] - sites) + 1
    dbm = generator.normal(-35 - 25 * np.log10(metres), 4).round()
    dbm[dbm < np.quantile(dbm[:1000], 1 - heard)] = np.nan
    return Survey.from_fingerprints(dbm, xy)


def extremes():
    """5-NN for 1,000 scans in simulated surveys, from tiny to huge."""
    sizes = [(50, 4, 1), (200_000, 4, 1), (200_000, 50, 1), (50, 1000, 1), (20_000, 1000, 1)]
    for scans, aps, heard in [*sizes, (200_000, 1000, 0.02)]:
        surveys = simulated(scans, aps, heard, 1), simulated(1000, aps, heard, 2)
        for metric in ("euclidean", "manhattan"):
            race(f"{heard:.0%} of", *surveys, metric)


def tuning():
    """Choosing k from 1 to 20 on UJIIndoorLoc, in five folds grouped by position."""
    train, _ = datasets.load("ujiindoorloc")
    known = levels(train, KNNLocator().fit(train))
    grid = GridSearchCV(
        KNeighborsRegressor(algorithm="brute"),
        {"n_neighbors": np.arange(1, 21)},
        scoring="neg_mean_squared_error",
        cv=list(splits(train)),
        refit=False,
    )
    peer = seconds(lambda: grid.fit(known, train.xy), 1)
    ours = seconds(lambda: validation.k_curve(validation.evaluate_k(KNNLocator(), train)), 3)
    faster("k = 1..20, euclidean", ours, {"GridSearchCV": peer}, 20)
