"""Locators in scikit-learn's tools, and scikit-learn's regressors as locators."""

import json
import zipfile

import numpy as np
import pytest
from scipy.spatial import distance
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import check_is_fitted

import rtlslib
from rtlslib import InputError, KNNLocator, RegressorLocator, evaluate, score
from rtlslib.io.simulate import Building
from rtlslib.models import METHODS, locator

SURVEY = Building().survey(spacing=4, scans=3, headings=1)
SIGNALS = SURVEY.fingerprints()
CANNOT_APPLY = {
    "check_dict_unchanged": "the search index is built on first use, and kept",
    "check_regressor_multioutput": "it asks for five targets, and a position has two",
}


@pytest.mark.filterwarnings("ignore:.*does not inherit from")
@pytest.mark.parametrize("model", [*map(locator, METHODS), RegressorLocator(Ridge())], ids=type)
def test_scikit_learns_own_checks(model):
    results = check_estimator(
        model, expected_failed_checks=CANNOT_APPLY, on_fail=None, on_skip=None
    )
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert failed == {}
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("method", METHODS)
def test_tables_and_arrays_give_what_a_survey_gives(method):
    survey = rtlslib.Survey(SURVEY.scans[["x", "y"]], SURVEY.readings[["scan", "ap", "dbm"]])
    expected = locator(method).fit(survey).predict(survey)[["x", "y"]].to_numpy()
    by_name = locator(method).fit(SIGNALS, SURVEY.xy)
    np.testing.assert_allclose(by_name.predict(SIGNALS.iloc[:, ::-1]), expected)
    by_order = locator(method).fit(SIGNALS.fillna(100).to_numpy(), SURVEY.xy)
    np.testing.assert_allclose(by_order.predict(SIGNALS.to_numpy()), expected)


def test_a_grid_search_over_a_pipeline():
    pipeline = make_pipeline(FunctionTransformer(np.round), KNNLocator())
    search = GridSearchCV(pipeline, {"knnlocator__k": [3, 60]}, cv=GroupKFold(3))
    search.fit(SIGNALS, SURVEY.xy, groups=SURVEY.position_ids)
    assert search.best_params_ == {"knnlocator__k": 3}
    check_is_fitted(search.best_estimator_[-1])
    with pytest.raises(NotFittedError):
        check_is_fitted(KNNLocator())


def test_a_regressor_is_scored_as_our_own_methods_are():
    ours, theirs = (
        evaluate(model, SURVEY.take(SURVEY.heard > 0))
        for model in (KNNLocator(3, weights="inverse"), KNeighborsRegressor(3, weights="distance"))
    )
    assert ours["group"].equals(theirs["group"])
    assert np.isclose(ours["error"], theirs["error"]).mean() > 0.95  # ties aside


@pytest.mark.parametrize(
    "regressor", [ExtraTreesRegressor(10), make_pipeline(StandardScaler(), SVR())]
)
def test_a_regressor_finds_floors_and_repeats_itself(regressor):
    survey = Building(floors=2).survey(spacing=4, scans=1, headings=1)
    scores = score(evaluate(regressor, survey))
    assert scores["floor_hit"] > 0.9  # floors take 15 dB
    assert scores == score(evaluate(regressor, survey))


def test_a_regressor_on_the_command_line(rtls, cases, tmp_path):
    method = ["--method", "sklearn.ensemble.ExtraTreesRegressor", "--set", "n_estimators=5"]
    scores = json.loads(rtls("evaluate", cases / "office-rooms.jsons", *method, "--json").out)
    assert scores["room_hit"] > 2 / 3  # a guess gets one room in three
    assert "holds no code" in rtls("fit", cases / "office.csv", *method, "-o", tmp_path / "m").err
    assert "'n_estimators'?" in rtls("evaluate", "-", *method, "--set", "estimators=1").err
    assert "not a class with fit" in rtls("evaluate", "-", "--method", "json.loads").err
    assert "cannot be imported" in rtls("evaluate", "-", "--method", "nowhere.Thing").err


def test_opening_a_model_imports_no_name_from_it(tmp_path, monkeypatch, office):
    (tmp_path / "planted.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        document = {"format": "rtlslib model", "version": 2, "method": "planted.Thing"}
        archive.writestr("model.json", json.dumps(document | {"params": {}, "learnt": {}}))
    with pytest.raises(InputError, match="unknown method"):
        rtlslib.load_model(tmp_path / "model")
    assert not (tmp_path / "ran").exists()


def test_a_function_as_the_metric(tmp_path):
    scans = Building().measure(SURVEY.scans.iloc[::9].reset_index(drop=True), seed=1)
    named, given = (KNNLocator(3, m).fit(SURVEY) for m in ("manhattan", distance.cityblock))
    assert named.neighbours(scans).equals(given.neighbours(scans))
    with pytest.raises(InputError, match="holds no code"):
        rtlslib.save_model(given, tmp_path / "model")


@pytest.mark.parametrize("k", [4, 5])
def test_the_median_of_the_neighbours(k):
    model = KNNLocator(k, aggregate="median").fit(SURVEY)
    neighbours = model.neighbours(SURVEY)
    expected = neighbours[["x", "y"]].groupby(level=0).median()
    np.testing.assert_allclose(model.predict(SURVEY)[["x", "y"]], expected)
    assert neighbours.query("rank == 1")["neighbour"].tolist() == list(range(len(SURVEY)))


def test_a_suffix_drops_an_ap_and_a_wrong_one_is_refused(office):
    assert list(KNNLocator(drop=("10:0a",)).fit(office).dropped_) == ["a4:5e:60:0c:10:0a"]
    with pytest.raises(InputError, match="no AP '10:0f'"):
        KNNLocator(drop=("10:0f",)).fit(office)
