import pytest

from rtlslib import KNNLocator, score, track
from rtlslib.io.simulate import Building
from rtlslib.io.simulate_walks import simulate_walks
from rtlslib.models import METHODS, locator
from rtlslib.tracking import MODES, held_out_tracks
from rtlslib.validation import Folds


def error(model, walks, *options):
    estimates = track(model, walks, *options) if options else model.predict(walks)
    return score(estimates, walks)["mean_error"]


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


def test_mall_walks_left_out_one_at_a_time(public):
    folds = Folds.draw(public("walks")[0], folds=43)
    model = KNNLocator(k=7, metric="sorensen", representation="powed")
    tracks = held_out_tracks(model, folds, {"all": ("wifi", "steps", "magnetic")})
    alone, mapped, live, smooth = (score(table, folds.queries) for table in tracks.values())
    assert alone["scans"] == 582
    assert alone["mean_error"] == pytest.approx(10.07, rel=0.03)
    assert smooth["mean_error"] < live["mean_error"] < 5.0 < mapped["mean_error"] < 6.5
    assert 0.8 < live["radius_hit"] < 0.97 and 0.8 < smooth["radius_hit"] < 0.97
