import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rtlslib import InputError, KNNLocator, metrics, read_survey, score, validation
from rtlslib.io.simulate import Building
from rtlslib.validation import Folds, cross_validate, evaluate, evaluate_k

SURVEY = Building(floors=2).survey(spacing=8, scans=2, headings=4)


def places(survey):
    return set(map(tuple, survey.scans[["x", "y", "floor"]].to_numpy()))


@given(st.integers(2, 30), st.integers(1, 3), st.integers(0, 99), st.booleans())
def test_no_held_out_position_is_trained_on(folds, repeats, seed, average):
    drawn = Folds.draw(SURVEY, folds=folds, repeats=repeats, seed=seed, average=average)
    asked = []
    for train, held, rows in drawn:
        assert places(train) | places(held) == places(SURVEY)
        assert not places(train) & places(held)
        asked += list(rows)
    assert np.bincount(asked).tolist() == [repeats] * (20 if average else len(SURVEY))


@pytest.mark.parametrize("group_by", ["user", "device", "walk", "day"])
def test_other_groups_stay_whole(group_by):
    group = np.arange(len(SURVEY)) % 7
    survey = SURVEY.assign(
        user=group, device=group, walk=group, time=pd.to_datetime(group, unit="D")
    )
    for train, held in validation.splits(survey, group_by):
        assert not set(group[train]) & set(group[held])


def test_there_is_no_split_by_scan():
    with pytest.raises(InputError, match="unknown grouping"):
        Folds.draw(SURVEY, "scan")


def test_a_split_by_scan_flatters(public):
    survey, _ = public("ujiindoorloc")
    grouped, model = Folds.draw(survey), KNNLocator(1, "sorensen", "powed")
    by_scan = Folds.draw(survey.assign(user=np.arange(len(survey))), "user")
    honest, flattered = (
        score(cross_validate(model, f), f.queries)["mean_error"] for f in (grouped, by_scan)
    )
    print(f"by position {honest:.2f} m, by scan {flattered:.2f} m")
    assert flattered < honest / 4


def test_every_k_at_once_equals_each_on_its_own():
    folds = Folds.draw(SURVEY, repeats=2)
    each = evaluate_k(KNNLocator(), folds, [2, 5, 1000])
    assert list(each) == [2, 5]
    pd.testing.assert_frame_equal(each[5], evaluate(KNNLocator(5), folds))


def test_selection_is_learnt_inside_the_folds():
    table = pd.DataFrame(
        {"x": range(6), "y": 0, "ap1": -50 - np.arange(6), "ap2": [-60, -91, -92, -93, -94, -95]}
    )
    folds = Folds.draw(read_survey(table), folds=6)
    dropped = [KNNLocator(1, select="all").fit(train).dropped_ for train, _, _ in folds]
    assert sum("ap2" in each for each in dropped) == 1


def test_scores_by_hand():
    truth = read_survey(pd.DataFrame({"x": 0, "y": 0, "floor": 1, "building": 1, "ap1": [-50] * 4}))
    estimates = pd.DataFrame(
        {"x": [0, 3, 6, 0], "y": [0, 4, 8, 1], "floor": [1, 1, 3, 1], "building": [1, 1, 1, 2]}
    )
    assert score(estimates, truth) == pytest.approx(
        {
            "scans": 4,
            "mean_error": 4,
            "median_error": 3,
            "p75_error": 6.25,
            "p90_error": 8.5,
            "p95_error": 9.25,
            "rmse": (126 / 4) ** 0.5,
            "sse": 126,
            "evaal": (16 + 8 + 50) / 4,
            "ipin": 13.75,
            "floor_hit": 0.75,
            "building_hit": 0.75,
        }
    )


def test_an_unknown_scan_is_charged_the_error_of_the_centre(office):
    test = read_survey(pd.DataFrame({"x": [0], "y": [0], "room": "Lab", "ap9": [-50]}))
    scores = score(KNNLocator().fit(office).predict(test), test)
    assert (scores["mean_error"], scores["room_hit"]) == (
        pytest.approx(np.hypot(*office.centre)),
        0,
    )


def test_the_interval_agrees_with_scipy_and_ignores_copies():
    values = np.random.default_rng(0).exponential(size=80)
    expected = stats.bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    assert metrics.interval(values.repeat(5), np.arange(80).repeat(5)) == pytest.approx(
        expected, abs=0.03
    )
