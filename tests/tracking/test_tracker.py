from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from rtlslib import InputError, KNNLocator, geometry, load_model, save_model, score, track
from rtlslib.io.simulate import Building
from rtlslib.io.simulate_walks import simulate_walks
from rtlslib.models import locator
from rtlslib.tracking import MODES, Tracker

NOON = pd.Timestamp("2026-03-09 12:00")


def assert_same(ours, theirs):
    ours, theirs = (table.drop(columns="scan").reset_index(drop=True) for table in (ours, theirs))
    assert_frame_equal(ours, theirs, atol=1e-4)


def standing(building, places, seconds=None):
    """A scan at each (x, y, floor), one a second unless told otherwise."""
    scans = pd.DataFrame(places, columns=["x", "y", "floor"]).astype({"floor": "Int64"})
    seconds = np.arange(len(scans)) if seconds is None else seconds
    return building.measure(scans.assign(heading=0.0, time=NOON + pd.to_timedelta(seconds, "s")))


@pytest.fixture(scope="module")
def tower():
    building = Building(floors=3)
    return building, KNNLocator().fit(building.survey(scans=2, headings=2))


@given(st.integers(2000, 30_000))
def test_a_live_estimate_never_changes_when_later_data_is_added(walked, milliseconds):
    model, walks = walked
    now = walks.sensors["time"].min() + pd.Timedelta(milliseconds, "ms")
    past = (walks.scans["time"] <= now).to_numpy()
    so_far = replace(walks.take(past), sensors=walks.sensors[walks.sensors["time"] <= now])
    assert_same(track(model, so_far), track(model, walks)[past])


@pytest.mark.parametrize("mode", MODES)
def test_the_labels_of_the_located_scans_change_nothing(walked, mode):
    model, walks = walked
    bare = replace(walks, scans=walks.scans[["time", "walk"]])
    assert_frame_equal(track(model, bare, mode), track(model, walks, mode), check_exact=True)


@pytest.mark.parametrize("mode", MODES)
def test_devices_are_apart_and_scans_may_come_in_any_order(walked, mode):
    model, walks = walked
    time = walks.scans["time"] - walks.scans.groupby("walk")["time"].transform("min") + NOON
    scans = pd.DataFrame({"time": time, "device": walks.scans["walk"]})
    both = replace(walks, scans=scans, sensors=None)
    apart = pd.concat(track(model, both.take(half), mode) for half in np.split(np.arange(30), 2))
    order = np.random.default_rng(0).permutation(30)
    assert_same(track(model, both.take(order), mode), apart.iloc[order])


def test_a_stream_gives_the_live_estimates(walked):
    model, walks = walked
    stream = Tracker(model)
    rows = [stream.update(walks.take([scan])) for scan in range(len(walks))]
    assert_same(pd.concat(rows), track(model, walks))


def test_the_model_file_holds_what_tracking_learnt(walked, tmp_path):
    model, walks = walked
    save_model(model, tmp_path / "model")
    assert_same(
        track(load_model(tmp_path / "model"), walks, "smooth"), track(model, walks, "smooth")
    )


def test_without_wifi_only_the_first_scan_is_listened_to(walked):
    model, walks = walked
    first = walks.readings["scan"].isin([0, 15])
    deaf = replace(walks, readings=walks.readings[first])
    use = ("steps", "magnetic")
    assert_same(track(model, deaf, use=use), track(model, walks, use=use))


@pytest.mark.parametrize("mode", MODES)
def test_a_change_of_floor_is_followed(tower, mode):
    building, model = tower
    scans = standing(building, [(10, 8, 0)] * 10 + [(10, 8, 2)] * 10)
    assert (track(model, scans, mode)["floor"] != scans.scans["floor"]).sum() <= 2


@pytest.mark.parametrize("mode", MODES)
def test_a_long_gap_starts_afresh(tower, mode):
    building, model = tower
    scans = standing(building, [(3, 3, 0)] * 5 + [(37, 13, 1)] * 5, np.r_[0:5, 3600:3605])
    after = track(model, scans, mode)[5:]
    fresh = track(model, scans.take(slice(5, None)), mode)
    np.testing.assert_allclose(
        after[["x", "y", "floor"]].astype(float), fresh[["x", "y", "floor"]].astype(float), atol=0.3
    )


