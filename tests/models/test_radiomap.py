import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from rtlslib import (
    InputError,
    KNNLocator,
    RadioMapLocator,
    Survey,
    load_model,
    read_survey,
    save_model,
    score,
)
from rtlslib.io.simulate import Building
from rtlslib.models.radiomap import PARTS
from rtlslib.models.radiomap.kriging import krige
from rtlslib.validation import evaluate

BUILDING = Building(floors=2)
SETTINGS = {"nugget": 0.05, "radius": 1.15, "similarity": 0.6}


@pytest.fixture(scope="module")
def train():
    return BUILDING.survey(spacing=3, scans=2)


@pytest.fixture(scope="module")
def visits():
    return BUILDING.visits(points=300, scans=1)


@pytest.fixture(scope="module")
def model(train):
    return RadioMapLocator().fit(train)


def error(model, scans):
    return score(model.predict(scans), scans)["mean_error"]


def with_dbm(survey, dbm):
    return replace(survey, readings=survey.readings.assign(dbm=dbm))


def with_readings(survey, *extra):
    tables = [table.astype({"ap": str}) for table in (survey.readings, *extra)]
    return replace(survey, readings=pd.concat(tables))


def test_beats_knn_at_any_k(model, train, visits):
    scores = score(model.predict(visits), visits)
    best = min(error(KNNLocator(k=k).fit(train), visits) for k in (1, 3, 9, 27))
    assert scores["mean_error"] < 0.9 * best
    assert scores["floor_hit"] > 0.99


def test_finds_places_between_the_surveyed_points():
    building = Building(noise=0)
    model = RadioMapLocator().fit(building.survey(spacing=4, scans=1, headings=1))
    assert error(model, building.visits(scans=1)) < 1.2  # the nearest point is 1.5 m off


def test_the_radius_holds_about_nine_scans_in_ten():
    inside = []
    for seed in range(5):
        building = Building(seed=seed)
        model = RadioMapLocator().fit(building.survey(spacing=3, scans=1, headings=4))
        visits = building.visits(points=200, scans=1)
        inside.append(score(model.predict(visits), visits)["radius_hit"])
    assert 0.84 < np.mean(inside) < 0.96


def test_a_wide_radius_means_a_large_error(model, visits):
    found = model.predict(visits)
    errors = np.hypot(*(found[["x", "y"]].to_numpy() - visits.xy).T)
    wide = found["radius"] > found["radius"].median()
    assert errors[wide].mean() > errors[~wide].mean()


def test_the_radius_grows_when_the_building_has_changed(model, visits):
    drift = np.random.default_rng(0).normal(0, 8, len(visits.aps))
    changed = with_dbm(visits, visits.readings["dbm"] + drift[visits.readings["ap"].cat.codes])
    assert model.predict(changed)["radius"].mean() > 1.1 * model.predict(visits)["radius"].mean()


def test_headings_help_and_are_optional(model, train, visits):
    blind = replace(visits, scans=visits.scans.drop(columns="heading"))
    assert error(model, visits) < error(model, blind)
    unturned = RadioMapLocator(settings=model.settings_, without=("heading",)).fit(train)
    assert error(model, blind) == pytest.approx(error(unturned, visits), rel=0.05)


def test_averages_serve_as_survey_and_as_queries(model, train):
    repeats = BUILDING.visits(points=100, scans=10)
    means = repeats.average()
    assert error(model, means) < 0.85 * error(model, repeats)
    condensed = RadioMapLocator(settings=model.settings_).fit(train.average(by_heading=True))
    assert error(condensed, means) == pytest.approx(error(model, means), rel=0.1)


def test_a_phone_that_reads_low_is_still_located(model, train, visits):
    low = with_dbm(visits, visits.readings["dbm"] - 10)
    assert error(model, low) < 1.2 * error(model, visits)
    naive = RadioMapLocator(settings=model.settings_, without=("gain",)).fit(train)
    assert error(naive, low) > 1.3 * error(model, low)


def test_a_lone_access_point_still_tells_near_from_far():
    """Any place could explain one reading by the phone's gain, so small gains must win."""
    x = np.arange(2.0, 30)
    readings = pd.DataFrame({"scan": range(len(x)), "ap": "a", "dbm": -35 - 1.8 * x})
    corridor = Survey(pd.DataFrame({"x": x, "y": 0.0}), readings)
    found = RadioMapLocator(settings=SETTINGS).fit(corridor).predict(corridor)
    assert np.abs(found["x"] - x).mean() < np.abs(x.mean() - x).mean() / 3


