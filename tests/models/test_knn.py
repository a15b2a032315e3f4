import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from rtlslib import InputError, KNNLocator, read_survey, score
from rtlslib.models import METHODS, locator
from rtlslib.search import METRICS, Index
from rtlslib.signals import REPRESENTATIONS


def survey(**columns):
    return read_survey(pd.DataFrame(columns))


def random_table(generator, scans, aps=9):
    dbm = generator.uniform(-95, -30, (scans, aps))
    dbm[:, 2:][generator.random((scans, aps - 2)) < 0.5] = np.nan
    table = pd.DataFrame(dbm, columns=[f"ap{n}" for n in range(aps)])
    x, y = generator.uniform(0, 50, (2, scans))
    return table.assign(x=x, y=y, room=generator.choice(["a", "b"], scans))


def features(table, representation, weakest):
    positive = np.nan_to_num(table.filter(like="ap").to_numpy() - weakest).clip(0)
    return {
        "positive": positive,
        "normalized": positive / -weakest,
        "exponential": np.exp(positive / 24) / np.exp(-weakest / 24),
        "powed": (positive / -weakest) ** np.e,
    }[representation]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("representation", REPRESENTATIONS)
@given(
    st.integers(0, 1000),
    st.sampled_from([1, 3, 7]),
    st.sampled_from(["uniform", "inverse", "inverse-square"]),
)
def test_agrees_with_scikit_learn(metric, representation, seed, k, weights):
    generator = np.random.default_rng(seed)
    train, test = random_table(generator, 60), random_table(generator, 10)
    weakest = train.filter(like="ap").min(axis=None) - 1
    known, asked = (features(table, representation, weakest) for table in (train, test))
    options = {
        "metric": metric.replace("sorensen", "braycurtis"),
        "weights": {"uniform": "uniform", "inverse": "distance"}.get(weights, lambda d: d**-2.0),
        "algorithm": "brute",
    }
    ours = (
        KNNLocator(k, metric, representation, weights)
        .fit(read_survey(train))
        .predict(read_survey(test.filter(like="ap")))
    )
    positions = KNeighborsRegressor(k, **options).fit(known, train[["x", "y"]]).predict(asked)
    rooms = KNeighborsClassifier(k, **options).fit(known, train["room"]).predict(asked)
    np.testing.assert_allclose(ours[["x", "y"]], positions, atol=1e-6)
    assert ours["room"].tolist() == list(rooms)


def test_one_search_serves_every_k_and_batches_do_not_matter():
    generator = np.random.default_rng(0)
    train = read_survey(random_table(generator, 3000).round(-1))  # coarse, so full of ties
    test = read_survey(random_table(generator, 500).round(-1))
    model = KNNLocator(metric="manhattan").fit(train)
    for k, estimates in model.predict_each_k(test, [1, 4, 9]).items():
        pd.testing.assert_frame_equal(estimates, model.set_params(k=k).predict(test))
    assert model.predict(test.take([77]))["x"][0] == estimates["x"][77]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("fraction", [0, 0.1])
def test_distances_between_whole_decibels_are_exact(metric, fraction):
    known, asked = np.random.default_rng(0).integers(-40, 100, (2, 300, 60)).clip(0).astype(float)
    asked += fraction * (asked > 0)
    found, _ = Index(sparse.csr_array(known), metric).nearest(sparse.csr_array(asked), 5)
    expected = np.sort(pairwise_distances(asked, known, metric))[:, :5]
    np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_an_exact_match_takes_all_the_weight():
    train = survey(x=[0, 10, 20], y=0, ap1=[-40.3, -41, -42])
    assert KNNLocator(3, weights="inverse").fit(train).predict(train)["x"].tolist() == [0, 10, 20]


def test_the_building_is_voted_on_before_the_floor():
    train = survey(
        x=[1, 3, 50, 90, 92],
        y=0,
        building=[1, 1, 1, 2, 2],
        floor=[0, 0, 1, 1, 1],
        ap1=[-50, -51, -52, -53, -54],
    )
    found = KNNLocator(5).fit(train).predict(survey(ap1=[-54])).iloc[0]
    assert (found["building"], found["floor"], found["x"]) == (1, 0, 2)


