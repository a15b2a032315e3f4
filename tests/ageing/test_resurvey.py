from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rtlslib import InputError, KNNLocator, RadioMapLocator, load_model, read_survey, score
from rtlslib.io.datasets import LIBRARY_MONTHS
from rtlslib.io.simulate import Building
from rtlslib.prepare import resurvey
from rtlslib.prepare.visits import up_to_date, visits

BUILDING = Building(routers=8)
APS = list(BUILDING.access_points.index)
WEST, MIDDLE, EAST = APS[2], APS[4], APS[-1]
OLD, SCANS = BUILDING.survey(spacing=3, scans=2, headings=2), BUILDING.visits(300, scans=1)
REPLACED, SWAPPED = {WEST: "fresh", MIDDLE: "fresher"}, {WEST: EAST, EAST: WEST}


def again(share=1.0, days=90, seed=5):
    """A later visit to some of the points."""
    scans = OLD.scans.assign(time=OLD.scans["time"] + pd.Timedelta(days=days))
    return some(BUILDING.measure(scans, seed), share, 0)


def some(survey, share, seed):
    count = survey.counts["positions"]
    drawn = np.random.default_rng(seed).permutation(count)[: round(share * count)]
    return survey.take(np.isin(survey.position_ids, drawn))


def without(survey, *columns):
    return replace(survey, scans=survey.scans.drop(columns=list(columns)))


def error(model, scans):
    return score(model.predict(scans), scans)["mean_error"]


def test_a_quarter_of_the_library_surveyed_again_never_hurts(public, fitted):
    old, ratios = public("library-01")[0], []
    for month in LIBRARY_MONTHS[1:]:
        new, scans = public(f"library-{month:02}")
        scans = scans.take(slice(None, None, 5))
        model = RadioMapLocator().fit(old.append(some(new, 0.25, month)))
        ratios.append(error(model, scans) / error(fitted("library-01"), scans))
    assert max(ratios) <= 1.01 and np.mean(ratios) < 1


@pytest.mark.parametrize("names", [REPLACED, SWAPPED], ids=["replaced", "swapped"])
@pytest.mark.parametrize("model", [RadioMapLocator(), KNNLocator()], ids=["radiomap", "knn"])
def test_part_beats_the_old_map_and_all_matches_a_new_one(model, names, renamed):
    scans, part, whole = (renamed(each, names) for each in (SCANS, again(0.25), again()))
    assert error(model.fit(OLD.append(part)), scans) < error(model.fit(OLD), scans)
    assert error(model.fit(OLD.append(whole)), scans) < 1.05 * error(model.fit(whole), scans)


@pytest.mark.parametrize("names", [REPLACED, SWAPPED], ids=["replaced", "swapped"])
@pytest.mark.parametrize("lacks", [["visit"], ["time"], ["visit", "time"], []])
@pytest.mark.parametrize("days", [1, 90])
def test_visits_are_told_apart_however_they_come(names, lacks, days, renamed):
    both = without(OLD.append(renamed(again(0.25, days), names)), *lacks)
    signless = names is SWAPPED and len(lacks) == 2  # wrong labels would look the same
    assert np.array_equal(visits(both), (np.arange(len(both)) >= len(OLD)) * (not signless))


@pytest.mark.parametrize("lacks", [[], ["time"]])
@pytest.mark.parametrize("scans", [1, 3])
def test_wrong_labels_and_unnamed_floors_are_no_later_visit(lacks, scans):
    floors = Building(floors=2).survey(spacing=3, scans=scans, headings=1)
    assert not visits(without(floors, "floor", *lacks)).any()
    survey = without(Building(width=120, routers=12).survey(4, scans, headings=scans), *lacks)
    for seed in range(10):
        generator, xy = np.random.default_rng(seed), survey.xy.copy()
        wrong = generator.random(len(xy)) < 0.03 * (1 + seed)
        xy[wrong] = generator.permutation(xy)[wrong]
        assert not visits(survey.assign(x=xy[:, 0], y=xy[:, 1])).any()


@pytest.mark.parametrize("name", ["cetc331", "dsi1", "tut1"])
def test_coming_back_to_a_room_is_no_later_visit(name, public):
    survey = public(name)[0]
    rooms = [f"{x // 8}, {y // 8}" for x, y in survey.xy]
    assert not visits(without(survey, "x", "y").assign(room=rooms)).any()


@pytest.mark.parametrize("month", [12, 25])
def test_the_librarys_visits_are_told_apart_by_their_signals_alone(month, public):
    old, new = public("library-01")[0], some(public(f"library-{month}")[0], 0.25, month)
    assert visits(without(old.append(new), "visit", "time")).sum() == len(new)


