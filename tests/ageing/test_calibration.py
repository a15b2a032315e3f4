import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from rtlslib import InputError, KNNLocator, calibrate, load_model, score
from rtlslib.ageing.calibration import factor
from rtlslib.io.simulate import Building
from rtlslib.metrics import errors
from rtlslib.models import METHODS

BUILDING = Building()
SURVEY = BUILDING.survey(spacing=4, scans=1, headings=4)


@pytest.mark.parametrize("count", [9, 19, 29])
def test_the_factor_is_the_textbooks_order_statistic(count):
    scores = np.random.default_rng(count).lognormal(size=count)
    assert factor(scores, np.arange(count)) == pytest.approx(sorted(scores)[count * 9 // 10])


def test_many_scans_at_one_point_have_one_vote():
    scores = np.r_[np.arange(1.0, 20), np.ones(500)]
    assert factor(scores, np.r_[np.arange(19), np.zeros(500, int)]) == pytest.approx(18, abs=0.5)


@pytest.mark.parametrize("alike", [0, 0.5, 1])
def test_coverage_holds_however_alike_a_points_scans_are(alike):
    generator, point = np.random.default_rng(0), np.arange(200) // 10
    shared, own = generator.normal(size=(2, 500, 200))
    scores = alike**0.5 * shared[:, point] + (1 - alike) ** 0.5 * own
    assert norm.cdf([factor(each, point) for each in scores]).mean() == pytest.approx(
        0.9, abs=0.015
    )


@pytest.mark.parametrize("name", ["dsi1", "library-01", "cetc331", "tetam-revisit"])
def test_twenty_check_points_set_the_radius(name, public, fitted):
    test, generator = public(name)[1], np.random.default_rng(0)
    test = test.take(slice(None, None, 1 + len(test) // 1000))
    table = errors(fitted(name).predict(test), test)
    ratio, point = (table["error"] / table["radius"]).to_numpy(), test.position_ids
    draws = [np.isin(point, generator.permutation(point.max() + 1)[:20]) for _ in range(200)]
    held = [np.mean(ratio[~drawn] <= factor(ratio[drawn], point[drawn])) for drawn in draws]
    assert 0.85 <= np.mean(held) <= 0.95

    calibrated, others = calibrate(fitted(name), test.take(draws[0])), test.take(~draws[0])
    assert score(calibrated.predict(others), others)["radius_hit"] == pytest.approx(held[0], 0.01)


@pytest.mark.parametrize("method", METHODS)
def test_the_model_file_keeps_it(method, rtls, tmp_path):
    noisier = Building(noise=2)
    SURVEY.write(survey := tmp_path / "survey.csv")
    noisier.visits(200, scans=1).write(points := tmp_path / "points.csv")
    run = rtls("fit", survey, "--method", method, "--calibrate", points, "-o", tmp_path / "model")
    assert run.status == 0 and "Calibrated" in run.err
    later = noisier.visits(500, scans=1, seed=2)
    assert 0.85 < score(load_model(tmp_path / "model").predict(later), later)["radius_hit"] < 0.95


def test_only_the_copys_radius_changes_and_a_new_fit_forgets_it():
    model, points = KNNLocator().fit(SURVEY), BUILDING.visits(20, scans=2)
    once = calibrate(model, points)
    plain, estimates = model.predict(points), once.predict(points)
    assert plain["radius"].isna().all()
    pd.testing.assert_frame_equal(plain, estimates.assign(radius=np.nan))
    pd.testing.assert_frame_equal(estimates, calibrate(once, points).predict(points))
    assert once.fit(SURVEY).predict(points)["radius"].isna().all()


def test_unfit_check_points_are_refused_and_nothing_is_saved(rtls, tmp_path):
    SURVEY.write(survey := tmp_path / "survey.csv")
    BUILDING.visits(8).write(few := tmp_path / "few.csv")
    for points, count in ((few, 8), (survey, 0)):
        run = rtls("fit", survey, "--method", "knn", "--calibrate", points, "-o", tmp_path / "m")
        assert run.status == 1 and not (tmp_path / "m").exists()
        assert f"{points}: a 90% radius needs at least 9" in run.err and f"are {count}" in run.err
    with pytest.raises(InputError, match="need coordinates"):
        calibrate(KNNLocator().fit(SURVEY), SURVEY.assign(x=np.nan, y=np.nan))
