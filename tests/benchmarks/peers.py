"""The same work done by us and by the fastest peers, in one run."""

import io
import sys
import zipfile

import faiss
import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor, NearestNeighbors
from timing import RTLS, command_seconds, faster, seconds

from rtlslib import KNNLocator, read_survey, signals, validation
from rtlslib.io import datasets

METRICS = {  # faiss's name, scikit-learn's, and the target
    "sorensen": (faiss.METRIC_BrayCurtis, "braycurtis", 10),
    "manhattan": (faiss.METRIC_L1, "manhattan", 2),
    "euclidean": (faiss.METRIC_L2, "euclidean", 2),
}


def dense(survey, model):
    return signals.above(survey.matrix(model.aps_), model.weakest_).toarray().astype("float32")


def search():
    """Exact 13-NN on UJIIndoorLoc. We go from scans to positions; the peers only find rows."""
    train, test = datasets.load("ujiindoorloc")
    for metric in METRICS:
        _search(train, test, metric)


def _search(train, test, metric):
    theirs, sklearn_name, target = METRICS[metric]
    model = KNNLocator(13, metric).fit(train)
    known, queries = dense(train, model), dense(test, model)
    index = faiss.IndexFlat(known.shape[1], theirs)
    index.add(known)
    brute = NearestNeighbors(n_neighbors=13, metric=sklearn_name, algorithm="brute", n_jobs=-1).fit(
        known
    )
    ours = seconds(lambda: model.predict(test), 10)
    repeats = 10 if metric == "euclidean" else 2
    peers = {
        "faiss": seconds(lambda: index.search(queries, 13), repeats),
        "scikit-learn": seconds(lambda: brute.kneighbors(queries), repeats // 2),
    }
    faster(f"1,111 scans, {metric}", ours, peers, target)
    if metric == "sorensen":
        scans = [test.take([row]) for row in range(0, len(test), 20)]
        ours = seconds(lambda: [model.predict(scan) for scan in scans]) / len(scans)
        peer = seconds(lambda: [index.search(row[None], 13) for row in queries[::20]]) / len(scans)
        faster("one scan, sorensen", ours, {"faiss": peer}, 2)


def tuning():
    """Choosing k from 1 to 20 on UJIIndoorLoc, in five folds grouped by position."""
    train, _ = datasets.load("ujiindoorloc")
    known = dense(train, KNNLocator().fit(train))

    def ours():
        folds = validation.Folds.draw(train)
        return validation.k_curve(validation.cross_validate_k(KNNLocator(), folds), folds.queries)

    grid = GridSearchCV(
        KNeighborsRegressor(algorithm="brute"),
        {"n_neighbors": np.arange(1, 21)},
        scoring="neg_mean_squared_error",
        cv=list(validation.splits(train)),
        refit=False,
    )
    peer = seconds(lambda: grid.fit(known, train.xy), 1)
    faster("k = 1..20, euclidean", seconds(ours, 3), {"GridSearchCV": peer}, 20)


def line_loop(path):
    rows = []
    with zipfile.ZipFile(path) as archive:
        for line in io.TextIOWrapper(archive.open(archive.namelist()[0])):
            if not line.startswith("#"):
                time, device, position, heading, *readings = line.rstrip().split(";")
                x, y, _ = map(float, position[4:].split(","))
                scan = (int(time[2:]), device[3:], x, y, float(heading[7:]))
                for reading in readings:
                    mac, values = reading.split("=")
                    dbm, frequency, mode = values.split(",")
                    rows.append((*scan, mac, int(dbm), int(frequency), int(mode)))
    return rows


def reading(folder):
    """Reading files, and starting up."""
    trace = datasets.fetch(datasets.DATASETS["mannheim"].train)
    peer = seconds(lambda: line_loop(trace), 3)
    faster("the zipped Mannheim trace", seconds(lambda: read_survey(trace)), {"line loop": peer}, 3)

    with zipfile.ZipFile(datasets.fetch(datasets.DATASETS["ujiindoorloc"].train)) as archive:
        table = archive.extract("UJIndoorLoc/trainingData.csv", folder)
    peer = seconds(lambda: pd.read_csv(table))
    faster(
        "UJIIndoorLoc's training CSV", seconds(lambda: read_survey(table)), {"read_csv": peer}, 1
    )

    peer = command_seconds(sys.executable, "-c", "import pandas")
    faster("rtls --help", command_seconds(*RTLS, "--help"), {"import pandas": peer}, 1)