def test_a_device_that_stands_still_is_averaged_and_one_that_jumps_is_not(tower):
    building, model = tower
    still = standing(building, [(20, 8, 0)] * 60)
    assert track(model, still)["x"][20:].std() < model.predict(still)["x"].std() / 3
    two_people = standing(building, [(4, 4, 0), (36, 12, 0)] * 30)
    for mode in MODES:
        assert (track(model, two_people, mode)["x"] - two_people.scans["x"]).abs().max() < 10


def test_a_lost_track_recovers_across_a_campus():
    building = Building(width=3000, depth=16, routers=200)
    model = KNNLocator().fit(building.survey(spacing=4, scans=1, headings=1))
    scans = standing(building, [(50, 8, 0)] * 10 + [(2900, 8, 0)] * 10)
    miss = (track(model, scans)["x"] - scans.scans["x"]).abs()
    assert (miss > 8).sum() <= 2


@pytest.mark.parametrize("mode", MODES)
def test_a_scan_that_hears_nothing_known_has_no_estimate(tower, mode):
    building, model = tower
    scans = standing(building, [(20, 8, 1)] * 5)
    scans = replace(scans, readings=scans.readings[scans.readings["scan"].isin([1, 3])])
    estimates = track(model, scans, mode)
    assert estimates["status"].tolist() == ["unknown", "ok", "unknown", "ok", "unknown"]
    assert estimates["x"].notna().tolist() == [False, True, False, True, False]
    assert list(estimates) == list(model.predict(scans))
    assert set(track(model, scans.take([0, 2]), mode)["status"]) == {"unknown"}
    assert track(model, scans.take([]), mode).empty


def test_degrees_give_the_same_track():
    survey, walks = simulate_walks(Building(), 8), simulate_walks(Building(), 1, seed=1)
    in_metres = score(track(KNNLocator().fit(survey), walks), walks)["mean_error"]
    survey, walks = (
        replace(
            each,
            scans=geometry.to_degrees(each.scans, (8.5, 49.5)),
            access_points=None,
            degrees=True,
        )
        for each in (survey, walks)
    )
    in_degrees = score(track(KNNLocator().fit(survey), walks), walks)["mean_error"]
    assert in_degrees == pytest.approx(in_metres, abs=0.1)


@pytest.mark.parametrize(("method", "coordinates"), [("knn", True), ("radiomap", False)])
def test_rooms_are_tracked(method, coordinates):
    def with_rooms(survey):
        scans = survey.scans.assign(room="room " + (survey.scans["x"] // 8).map("{:.0f}".format))
        return replace(survey, scans=scans if coordinates else scans[["time", "room"]])

    def hits(building):
        model = locator(method).fit(with_rooms(building.survey(spacing=4, scans=2, headings=2)))
        spots = [(x, 8, 0) for x in range(4, 40, 8) for _ in range(30)]
        visit = with_rooms(standing(building, spots))
        tables = [model.predict(visit), *(track(model, visit, mode) for mode in MODES)]
        return [score(table, visit)["room_hit"] for table in tables]

    # One building has only five spots, and a misleading one stays so however long one stands there.
    alone, *tracked = np.mean([hits(Building(noise=2.5, seed=seed)) for seed in range(8)], axis=0)
    assert min(tracked) > alone


@given(st.lists(st.sampled_from([0, 0.001, 1, -3, 20, 500, 1e8]), min_size=1, max_size=8))
def test_any_clock_gives_an_estimate_in_the_building(tower, gaps):
    building, model = tower
    scans = standing(building, [(5 * n, 8, n % 3) for n in range(len(gaps))], np.cumsum(gaps))
    for estimates in (Tracker(model).update(scans), track(model, scans, "smooth")):
        assert estimates["x"].between(-5, 45).all() and estimates["y"].between(-5, 21).all()
        assert estimates["radius"].between(0.1, 60).all()


def test_bad_requests_are_explained(walked):
    model, walks = walked
    with pytest.raises(InputError, match="these scans have none"):
        track(model, replace(walks, scans=walks.scans.drop(columns="time")))
    with pytest.raises(InputError, match="scan 3 has none"):
        track(model, walks.assign(time=walks.scans["time"].mask(walks.scans.index == 3)))
    with pytest.raises(InputError, match="did you mean 'smooth'"):
        track(model, walks, "smoothed")
    with pytest.raises(InputError, match="did you mean 'steps'"):
        track(model, walks, use=["wifi", "step"])
    with pytest.raises(InputError, match="fit this KNNLocator"):
        track(KNNLocator(), walks)
