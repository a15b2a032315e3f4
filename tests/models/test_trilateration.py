from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares

from rtlslib import BeaconLocator, TrilaterationLocator, evaluate, read_survey, score
from rtlslib.io.simulate import Building
from rtlslib.models.propagation import PARAMETERS, estimate_access_points, path_loss


def misses(noise):
    building = Building(noise=noise, floors=2)
    survey, visits = replace(building.survey(scans=1), access_points=None), building.visits(scans=1)
    off = estimate_access_points(survey)[["x", "y"]] - building.access_points[["x", "y"]]
    located = score(TrilaterationLocator().fit(survey).predict(visits), visits)
    return np.hypot(off["x"], off["y"]).mean(), located["mean_error"]


def test_aps_and_scans_approach_the_truth_as_the_noise_vanishes():
    errors = np.array([misses(noise) for noise in (1, 0.3, 0.03, 0)])
    assert (np.diff(errors, axis=0) < 0).all()
    assert errors[-1].max() < 0.01


def test_agrees_with_scipy():
    building = Building(noise=0.05)
    model, scan = TrilaterationLocator().fit(building.survey(scans=1)), building.visits(1, scans=1)
    aps = model.sites_.set_index("ap").loc[scan.readings["ap"], PARAMETERS].to_numpy()

    def residuals(xy):
        return (
            scan.readings["dbm"] - path_loss(aps, np.tile(xy, (len(aps), 1)), np.zeros(len(aps)))[0]
        )

    expected = least_squares(residuals, scan.xy[0], loss="cauchy", f_scale=6).x
    np.testing.assert_allclose(model.predict(scan)[["x", "y"]].iloc[0], expected, atol=0.01)


def test_one_wild_reading_does_not_decide():
    building = Building(noise=0, routers=10)
    model, visits = TrilaterationLocator().fit(building.survey(scans=1)), building.visits(scans=1)
    wild = visits.readings["dbm"] - 35 * (visits.readings["ap"] == visits.aps[4])
    estimates = model.predict(replace(visits, readings=visits.readings.assign(dbm=wild)))
    assert score(estimates, visits)["median_error"] < 1


def test_the_closest_beacon_is_the_strongest_given_one(cases):
    survey = read_survey(cases / "office.csv", access_points=cases / "access_points.csv")
    scan = read_survey(pd.DataFrame({"a4:5e:60:0c:10:0a": [-45], "a4:5e:60:0c:10:0e": [-70]}))
    assert BeaconLocator().fit(survey).predict(scan).loc[0, ["x", "y", "room"]].tolist() == [
        0,
        0,
        "Küche",
    ]
    estimates = TrilaterationLocator().fit(survey).predict(survey)
    assert score(estimates, survey)["mean_error"] == pytest.approx(1, abs=1)


def test_the_size_of_a_pixel_does_not_matter():
    survey = Building().survey(spacing=4, scans=1, headings=1)
    survey = replace(survey, access_points=None, unit="px")
    small, large = (
        evaluate(TrilaterationLocator(), survey.assign(**survey.scans[["x", "y"]] * scale))["error"]
        for scale in (4, 40)
    )
    assert large.mean() == pytest.approx(10 * small.mean(), rel=0.001)
