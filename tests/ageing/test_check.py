import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from rtlslib import InputError, KNNLocator, RegressorLocator, check, save_model, score
from rtlslib.io.simulate import Building
from rtlslib.models import METHODS, locator

BUILDING = Building(routers=8)
APS = list(BUILDING.access_points.index)
WEST, MIDDLE, EAST = APS[2], APS[4], APS[-1]
SURVEY, SCANS = BUILDING.survey(spacing=3, scans=1, headings=4), BUILDING.visits(100, scans=1)


def flagged(model, scans):
    status = check(model, scans).access_points["status"]
    return status[status != "ok"].to_dict()


def unlabelled(scans):
    return replace(scans, scans=scans.scans[[]])


def louder(scans, ap, by):
    readings = scans.readings
    readings = readings.assign(dbm=readings["dbm"] + by * readings["ap"].isin(ap))
    return replace(scans, readings=readings[readings["dbm"] >= -92])


@pytest.fixture(scope="module")
def model():
    return locator("radiomap").fit(SURVEY)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_in_a_model_file_is_checked(method, renamed, rtls, tmp_path):
    save_model(locator(method).fit(SURVEY), tmp_path / "model")
    scans = renamed(unlabelled(SCANS), {WEST: EAST, EAST: WEST, MIDDLE: "fresh"})
    scans.write(tmp_path / "scans.csv")
    found = json.loads(rtls("check", tmp_path / "model", tmp_path / "scans.csv", "--json").out)
    faults = {WEST: "changed", EAST: "changed", MIDDLE: "gone", "fresh": "new"}
    assert found["access_points"] == dict.fromkeys(APS, "ok") | faults
    assert found["survey_again"] and "mean_error" not in found


@pytest.mark.parametrize("by", [-15, 15])
def test_a_louder_ap_has_changed_but_a_louder_phone_changes_nothing(model, by):
    found = check(model, louder(SCANS, [MIDDLE], by)).access_points
    assert found.query("status != 'ok'")["shift"].to_dict() == {MIDDLE: pytest.approx(by, abs=3)}
    assert flagged(model, louder(SCANS, APS, by)) == {}


def test_an_ap_is_gone_only_where_it_should_be_heard_and_that_is_where_to_survey():
    building = Building(width=160, routers=12)
    model = KNNLocator().fit(building.survey(spacing=4, scans=1, headings=2))
    sites, scans = building.access_points, building.visits(300, scans=1)
    dead = list(sites.index[sites["x"] > 130])
    scans = scans.drop(dead)
    far = check(model, scans.take(scans.xy[:, 0] < 40))
    assert set(far.access_points["status"]) == {"ok"} and not far.survey_again
    assert not far.access_points["checked"][dead].any()
    found = check(model, scans)
    assert found.access_points.query("status != 'ok'")["status"].to_dict() == dict.fromkeys(
        dead, "gone"
    )
    (area,) = found.areas.itertuples()
    assert found.survey_again and 90 < area.x_min < sites["x"][dead].min() < area.x_max


def test_a_passing_hotspot_is_not_new(model):
    passing = pd.DataFrame({"scan": [3, 50], "ap": "hotspot", "dbm": -50.0})
    assert flagged(model, replace(SCANS, readings=pd.concat([SCANS.readings, passing]))) == {}


def test_labels_add_the_error(model, rtls, tmp_path):
    save_model(model, tmp_path / "model")
    SCANS.write(tmp_path / "scans.csv")
    error = score(model.predict(SCANS), SCANS)["mean_error"]
    command = ("check", tmp_path / "model", tmp_path / "scans.csv")
    assert json.loads(rtls(*command, "--json").out)["mean_error"] == pytest.approx(error)
    words = rtls(*command).out
    assert f"Mean error {error:.2f} m" in words and "No need to survey again" in words


def test_degrees_and_rooms(renamed):
    def in_degrees(survey):
        x, y = survey.xy.T
        return replace(survey.assign(x=8 + x / 71_700, y=50 + y / 111_200), degrees=True)

    def in_rooms(survey):
        return unlabelled(survey).assign(room=[f"room {x // 8:.0f}" for x in survey.xy[:, 0]])

    scans = unlabelled(SCANS).drop(APS[-3:])
    for form in (in_degrees, in_rooms):
        found = check(locator("radiomap").fit(form(SURVEY)), scans)
        assert list(found.access_points.query("status == 'gone'").index) == APS[-3:]
        if form is in_rooms:
            assert "room 4" in set(found.areas["room"])
        else:
            assert found.areas["x_max"][0] == pytest.approx(8 + 38 / 71_700, abs=5 / 71_700)


def test_scans_that_say_little_or_nothing(model):
    assert flagged(model, SCANS.take([0])) == {}
    elsewhere = check(model, Building(seed=1).visits(30, scans=1))
    assert elsewhere.doubtful == 1 and elsewhere.survey_again
    assert set(elsewhere.access_points["status"]) == {"ok", "new"}
    with pytest.raises(InputError, match="no scan hears an access point"):
        check(model, SCANS.drop(APS))
    with pytest.raises(InputError, match="keeps no record"):
        check(RegressorLocator(Ridge()).fit(SURVEY), SCANS)


@pytest.mark.parametrize("name", ["dsi1", "library-01", "cetc331", "tetam-revisit"])
def test_real_surveys(name, public, fitted, renamed):
    (train, test), model = public(name), fitted(name)
    scans = unlabelled(test.take(slice(None, None, 1 + len(test) // 400)))
    assert len(flagged(model, scans)) <= len(train.aps) / 10

    # The two farthest apart, of the APs that are most often loud.
    dbm = train.fingerprints(model.aps_)
    loud = (dbm > train.readings["dbm"].quantile(0.7)).sum().nlargest(12).index
    sites = np.array([train.xy[dbm[ap].nlargest(10).index].mean(axis=0) @ [1, 1j] for ap in loud])
    one, other = loud[list(divmod(abs(sites - sites[:, None]).argmax(), len(loud)))]
    assert flagged(model, scans.drop([one]))[one] == "gone"
    swapped = flagged(model, renamed(scans, {one: other, other: one}))
    assert swapped[one] == swapped[other] == "changed"


def test_the_librarys_replaced_aps_are_found(public, fitted):
    (old, _), (new, scans) = public("library-01"), public("library-12")
    before, after = (survey.fingerprints().notna().mean() for survey in (old, new))
    found = check(fitted("library-01"), unlabelled(scans.take(slice(None, None, 6))))
    status = found.access_points["status"]
    assert set(status[before.index[before > 0.3].difference(new.aps)]) == {"gone"}
    assert set(status[after.index[after > 0.3].difference(old.aps)]) == {"new"}
    assert found.survey_again
