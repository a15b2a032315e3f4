"""The analyses on simulated buildings, whose truth is known."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from rtlslib import InputError, KNNLocator, RadioMapLocator, Survey, decisions, metrics, read_survey
from rtlslib.io.simulate import Building
from rtlslib.validation import Folds, evaluate

KNN = KNNLocator(k=4)


@pytest.fixture(scope="module")
def winged():
    """A hall with four routers, a wing that one alone reaches, and one that tells nothing."""
    generator = np.random.default_rng(0)
    hall = [(x, y) for x in range(0, 20, 2) for y in range(0, 20, 2)]
    xy = np.repeat([*hall, *((x, y) for x in range(20, 60, 2) for y in (7, 9, 11))], 2, axis=0)
    sites = {"nw": (0, 18), "ne": (18, 18), "sw": (0, 0), "se": (18, 0), "wing": (59, 9)}
    dbm = pd.DataFrame(
        {ap: -35 - 15 * np.log10(((xy - at) ** 2).sum(1) + 1) for ap, at in sites.items()}
    )
    in_wing = xy[:, 0] >= 20
    dbm.loc[in_wing, ["nw", "ne", "sw", "se"]] = np.nan
    dbm.loc[~in_wing, "wing"] = np.nan
    # Erratic, since a steady one would tell the radio map each scan's gain.
    dbm["useless"] = generator.choice([-80, np.nan], len(dbm)) + generator.normal(0, 4, len(dbm))
    return Survey.from_fingerprints(dbm + generator.normal(0, 1.5, dbm.shape), xy)


@pytest.fixture(scope="module")
def building():
    return Building(floors=2, routers=4)


@pytest.fixture(scope="module")
def survey(building):
    return building.survey(spacing=4, scans=10, headings=1)


@pytest.mark.parametrize("model", [KNN, RadioMapLocator()], ids=["knn", "radiomap"])
def test_the_router_of_a_wing_ranks_first_and_a_useless_one_last(winged, model):
    folds = Folds.draw(winged, folds=3)
    rises = decisions.outages(model, folds, decisions.find_routers(winged))
    ranked = decisions.rank_routers(rises, folds)
    assert list(ranked.index[[0, -1]]) == ["wing", "useless"]
    assert ranked.at["wing", "matters"] == "yes"
    in_wing = winged.scans["x"] >= 20
    assert rises["wing"][in_wing].mean() > 5
    assert (rises["wing"][~in_wing] == 0).all()


def test_an_outage_is_a_prediction_without_all_of_the_routers_macs(building, survey):
    routers, folds = decisions.find_routers(survey), Folds.draw(survey, most=200)
    truth = building.access_points.groupby("router").groups.values()
    assert sorted(map(sorted, routers.values())) == sorted(map(sorted, truth))
    name, twins = next(item for item in routers.items() if len(item[1]) == 2)
    rises = decisions.outages(KNN, folds, routers)
    for train, held, rows in folds:
        fitted = KNN.clone().fit(train)
        before, after = (
            np.hypot(*(fitted.predict(scans)[["x", "y"]].to_numpy() - held.xy).T)
            for scans in (held, held.drop(twins))
        )
        np.testing.assert_allclose(rises.loc[rows, name], after - before, atol=1e-9)


def test_a_small_set_covers_the_wing_and_leaves_out_the_useless(winged):
    order = decisions.router_order(winged, decisions.find_routers(winged))
    assert "wing" in order[:3]
    assert order[-1] == "useless"


def test_the_smallest_set_that_meets_the_target_is_found_inside_the_folds(winged):
    folds, routers, seen = Folds.draw(winged), decisions.find_routers(winged), []

    def variants(train):
        seen.append({*map(tuple, train.xy)})
        return decisions.best_routers(train, routers, [6, 5, 2, 1])

    kept = decisions.compare(decisions.what_if(KNN, folds, variants), target=5)
    assert kept.attrs["by_target"]
    assert list(kept["enough"]) == ["yes", "yes", "no", "no"]
    assert decisions.least(kept) == 5
    for points, (_, held, _) in zip(seen, folds, strict=True):
        assert not points & {*map(tuple, held.xy)}


def test_the_stated_share_matches_a_count_by_hand(building, survey):
    visits = building.visits(points=150, scans=1)
    visits = replace(visits, readings=visits.readings[visits.readings["scan"] != 0])
    found = KNN.clone().fit(survey).predict(visits)
    found.loc[1:9, "floor"] = 1 - found["floor"]
    good = [0, 0]
    for ours, true in zip(found[1:].itertuples(), visits.scans[1:].itertuples(), strict=True):
        good[true.floor] += (
            ours.floor == true.floor and math.dist((ours.x, ours.y), (true.x, true.y)) <= 3
        )
    errors = metrics.errors(found, visits)
    assert decisions.shares(errors, 3).at["all", "share"] == pytest.approx(sum(good) / 150)
    floors = decisions.shares(errors, 3, errors["true_floor"])
    assert list(floors["share"] * floors["scans"]) == pytest.approx(good)


@given(st.integers(30, 300), st.floats(0, 1))
def test_independent_scans_get_wilsons_interval(count, fraction):
    hits = round(count * fraction)
    errors = pd.DataFrame({"room_hit": 1.0 * (np.arange(count) < hits), "group": range(count)})
    ends = decisions.shares(errors, None).loc["all", ["low", "high"]]
    wilson = binomtest(hits, count).proportion_ci(method="wilson")
    assert list(ends) == pytest.approx(wilson, abs=0.005)


@pytest.mark.parametrize("places", [5, 15, 60])
@pytest.mark.parametrize("alike", [0.05, 1, 20])
def test_the_interval_holds_the_true_share_when_scans_of_a_place_are_alike(places, alike):
    generator, trials = np.random.default_rng(0), 400
    chances = generator.beta(9 / alike, 1 / alike, trials * places).repeat(10)
    errors = pd.DataFrame({"room_hit": 1.0 * (generator.random(len(chances)) < chances)})
    errors["group"] = errors.index // 10
    found = decisions.shares(errors, None, errors["group"] // places)
    assert ((found["low"] <= 0.9) & (found["high"] >= 0.9)).mean() >= 0.93


def test_a_few_places_cannot_tell_but_many_can():
    def met(places):
        errors = pd.DataFrame({"room_hit": 1.0, "group": np.arange(places).repeat(100)})
        return decisions.shares(errors, None).at["all", "met"]

    assert [met(1), met(10), met(100)] == ["cannot tell", "cannot tell", "yes"]


def test_a_paired_interval_over_few_groups_holds_the_truth():
    rises = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 1000)))
    few = Survey.from_fingerprints(np.full((5, 1), -50), np.arange(10).reshape(5, 2))
    ranked = decisions.rank_routers(rises, Folds.draw(few))
    assert (ranked["matters"] == "cannot tell").mean() >= 0.93


def test_a_target_of_zero_is_refused(survey):
    with pytest.raises(InputError, match="above zero"):
        decisions.shares(evaluate(KNN, survey), 0)


def line(noise, scans):
    """One AP that fades by 1 dB a metre, so that an error in metres is one in dB."""
    x = np.arange(20.0, 60, 2).repeat(scans)
    return Survey.from_fingerprints(-(x + noise)[:, None], np.column_stack([x, 0 * x]))


def test_waiting_divides_independent_noise_by_the_root_of_the_count():
    x = np.arange(0.5, 80, 0.3)
    exact = Folds.draw(Survey.from_fingerprints(-x[:, None], np.column_stack([x, 0 * x])))
    test = line(np.random.default_rng(0).normal(0, 3, 4000), 200)
    found = decisions.compare(decisions.waiting(KNNLocator(k=1), exact, test, most=2000))
    expected = 3 * np.sqrt(2 / np.pi / np.array([1, 2, 5, 10]))
    assert list(found.index) == [1, 2, 5, 10]
    assert list(found["error"]) == pytest.approx(expected, rel=0.1)


def test_waiting_in_folds_starts_from_the_usual_errors_and_needs_repeats(survey):
    folds = Folds.draw(decisions.thin(survey, scans=4))
    found = decisions.waiting(KNN, folds)
    assert list(found) == [1, 2]
    assert found[1]["error"].mean() == pytest.approx(evaluate(KNN, folds)["error"].mean())
    assert decisions.waiting(KNN, Folds.draw(decisions.thin(survey, scans=1))) == {}
    assert decisions.waiting(KNN, Folds.draw(survey.assign(device=range(len(survey))))) == {}


def test_thinning_spreads_the_points_over_every_floor_and_keeps_the_first_scans(building):
    dense = building.survey(spacing=1, scans=3, headings=2)
    lean = decisions.thin(dense, points=1 / 16, scans=2)
    assert decisions.effort(lean) == {
        "positions": 80,
        "spacing": pytest.approx(4, rel=0.2),
        "scans": 2,
    }
    assert lean.scans["floor"].value_counts(normalize=True).min() > 0.4
    assert set(lean.scans["time"]) <= set(dense.scans["time"][dense.scans.index % 3 < 2])
    with pytest.raises(InputError, match="fraction"):
        decisions.thin(dense, points=0)


def test_thinning_keeps_every_room_and_whole_walks(cases, survey):
    rooms = decisions.thin(read_survey(cases / "office-rooms.jsons"), points=0.5, scans=4)
    assert list(rooms.scans["room"].value_counts()) == [4, 4, 4]
    walks = decisions.thin(survey.assign(walk=np.arange(len(survey)) // 100), points=0.25)
    assert list(walks.scans["walk"].value_counts()) == [100, 100]


def test_without_noise_scans_are_free_to_cut_and_points_are_not():
    quiet = Building(noise=0)
    folds = Folds.draw(quiet.survey(spacing=2, scans=3, headings=1))

    def variants(train):
        return {
            "all": train,
            "scans": decisions.thin(train, scans=1),
            "points": decisions.thin(train, points=1 / 4),
            "too poor": train.take([0]),
        }

    found = decisions.what_if(KNNLocator(k=1), folds, variants, quiet.visits(200, scans=1))
    costs = decisions.compare(found)
    assert costs["enough"].to_dict() == {"all": "yes", "scans": "yes", "points": "no"}
    assert 1 + costs.at["points", "rise"] / costs.at["all", "error"] == pytest.approx(2, rel=0.2)


def test_the_worst_area_is_where_the_errors_were_put_and_chance_seldom_stands_out(survey):
    errors, alarms = evaluate(KNN, survey), 0
    for seed in range(20):
        error = np.random.default_rng(seed).rayleigh(2, 80)[errors["group"]]
        alarms += decisions.worst_areas(errors.assign(error=error), survey, 1)["stands_out"].any()
    assert alarms <= 3  # 5% of 20 exceeds this once in 60
    bad = (errors["true_x"] > 28) & (errors["true_floor"] == 1)
    areas = decisions.worst_areas(errors.assign(error=error + 4 * bad), survey)
    assert list(areas["stands_out"])[::2] == [True, False]
    assert areas["x"].iloc[0] > 28
    assert areas["floor"].iloc[0] == 1


def test_a_sample_of_folds_asks_only_what_its_splits_hold_out(survey):
    folds = decisions.sample(Folds.draw(survey, repeats=2), queries=50, groups=30)
    assert len(folds.splits) == 2
    assert len(evaluate(KNN, folds)) == len(folds.queries) == 50


def test_five_hundred_aps_need_one_fit_a_fold_and_a_few_queries_a_scan():
    crowded = Building(width=200, routers=500).survey(spacing=8, scans=1, headings=1)
    asked = []

    class Counting(KNNLocator):
        def predict(self, survey):
            asked.append(len(survey))
            return super().predict(survey)

    rises = decisions.outages(Counting(), Folds.draw(crowded), {ap: [ap] for ap in crowded.aps})
    assert rises.shape[1] > 500
    assert len(asked) == 10
    assert sum(asked) <= 13 * len(crowded)