def test_a_router_may_be_switched_off_or_moved(model, train, visits):
    knn = KNNLocator(k=13, metric="sorensen", representation="powed").fit(train)
    router = visits.readings["ap"] == train.aps[3]
    moved = with_dbm(visits, visits.readings["dbm"].mask(router, -45))
    for changed in (visits.drop([train.aps[3]]), moved):
        assert error(model, changed) < min(error(knn, changed), 2 * error(model, visits))


def test_a_routers_bssids_count_about_once(train, visits):
    def twinned(survey):
        router = survey.readings[survey.readings["ap"] == train.aps[3]]
        return with_readings(survey, *(router.assign(ap=f"twin{n}") for n in range(8)))

    def shift(**params):
        model = RadioMapLocator(settings=SETTINGS, select="none", **params)
        before = model.fit(train).predict(visits)
        after = model.fit(twinned(train)).predict(twinned(visits))
        return np.hypot(before["x"] - after["x"], before["y"] - after["y"]).mean()

    assert shift() < 0.65 * shift(without=("twins",))


def by_two_phones(survey, apart):
    """One phone took the west and another the east; both took the strip between."""
    x, turn = survey.xy[:, 0] / BUILDING.width, np.arange(len(survey)) % 2
    east = (x > 0.55) | ((x > 0.45) & (turn == 1))
    louder = np.where(east, apart / 2, -apart / 2)[survey.readings["scan"]]
    return with_dbm(survey.assign(device=east.astype(int)), survey.readings["dbm"] + louder)


def test_the_phones_of_a_survey_are_evened_out(train, visits):
    def fitted(apart, **params):
        return RadioMapLocator(settings=SETTINGS, **params).fit(by_two_phones(train, apart))

    def step(**params):
        """In dB, from the west to the east, in the map of phones that are 10 dB apart."""
        even, uneven = (fitted(apart, **params).expected(train.scans) for apart in (0, 10))
        change = (uneven.dbm - even.dbm).where(even.chance > 0.9).mean(axis=1)
        across = train.xy[:, 0] / BUILDING.width
        return change[across > 2 / 3].mean() - change[across < 1 / 3].mean()

    assert step(without=("screening",)) == pytest.approx(10, abs=0.5)
    assert step() < 1.5
    assert error(fitted(10), visits) == pytest.approx(error(fitted(0), visits), rel=0.03)


def test_a_new_device_name_for_every_scan_costs_little():
    survey = Building().survey(spacing=8, scans=60, headings=4)

    def peak(devices):
        tracemalloc.start()
        RadioMapLocator(settings=SETTINGS, select="none").fit(survey.assign(device=devices))
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(np.arange(len(survey))) < 2 * peak(0)


def test_scans_filed_under_the_wrong_point_do_little_harm(train, visits):
    source, generator = np.arange(len(train)), np.random.default_rng(0)
    wrong = generator.random(len(train)) < 0.1
    source[wrong] = generator.permutation(source[wrong])
    muddled = train.assign(**train.scans[["x", "y", "floor"]].iloc[source].to_dict("list"))

    def harm(**params):
        model = RadioMapLocator(settings=SETTINGS, **params)
        return error(model.fit(muddled), visits) / error(model.fit(train), visits) - 1

    assert harm() < 0.5 * harm(without=("screening",))


def test_a_travelling_hotspot_is_left_out(train):
    hotspot = pd.DataFrame({"scan": np.arange(len(train)), "ap": "pocket", "dbm": -40.0})
    model = RadioMapLocator(settings=SETTINGS).fit(with_readings(train, hotspot))
    assert list(model.dropped_) == ["pocket"]


def test_scans_from_an_unsurveyed_wing_are_doubtful():
    building = Building(width=160, routers=24)
    survey, visits = building.survey(spacing=4, scans=1, headings=2), building.visits(200, 1)
    model = RadioMapLocator().fit(survey.take(survey.xy[:, 0] < 60))
    ok = model.predict(visits)["status"] == "ok"
    assert ok[visits.xy[:, 0] < 58].mean() > 0.95
    assert ok[visits.xy[:, 0] > 100].mean() < 0.1