def test_times_outrank_the_order_and_scans_without_one_are_older():
    new = again(0.25)
    assert visits(new.append(OLD)).tolist() == [1] * len(new) + [0] * len(OLD)
    both = without(new.append(without(OLD, "time")), "visit")
    assert visits(both).tolist() == [1] * len(new) + [0] * len(OLD)


@pytest.mark.parametrize(
    "name", ["dsi1", "lib1", "library-18", "tut1", "cetc331", "ipin2016", "ujib1", "tetam", "flat"]
)
def test_a_survey_of_one_visit_is_left_as_it_is(name, public):
    survey = public(name)[0]
    assert up_to_date(survey)[0] is survey


def test_a_new_ap_is_used_once_its_range_is_covered(renamed):
    west = OLD.xy[:, 0] < 20
    first, second = (renamed(again(days=days), {MIDDLE: "fresh"}) for days in (90, 180))
    survey = OLD.append(first.take(west))
    assert up_to_date(survey)[1] == {MIDDLE: resurvey.GONE, "fresh": resurvey.NEW}
    survey, dropped = up_to_date(survey.append(second.take(~west)))
    assert dropped == {MIDDLE: resurvey.GONE}
    assert survey.fingerprints()["fresh"].notna().mean() > 0.9


def test_newer_readings_replace_those_that_disagree_only_there():
    new = again().take(corner := OLD.xy[:, 0] < 10)
    walled = new.readings["dbm"] - 12 * (new.readings["ap"] == MIDDLE)
    survey = up_to_date(OLD.append(replace(new, readings=new.readings.assign(dbm=walled))))[0]
    change = (survey.fingerprints()[MIDDLE][: len(OLD)] - OLD.fingerprints()[MIDDLE]).dropna()
    assert change.groupby(corner[change.index]).mean().tolist() == pytest.approx([0, -12], abs=1)


def test_another_wing_loses_no_ap():
    wing = Building(seed=1).survey(spacing=3, scans=1, headings=2)
    wing = wing.assign(x=wing.scans["x"] + 42, time=wing.scans["time"] + pd.Timedelta(days=90))
    assert KNNLocator().fit(OLD.append(wing)).aps_ == sorted(OLD.aps + wing.aps)


def test_where_every_ap_was_replaced_the_new_ones_are_used(renamed):
    new = renamed(again(0.5), {ap: f"new {ap}" for ap in APS})
    assert KNNLocator().fit(OLD.append(new)).aps_ == new.aps


def test_rooms_without_coordinates(renamed):
    def in_rooms(survey):
        return without(survey, "x", "y").assign(room=[f"{x // 5}" for x in survey.xy[:, 0]])

    both = in_rooms(OLD).append(in_rooms(renamed(again(), REPLACED)))
    assert KNNLocator().fit(both).aps_ == renamed(OLD, REPLACED).aps


@pytest.mark.parametrize("average", [[], ["--average"]])
def test_one_file_several_files_and_a_folder_agree(average, renamed, rtls, tmp_path):
    new, folder = renamed(again(0.25), REPLACED), tmp_path / "visits"
    folder.mkdir()
    OLD.write(folder / "march.csv")
    new.write(folder / "june.csv")
    OLD.append(new).write(one := tmp_path / "both.csv")
    assert read_survey(one) == OLD.append(new)
    errors = []
    for sources in ([one], [folder / "march.csv", folder / "june.csv"], [folder]):
        run = rtls("fit", *sources, *average, "--method", "knn", "-o", tmp_path / "model")
        assert f"Left out (no longer heard): '{WEST}', '{MIDDLE}'." in run.err
        errors.append(error(load_model(tmp_path / "model"), renamed(SCANS, REPLACED)))
    assert errors == pytest.approx([errors[0]] * 3, rel=0.01)


def test_append_matches_labels_and_refuses_other_units():
    both = OLD.append(again(0.1).assign(floor="G"))
    assert both.counts["positions"] == OLD.counts["positions"]
    with pytest.raises(InputError, match="differ in their unit"):
        OLD.append(replace(OLD, unit="px"))


def test_a_few_walked_scans_added_to_a_point_survey_do_not_hurt(public):
    old, walks = public("tetam")
    added = walks.scans["walk"].isin(walks.scans["walk"].unique()[::2]).to_numpy()
    scans, few = walks.take(~added), some(walks.take(added), 0.06, 0)
    before, after = (error(RadioMapLocator().fit(each), scans) for each in (old, old.append(few)))
    assert after <= 1.01 * before
