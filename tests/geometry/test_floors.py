import numpy as np
import pandas as pd
import pytest

from rtlslib import BeaconLocator, Survey, geometry, score


def floors_off(estimated, true):
    truth = Survey.from_fingerprints([[-50]] * len(true), [[0, 0]] * len(true)).assign(floor=true)
    return score(pd.DataFrame({"x": 0, "y": 0, "floor": estimated}), truth)["evaal"] / 4


@pytest.mark.parametrize(
    "names",
    [
        ["01", "1", 1.0, "F1", "1F", "Floor 1", "level_1", "1st floor", "1. OG", "L1"],
        ["G", "0", "00", "EG", "Ground floor", "GF"],
        ["B2", "-2", "2. UG", "Basement 2", -2.0],
        ["Attic", " attic"],
    ],
)
def test_floors_match_however_they_were_typed(names):
    assert floors_off(names, names[1:] + names[:1]) == 0


def test_named_floors_have_their_order():
    assert floors_off(["B1", "G"], ["F1", "G"]) == (2 + 0) / 2
    assert floors_off(["B1"], ["F2"]) == 2  # a building without a ground floor
    assert floors_off(["Attic"], ["F2"]) == 1


def test_rooms_are_not_read_as_floors():
    rooms = pd.Series(["F1", "L1", "1", "01"], name="room")
    assert geometry.spelling(rooms).tolist() == ["f1", "l1", "1", "1"]


def test_the_spacing_is_measured_within_a_floor():
    points = pd.DataFrame({"x": [0, 3, 0.1, 3.1, 0.2], "y": 0, "floor": [1, 1, 2, 2, 3]})
    assert geometry.spacing(points) == pytest.approx(3)


def test_the_beacons_room_is_in_the_beacons_building():
    dbm = np.where(np.eye(4), -40, np.nan)
    survey = Survey.from_fingerprints(dbm, [[0, 0], [9, 0], [0, 0], [9, 0]])
    survey = survey.assign(building=["A", "A", "B", "B"], room=["a1", "a2", "b1", "b2"])
    assert BeaconLocator().fit(survey).predict(survey)["room"].tolist() == ["a1", "a2", "b1", "b2"]