def test_a_new_access_point_changes_nothing(model, visits):
    new = pd.DataFrame({"scan": np.arange(len(visits)), "ap": "new", "dbm": -70.0})
    pd.testing.assert_frame_equal(model.predict(with_readings(visits, new)), model.predict(visits))


def test_probability_lies_around_the_truth(model, visits):
    chances, cells = model.probability(visits), model.cells_
    assert chances.shape == (len(visits), len(cells))
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    best = cells.iloc[chances.argmax(axis=1)]
    assert np.median(np.hypot(*(best[["x", "y"]].to_numpy() - visits.xy).T)) < 2.5
    assert (best["floor"].to_numpy() == visits.scans["floor"].to_numpy()).mean() > 0.98


def test_an_estimate_does_not_depend_on_the_batch(model, visits):
    alone = pd.concat([model.predict(visits.take([row])) for row in range(5)], ignore_index=True)
    together = model.predict(visits).head()
    pd.testing.assert_frame_equal(alone.drop(columns="scan"), together.drop(columns="scan"))
    assert model.predict(visits.take([])).empty


def test_settings_and_model_files_give_the_same_estimates(model, train, visits, tmp_path):
    save_model(model, tmp_path / "model")
    refitted = RadioMapLocator(settings=json.loads(json.dumps(model.settings_))).fit(train)
    for twin in (refitted, load_model(tmp_path / "model"), model.clone().fit(train)):
        pd.testing.assert_frame_equal(twin.predict(visits), model.predict(visits), check_exact=True)


@pytest.mark.parametrize("part", sorted(PARTS.keys() - {"tuning"}))
def test_each_part_can_be_switched_off(part, model, train, visits):
    ablated = RadioMapLocator(settings=model.settings_, without=(part,)).fit(train)
    assert 0 < abs(error(ablated, visits) / error(model, visits) - 1) < 0.5


def test_tuning_smooths_the_map_of_a_noisy_building():
    quiet, noisy = (
        RadioMapLocator().fit(Building(noise=noise).survey(spacing=2, scans=1, headings=1))
        for noise in (0.1, 3)
    )
    assert noisy.settings_["nugget"] > 3 * quiet.settings_["nugget"]


@pytest.mark.parametrize(
    "params",
    [{"without": ("magic",)}, {"settings": {"radius": 2}}, {"settings": SETTINGS | {"radius": -1}}],
)
def test_bad_parameters_are_refused(params, office):
    with pytest.raises(InputError, match="magic|settings"):
        RadioMapLocator(**params).fit(office)


def test_a_small_office(office, cases):
    model = RadioMapLocator().fit(office)
    (found,) = model.predict(read_survey(cases / "scan-phone-export.txt")).itertuples()
    assert (found.room, found.status) == ("Küche", "ok")
    assert np.hypot(found.x - 5.5, found.y - 5) < 3
    elsewhere = model.predict(read_survey(cases / "scan-elsewhere.csv"))
    assert elsewhere["status"].tolist() == ["unknown"]


@pytest.mark.parametrize(("name", "scale"), [("jitter.csv", 1), ("pixels.csv", 40)])
def test_wobbling_coordinates_and_pixels_score_as_the_office(name, scale, office, cases):
    untidy = read_survey(cases / "untidy" / name)
    ours, theirs = (score(evaluate(RadioMapLocator(), each)) for each in (untidy, office))
    assert ours["mean_error"] == pytest.approx(scale * theirs["mean_error"], rel=0.05)


def test_expected_signals_are_those_of_a_quiet_building():
    building = Building(noise=0)
    model = RadioMapLocator(settings=SETTINGS).fit(building.survey(spacing=2, scans=1, headings=1))
    visits = building.visits(points=50, scans=1)
    dbm, chance = model.expected(visits.scans)
    assert np.nanmean((dbm - visits.fingerprints()).abs()) < 1
    assert ((chance > 0.5) == visits.fingerprints().notna()).mean(axis=None) > 0.95
    assert model.expected().dbm.shape == (len(model.cells_), len(model.aps_))


def test_nothing_is_expected_on_an_unsurveyed_floor(model, visits):
    dbm, chance = model.expected(visits.scans.assign(floor=7))
    assert dbm.isna().all(axis=None) and (chance == 0).all(axis=None)


