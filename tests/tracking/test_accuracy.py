from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rtlslib import KNNLocator, RadioMapLocator, load_model, score, track
from rtlslib.io.simulate import Building
from rtlslib.io.simulate_walks import simulate_walks
from rtlslib.models import METHODS, locator
from rtlslib.tracking import MODES, held_out_tracks
from rtlslib.validation import Folds


def error(model, walks, *options):
    estimates = track(model, walks, *options) if options else model.predict(walks)
    return score(estimates, walks)["mean_error"]


@pytest.fixture(scope="module")
def surveyed():
    return RadioMapLocator().fit(Building().survey(scans=2, headings=4))


@pytest.mark.parametrize("method", METHODS)
def test_motion_beats_each_scan_alone_and_steps_beat_motion(method):
    building = Building()
    model = locator(method).fit(building.survey(scans=2, headings=4))
    walks = simulate_walks(building, 4, interval=1, seed=1)
    alone = error(model, walks)
    assert error(model, walks, "live", ["wifi"]) < alone
    assert error(model, walks, "smooth") < error(model, walks, "smooth", ["wifi"]) < alone


@pytest.mark.parametrize(("strength", "least", "most"), [(6, 0, 0.75), (0, 0.95, 1.05)])
def test_the_magnetic_map_helps_where_the_field_has_structure(strength, least, most):
    building = Building()
    model = KNNLocator().fit(simulate_walks(building, 20, magnetic=strength))
    walks = simulate_walks(building, 4, magnetic=strength, seed=1)
    for mode in MODES:
        ratio = error(model, walks, mode) / error(model, walks, mode, ["wifi", "steps"])
        assert least < ratio < most


def test_the_field_keeps_a_track_without_wifi(walked):
    model, walks = walked
    by_field = error(model, walks, "live", ["steps", "magnetic"])
    assert by_field < error(model, walks, "live", ["steps"])
    assert by_field < error(model, walks)


@pytest.mark.parametrize(("stay", "seconds"), [(1, 1), (2, 2), (5, 1), (6, 4)])
def test_a_survey_that_jumps_from_point_to_point_comes_to_no_harm(surveyed, stay, seconds):
    spots = np.random.default_rng(0).uniform(0, [40, 16], (180 // stay, 2)).repeat(stay, axis=0)
    times = pd.date_range("2026-03-09", periods=180, freq=f"{seconds}s")
    scans = pd.DataFrame(spots, columns=["x", "y"]).assign(floor=0, heading=0.0, time=times)
    visit = Building().measure(scans)
    for mode in MODES:
        assert error(surveyed, visit, mode) < 1.05 * error(surveyed, visit)


def test_steps_that_point_the_wrong_way_are_set_aside():
    building = Building()
    model = KNNLocator().fit(building.survey(scans=2, headings=4))
    walks = simulate_walks(building, 4, north=90, seed=1)
    for mode in MODES:
        assert error(model, walks, mode) < 1.05 * error(model, walks)


def test_the_unit_changes_nothing():
    def scores(per_metre):
        survey, walks = (
            replace(each, access_points=None).assign(**each.scans[["x", "y"]] * per_metre)
            for each in (simulate_walks(Building(), 8), simulate_walks(Building(), 3, seed=1))
        )
        tracks = held_out_tracks(KNNLocator(), survey, test=walks)
        found = [score(table) for (name, _), table in tracks.items() if name != "each scan alone"]
        return np.array([[each["mean_error"] / per_metre, each["radius_hit"]] for each in found]).T

    (errors, inside), (in_centimetres, inside_too) = scores(1), scores(100)
    np.testing.assert_allclose(in_centimetres, errors, rtol=0.02)
    np.testing.assert_allclose(inside_too, inside, atol=0.02)


@pytest.mark.parametrize("version", [1, 2])
def test_walks_in_older_model_files_are_used(version):
    """The files hold `KNNLocator().fit(simulate_walks(Building(), 6, 40, north=70))`."""
    old = load_model(Path(__file__).parent / "old-formats" / f"{version}.rtls")
    walks = simulate_walks(Building(), 3, 30, north=70, seed=1)
    clues = [["wifi", "steps", "magnetic"], ["wifi", "steps"], ["wifi"]]
    errors = [*(error(old, walks, "smooth", use) for use in clues), error(old, walks)]
    assert (np.diff(errors) > 0).all()


# The most that live and smoothed errors may be, over single scans'. On TETAM, a moving average
# of the first release's estimates gives 0.68.
@pytest.mark.parametrize(
    ("name", "most"), [("tetam", 0.7), ("ipin2016", 1.05), ("library-03", 1.05)]
)
def test_tracking_never_hurts_and_keeps_the_radius_honest(public, name, most):
    survey, visit = public(name)
    tracks = held_out_tracks(RadioMapLocator(), survey, {"all": ("wifi",)}, visit.take(slice(1000)))
    alone, *tracked = map(score, tracks.values())
    for scores in tracked:
        assert scores["mean_error"] < most * alone["mean_error"]
        assert scores["radius_hit"] > min(alone["radius_hit"], 0.9) - 0.05
        assert scores.get("floor_hit", 1) > alone.get("floor_hit", 1) - 0.01


def test_mall_walks_left_out_one_at_a_time(public):
    folds = Folds.draw(public("walks")[0], folds=43)
    model = KNNLocator(k=7, metric="sorensen", representation="powed")
    tracks = held_out_tracks(model, folds, {"all": ("wifi", "steps", "magnetic")})
    alone, mapped, live, smooth = map(score, tracks.values())
    assert alone["scans"] == 582
    assert alone["mean_error"] == pytest.approx(10.07, rel=0.03)
    assert smooth["mean_error"] < live["mean_error"] < 5.0 < mapped["mean_error"] < 6.5
    assert 0.8 < live["radius_hit"] < 0.97 and 0.8 < smooth["radius_hit"] < 0.97


def test_the_radio_map_reaches_between_the_malls_walks(public):
    survey = public("walks")[0]
    held = survey.scans["walk"].isin(survey.scans["walk"].unique()[::4]).to_numpy()
    model, walks = RadioMapLocator().fit(survey.take(~held)), survey.take(held)
    with_map = error(model, walks)
    del model.walks_
    assert with_map < 0.9 * error(model.set_params(), walks)
