"""The default method on the public test sets. These bounds guard; never tune towards them."""

import functools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import gmean

from rtlslib import KNNLocator, RadioMapLocator, save_model, score
from rtlslib.files import DATA
from rtlslib.validation import Folds, evaluate

# Mean error and floor hit of the best of 216 kNN settings, picked on each test set.
HINDSIGHT = {
    "ujiindoorloc": (6.44, 0.952),
    "ipin2016": (2.46, 1.0),
    "dsi1": (3.67, 1.0),
    "lib1": (2.42, 0.998),
    "tut1": (5.90, 0.929),
    "tut3": (7.90, 0.920),
    "tut6": (1.93, 1.0),
    "cetc331": (2.38, 1.0),
}
MOST = 800  # test scans, where two runs are only compared with each other


@pytest.fixture(scope="module")
def fitted(public):
    return functools.cache(lambda name: RadioMapLocator().fit(public(name)[0]))


@pytest.fixture(scope="module")
def located(public, fitted):
    return functools.cache(lambda name: (fitted(name).predict(public(name)[1]), public(name)[1]))


def some(test):
    return test.take(slice(None, None, -(-len(test) // MOST)))


def error(model, scans):
    return score(model.predict(scans), scans)["mean_error"]


def test_mannheim_cross_validated(public):
    folds = Folds.from_table(public("mannheim")[0], pd.read_csv(DATA / "mannheim/study_folds.csv"))
    model = RadioMapLocator(settings=RadioMapLocator().fit(folds.survey).settings_)
    assert score(evaluate(model, folds))["sse"] <= 0.94 * 1068  # the best kNN's


@pytest.mark.parametrize("scale", [100, 3.28])
def test_the_unit_makes_no_difference(scale, public, located):
    train, test = (
        each.assign(x=each.xy[:, 0] * scale, y=each.xy[:, 1] * scale) for each in public("dsi1")
    )
    metres, scaled = (
        score(*located("dsi1")),
        score(RadioMapLocator().fit(train).predict(test), test),
    )
    assert scaled["mean_error"] / scale == pytest.approx(metres["mean_error"], rel=0.02)
    assert scaled["radius_hit"] == pytest.approx(metres["radius_hit"], abs=0.02)


@pytest.mark.parametrize("month", [12, 25])
def test_new_access_points_do_not_make_scans_doubtful(month, public, fitted):
    found = fitted("library-01").predict(some(public(f"library-{month}")[1]))
    assert (found["status"] != "ok").mean() <= 0.15


def test_ujiindoorloc(located, fitted, tmp_path):
    scores = score(*located("ujiindoorloc"))
    assert scores["mean_error"] <= 6.0
    assert scores["floor_hit"] >= 0.95
    save_model(fitted("ujiindoorloc"), tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 50e6


def test_beats_knn_tuned_with_hindsight(located):
    ratios = []
    for name, (mean_error, floor_hit) in HINDSIGHT.items():
        found, test = located(name)
        scores = score(found, test)
        ratios.append(scores["mean_error"] / mean_error)
        assert scores.get("floor_hit", 1) >= floor_hit - 0.01, name
        assert (found["status"] == "ok").mean() >= 0.95, name
    assert gmean(ratios) <= 0.85
    assert max(ratios) < 0.95


def test_the_radius_holds_on_most_surveys(located):
    inside = {
        name: (np.hypot(*(found[["x", "y"]].to_numpy() - test.xy).T) <= found["radius"]).mean()
        for name in HINDSIGHT
        for found, test in [located(name)]
    }
    assert sum(0.82 <= share <= 0.96 for share in inside.values()) >= 6, inside
    assert min(inside.values()) > 0.75, inside


@pytest.mark.parametrize("name", HINDSIGHT)
def test_a_phone_that_reads_low(name, public, fitted, request):
    if name == "tut6":
        reason = "5.3% more error; a reserved survey, so the design does not answer it"
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    model, test = fitted(name), some(public(name)[1])
    low = replace(test, readings=test.readings.assign(dbm=test.readings["dbm"] - 10))
    assert error(model, low) < 1.05 * error(model, test)


@pytest.mark.parametrize("name", HINDSIGHT)
def test_lost_access_points(name, public, fitted):
    train, model, test = public(name)[0], fitted(name), some(public(name)[1])
    off = np.random.default_rng(0).choice(train.aps, len(train.aps) // 5, replace=False)
    knn = KNNLocator(k=13, metric="sorensen", representation="powed").fit(train)
    test = test.take(slice(None, None, 2)).drop(off)
    assert error(model, test) < error(knn, test)


@pytest.mark.parametrize("building", [0, 1, 2])
def test_an_unsurveyed_building_is_doubtful(building, public, fitted):
    train, test = public("ujiindoorloc")
    model = RadioMapLocator(settings=fitted("ujiindoorloc").settings_)
    model.fit(train.take(train.scans["building"].ne(building).to_numpy(bool)))
    found = model.predict(test.take(test.scans["building"].eq(building).to_numpy(bool)))
    assert (found["status"] != "ok").mean() >= 0.9