def test_the_noise_is_that_of_the_readings():
    survey = Building(noise=0).survey(spacing=2, scans=4, headings=1)
    noise = np.random.default_rng(0).normal(0, 5, len(survey.readings))
    model = RadioMapLocator(settings=SETTINGS).fit(with_dbm(survey, survey.readings["dbm"] + noise))
    assert model.noise_.median() == pytest.approx(5, rel=0.1)


def test_kriging_agrees_with_scikit_learn():
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    generator = np.random.default_rng(0)
    points, at = generator.uniform(0, 30, (2, 60, 3)) * [1, 1, 0]
    levels = generator.uniform(0, 40, (60, 4))
    (ours,) = krige(points, np.full(60, 0.02), [sparse.csr_array(levels)], at, 2.0, [0.001])
    kernel = kernels.ConstantKernel() + kernels.Matern(length_scale=12, nu=0.5)
    theirs = GaussianProcessRegressor(kernel, alpha=0.02, optimizer=None).fit(points, levels)
    np.testing.assert_allclose(ours.toarray(), theirs.predict(at), atol=0.01)


def test_rooms_without_coordinates(cases):
    rooms = read_survey(cases / "office-rooms.jsons")
    model = RadioMapLocator().fit(rooms.take(slice(0, None, 2)))
    held = rooms.take(slice(1, None, 2))
    found = model.predict(held)
    assert score(found, held)["room_hit"] > 0.9
    assert found[["x", "y", "radius"]].isna().all(axis=None)
    assert set(model.cells_["room"]) == set(rooms.scans["room"])
    assert score(RadioMapLocator().fit(rooms).predict(rooms), rooms)["room_hit"] == 1


def test_floors_may_have_names(train, visits):
    def named(survey):
        return survey.assign(floor=survey.scans["floor"].map({0: "lobby", 1: "attic"}).astype(str))

    model = RadioMapLocator(settings=SETTINGS).fit(named(train))
    assert score(model.predict(visits), named(visits))["floor_hit"] > 0.99


@pytest.mark.parametrize("far", [900.0, 5e6])
def test_a_mistyped_coordinate_does_little_harm(far, model, train, visits):
    mistyped = train.assign(x=train.scans["x"].mask(train.scans.index == 500, far))
    fitted = RadioMapLocator().fit(mistyped)
    assert len(fitted.cells_) < len(model.cells_) + 10
    assert error(fitted, visits) < 1.05 * error(model, visits)


def test_memory_grows_no_faster_than_the_campus():
    one = Building(routers=20).survey(spacing=3, scans=1, headings=1)

    def peak(buildings):
        scans = [one.scans.assign(building=n) for n in range(buildings)]
        readings = [
            one.readings.assign(
                scan=one.readings["scan"] + n * len(one),
                ap=one.readings["ap"].astype(str) + f"/{n}",
            )
            for n in range(buildings)
        ]
        campus = Survey(pd.concat(scans), pd.concat(readings))
        tracemalloc.start()
        found = (
            RadioMapLocator(settings=SETTINGS).fit(campus).predict(campus.take(slice(-20, None)))
        )
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert (found["building"] == buildings - 1).all()
        return used

    assert peak(100) < 10 * peak(10)


@pytest.mark.filterwarnings("error")
@given(
    seed=st.integers(0, 1000),
    scans=st.integers(2, 20),
    aps=st.integers(1, 6),
    size=st.sampled_from([0.01, 10, 1e5]),
    floors=st.sampled_from([1, 3, 50]),
)
def test_any_survey_gives_finite_estimates(seed, scans, aps, size, floors):
    generator = np.random.default_rng(seed)
    dbm = generator.integers(-100, -20, (scans, aps)).astype(float)
    dbm[generator.random(dbm.shape) < 0.5] = np.nan
    dbm[np.arange(scans), generator.integers(aps, size=scans)] = -60
    x, y = generator.uniform(0, size, (2, scans))
    table = pd.DataFrame(dbm).add_prefix("ap").dropna(axis=1, how="all")
    survey = read_survey(table.assign(x=x, y=y, floor=generator.integers(floors, size=scans)))
    model = RadioMapLocator(select="none").fit(survey)
    found = model.predict(survey)
    assert np.isfinite(found[["x", "y", "radius"]]).all(axis=None)
    assert found["x"].between(x.min() - 2 * model.step_, x.max() + 2 * model.step_).all()
    assert found["floor"].isin(survey.scans["floor"]).all()
    np.testing.assert_allclose(model.probability(survey).sum(axis=1), 1)