@pytest.mark.parametrize(
    ("facing", "m", "used"),
    [
        (315, 3, [270, 315, 0]),
        (359, 1, [0]),
        (10, 2, [0, 45]),
        (350, 2, [315, 0]),
        (np.nan, 3, range(0, 360, 45)),
    ],
)
def test_headings_wrap_and_lean(facing, m, used):
    headings = list(range(0, 360, 45))
    signal = {heading: -40 - 2**n / 4 for n, heading in enumerate(headings)}
    expected = np.mean([signal[heading] for heading in used])
    train = survey(
        x=[0] * 8 + [9] * 8,
        y=0,
        heading=headings * 2,
        ap1=[*signal.values(), *[expected - 0.01] * 8],
    )
    model = KNNLocator(2, weights="inverse", headings=m).fit(train)
    assert model.predict(survey(heading=[facing], ap1=[expected]))["x"][0] == 0


def test_filters_narrow_the_search():
    train = survey(
        x=[0, 10, 20], y=0, ap1=[-50, -61, None], ap2=[-80, -60, -60], ap3=[-80, None, None]
    )
    scan = survey(ap1=[-59], ap2=[-60], ap3=[-80])
    found = [
        KNNLocator(1, **option).fit(train).predict(scan)["x"][0]
        for option in ({}, {"strongest": True}, {"common": 3})
    ]
    assert found == [10, 0, 0]
    assert KNNLocator(3, clusters=3).fit(train).predict(train)["x"].tolist() == [0, 10, 20]


def test_aps_are_matched_by_name(office, cases):
    table = pd.read_csv(cases / "office.csv")
    shuffled = read_survey(table[table.columns[::-1]].rename(columns=str.upper))
    model = KNNLocator().fit(office)
    pd.testing.assert_frame_equal(model.predict(shuffled), model.predict(office))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_follows_scikit_learn(office, method):
    model = locator(method, select="all")
    assert model.fit(office) is model
    assert clone(model).get_params() == model.get_params()
    with pytest.raises(InputError, match="fit this"):
        clone(model).predict(office)


@pytest.mark.parametrize("method", METHODS)
def test_ad_hoc_devices_never_reach_a_model(method):
    train = survey(
        scan=[0, 0, 1],
        x=[0, 0, 5],
        y=0,
        bssid=["a", "b", "a"],
        rssi=[-50, -40, -70],
        mode=[3, 1, 3],
    )
    assert locator(method, **({"k": 1} if method == "knn" else {})).fit(train).aps_ == ["a"]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"k": 46}, "only 45"),
        ({"k": 0}, "whole number"),
        ({"metric": "sorenson"}, "'sorensen'"),
        ({"headings": 3}, "no headings"),
    ],
)
def test_bad_parameters(office, params, message):
    with pytest.raises(InputError, match=message):
        KNNLocator(**params).fit(office)


@pytest.mark.parametrize(
    ("name", "nearest", "thirteen"),
    [
        ("ujiindoorloc", (10.73, 87.8), (6.46, 95.2)),
        ("ipin2016", (3.64, 100), (2.48, 100)),
        ("dsi1", (4.95, 100), (3.75, 100)),
        ("lib1", (3.03, 99.8), (3.31, 99.6)),
        ("tut1", (9.50, 90.0), (7.62, 91.2)),
        ("tut3", (9.46, 91.5), (9.90, 89.4)),
        ("tut6", (2.02, 100), (4.18, 99.8)),
        ("cetc331", (3.27, 100), (2.50, 100)),
    ],
)
def test_the_known_baselines(public, name, nearest, thirteen):
    train, test = public(name)
    for model, expected in (
        (KNNLocator(1, "manhattan"), nearest),
        (KNNLocator(13, "sorensen", "powed"), thirteen),
    ):
        scores = score(model.fit(train).predict(test), test)
        assert (scores["mean_error"], 100 * scores["floor_hit"]) == pytest.approx(
            expected, rel=0.03
        )
