"""Ways in which a score could be false, and is not."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, KFold

import rtlslib
from rtlslib import InputError, KNNLocator, cross_validate, evaluate, geometry, score
from rtlslib.io.simulate import Building
from rtlslib.prepare.splitting import grouping
from rtlslib.validation import Folds, as_queries

SURVEY = Building(floors=2).survey(spacing=4, scans=3, headings=1)


def wobbled(survey, by, seed=0):
    x, y = np.random.default_rng(seed).normal(survey.xy, by).T
    return survey.assign(x=x, y=y)


def mean_error(model, survey):
    return score(evaluate(model, survey))["mean_error"]


@given(st.floats(1e-9, 0.07), st.sampled_from([1, 40, 1000]), st.integers(0, 99))
def test_wobble_leaves_the_positions_as_they_were(by, scale, seed):
    survey = wobbled(SURVEY, by, seed)
    survey = survey.assign(x=survey.scans["x"] * scale, y=survey.scans["y"] * scale)
    survey = replace(survey, unit="m" if scale == 1 else "units")
    pairs = set(zip(survey.position_ids, SURVEY.position_ids, strict=True))
    assert len(pairs) == survey.counts["positions"] == SURVEY.counts["positions"]
    assert survey.spacing == pytest.approx(4 * scale, rel=0.05)


def test_wobble_does_not_flatter_a_real_survey(public):
    survey, _ = public("dsi1")
    model = KNNLocator(1, "manhattan")
    assert mean_error(model, wobbled(survey, 0.01)) == pytest.approx(
        mean_error(model, survey), rel=0.1
    )


def test_points_of_one_room_stay_apart_however_far_the_next_room_is():
    xy = [(room * 300 + x, y) for room in range(8) for x in (0, 1) for y in (0, 1)]
    assert rtlslib.Survey.from_fingerprints([[-50]] * 32, xy).counts["positions"] == 32


@pytest.mark.parametrize("timed", [True, False])
def test_a_continuous_path_is_held_out_in_stretches(timed):
    path = pd.DataFrame({"x": np.arange(0, 40, 0.02), "y": 3.0, "floor": 0, "heading": 0.0})
    if timed:
        path["time"] = pd.to_datetime(np.arange(len(path)) * 200, unit="ms")
    survey = Building().measure(path.sample(frac=1, random_state=0).reset_index(drop=True))
    for train, held, _ in Folds.draw(survey):
        gaps = np.abs(held.xy[:, :1] - train.xy[:, 0]).min(axis=1)
        assert np.median(gaps) > 0.3  # by position, it would be one step of 0.02


def test_the_flat_is_a_path_and_a_grid_is_not(public):
    assert grouping(public("flat")[0]) == "time"
    assert grouping(public("tetam")[0]) == "position"


@pytest.mark.parametrize("rows", [slice(None), slice(5, 20), slice(None, None, -3)])
def test_testing_on_the_training_set_is_refused(rows):
    with pytest.raises(InputError, match="also in the training set"):
        evaluate(KNNLocator(), SURVEY, wobbled(SURVEY.take(rows), 0.001))


def test_a_few_repeated_scans_are_counted():
    queries = as_queries(SURVEY.take(slice(0, 100)), SURVEY.take(slice(98, None)))
    assert queries.source["notes"] == ["2 of the 100 test scans are also in the training set."]


def test_estimates_pair_with_scans_by_index():
    held_out = cross_validate(KNNLocator(), SURVEY)
    ordered, expected = held_out.sort_values("x"), score(held_out, SURVEY)
    assert score(ordered, SURVEY) == pytest.approx(expected)
    assert score(ordered.reset_index(drop=True), SURVEY) == pytest.approx(expected)
    assert score(ordered[:7], SURVEY)["scans"] == 7
    with pytest.raises(InputError, match="not for these"):
        score(KNNLocator().fit(SURVEY).predict(SURVEY.take(slice(9, 20))), SURVEY)


def test_unlabelled_scans_keep_their_rows():
    survey = SURVEY.assign(x=SURVEY.scans["x"].mask(SURVEY.position_ids % 4 == 0))
    held_out = cross_validate(KNNLocator(), survey)
    assert held_out.index.tolist() == np.flatnonzero(survey.scans["x"].notna()).tolist()
    assert score(held_out, survey) == pytest.approx(score(evaluate(KNNLocator(), survey)))


def test_repeats_count_each_scan_once():
    scores = score(evaluate(KNNLocator(), Folds.draw(SURVEY, repeats=3)))
    assert scores["scans"] == len(SURVEY)
    assert scores["sse"] == pytest.approx(scores["rmse"] ** 2 * len(SURVEY))


@pytest.mark.parametrize("splitter", [GroupKFold(3), KFold(3, shuffle=True, random_state=0)])
def test_a_splitter_keeps_positions_whole(splitter):
    folds = Folds.from_splitter(SURVEY, splitter)
    assert len(folds.splits) == 3
    for train, held in folds.splits:
        assert not set(SURVEY.position_ids[train]) & set(SURVEY.position_ids[held])
    assert len(cross_validate(KNNLocator(), SURVEY, splitter)) == len(SURVEY)


def test_splits_that_part_a_position_are_refused():
    with pytest.raises(InputError, match="trains and tests on one position"):
        cross_validate(
            KNNLocator(), SURVEY, KFold(3, shuffle=True, random_state=0).split(SURVEY.xy)
        )


def test_the_target_counts_a_wrong_floor_and_no_answer_as_misses():
    truth = rtlslib.Survey.from_fingerprints([[-50]] * 4, [[0, 0]] * 4).assign(floor=1)
    estimates = pd.DataFrame({"x": [3, 3.1, 0, None], "y": [0, 0, 0, None], "floor": [1, 1, 2, 1]})
    assert score(estimates, truth, target=3)["within_target"] == 0.25


def test_longitudes_may_cross_180():
    scans = geometry.to_degrees(SURVEY.scans.assign(x=SURVEY.scans["x"] - 21), (180, -16.8))
    assert scans["x"].min() < 0 < scans["x"].max()
    held_out = evaluate(KNNLocator(), replace(SURVEY, scans=scans, degrees=True))
    assert held_out["x"].abs().between(179.999, 180).all()
    assert held_out["error"].mean() == pytest.approx(mean_error(KNNLocator(), SURVEY), rel=0.1)


@pytest.mark.parametrize("method", ["radiomap", "knn", "beacon"])
def test_scans_with_only_a_room_teach_and_score_it(rtls, cases, tmp_path, method):
    file = cases / "untidy" / "some-rooms-only.csv"
    scores = json.loads(rtls("evaluate", file, "--method", method, "--json").out)
    assert scores["scans"] == 45
    assert scores["room_hit"] > 0.8  # 18 scans have coordinates, so their rooms alone give 0.4
    rtls("fit", file, "--method", method, "-o", tmp_path / "model")
    survey = rtlslib.read_survey(file)
    estimates = rtlslib.load_model(tmp_path / "model").predict(survey)
    assert set(estimates["room"]) == set(survey.scans["room"])
    assert estimates["x"][estimates["room"] == "Office 2"].isna().all()


def test_k_may_exceed_the_number_of_rooms(cases):
    survey = rtlslib.read_survey(cases / "untidy" / "some-rooms-only.csv").assign(heading=0.0)
    for model in (KNNLocator(4, condense="means"), KNNLocator(4, headings=1)):
        assert score(model.fit(survey).predict(survey), survey)["room_hit"] > 0.8


def test_the_office_with_wobble_scores_as_the_office(rtls, cases):
    files = (cases / "office.csv", cases / "untidy" / "jitter.csv")
    clean, untidy = (json.loads(rtls("evaluate", file, "--json").out) for file in files)
    assert untidy["mean_error"] == pytest.approx(clean["mean_error"], rel=0.05)
    assert json.loads(rtls("inspect", files[1], "--json").out)["positions"] == 15


def test_floors_match_between_files(rtls, cases):
    files = [cases / "untidy" / f"floors-{part}.csv" for part in ("train", "test")]
    assert json.loads(rtls("evaluate", *files, "--json").out)["floor_hit"] > 0.9
