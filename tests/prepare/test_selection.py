"""Which APs and scans to distrust."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rtlslib import KNNLocator, RadioMapLocator, Survey
from rtlslib.io.simulate import Building
from rtlslib.prepare import summaries
from rtlslib.prepare.cleaning import repeats, without_ad_hoc
from rtlslib.prepare.misfits import misfits
from rtlslib.prepare.selection import suspect_aps
from rtlslib.prepare.summaries import thin_spots
from rtlslib.prepare.twins import find_twins

SURVEY = Building().survey(spacing=4, scans=6, headings=1)
NOISE = np.random.default_rng(0).normal(size=len(SURVEY))


def with_ap(survey, dbm, ssid="Office"):
    extra = pd.DataFrame({"scan": range(len(survey)), "ap": "extra", "dbm": dbm, "ssid": ssid})
    return Survey(survey.scans, pd.concat([survey.readings.astype({"ap": "str"}), extra]))


@pytest.mark.parametrize(
    ("dbm", "ssid", "reason"),
    [
        (-45 - SURVEY.xy[:, 0], "Work iPhone", "hotspot"),
        (-45 + 3 * NOISE, "Office", "distant"),
        (-91 + NOISE, "Office", "weak"),
        (-72 - SURVEY.xy[:, 0] / 4 + 9 * NOISE, "Office", "unstable"),
    ],
    ids=["name", "travels", "weak", "unstable"],
)
def test_each_sign_flags_only_its_ap(dbm, ssid, reason):
    suspects = suspect_aps(with_ap(SURVEY, dbm, ssid))
    assert list(suspects.index) == ["extra"]
    assert reason in suspects["extra"]


def test_the_default_method_leaves_out_a_travelling_hotspot(office):
    assert RadioMapLocator().fit(office).dropped_ == {}
    assert list(RadioMapLocator().fit(with_ap(office, -40 + 3 * NOISE[:45])).dropped_) == ["extra"]


def test_the_simulated_twins_are_found():
    survey = replace(SURVEY, access_points=None)
    assert find_twins(survey) == {"02:00:5e:00:00:01": "02:00:5e:00:00:00"}
    assert len(KNNLocator(select="routers").fit(survey).aps_) == 6


def test_close_addresses_and_correlation_do_not_make_twins(public):
    twins = find_twins(without_ad_hoc(public("mannheim")[0]))
    assert twins["00:0f:a3:39:dd:cd"] == "00:0f:a3:39:e1:c0"
    assert not any("97:" in ap for pair in twins.items() for ap in pair)


def test_a_forgotten_reference_point_is_pointed_at(office):
    assert not misfits(office).any()
    scans = office.scans.copy()
    scans.loc[44, ["x", "y"]] = scans.loc[0, ["x", "y"]]
    assert np.flatnonzero(misfits(replace(office, scans=scans))).tolist() == [44]


def test_a_whole_point_under_the_previous_label_is_pointed_at(office):
    scans = office.scans.copy()
    scans.loc[6:8, ["x", "y"]] = scans.loc[5, ["x", "y"]].tolist()
    assert np.flatnonzero(misfits(replace(office, scans=scans))).tolist() == [6, 7, 8]


def test_repeats_are_those_of_the_same_device():
    scans = pd.DataFrame({"device": ["a", "b", "a", "a", "a"]})
    readings = pd.DataFrame({"scan": range(5), "ap": "x", "dbm": [-50.0, -50, -50, -51, -50]})
    assert repeats(Survey(scans, readings)).tolist() == [False, False, True, False, False]


def test_condensing_shrinks_the_model(office):
    assert KNNLocator(condense="means").fit(office).size == 15


def test_a_device_offset_is_recovered():
    device = pd.Series(np.arange(len(SURVEY)) % 2)
    lower = SURVEY.readings["dbm"] - 6 * (SURVEY.readings["scan"] % 2)
    offsets = summaries.offsets(replace(SURVEY, readings=SURVEY.readings.assign(dbm=lower)), device)
    assert offsets["offset (dB)"].tolist() == pytest.approx([3, -3], abs=0.25)


def test_statistics_agree_with_numpy(office):
    row = summaries.signal_statistics(office).query("x == 1.5 and y == 1.5").iloc[0]
    dbm = [-56, -57, -55]
    expected = [
        np.median(dbm),
        np.mean(dbm),
        3,
        np.std(dbm, ddof=1),
        np.ptp(np.percentile(dbm, [25, 75])),
    ]
    assert row[["median", "mean", "count", "sd", "iqr"]].tolist() == pytest.approx(expected)


def test_a_lonely_point_is_a_thin_spot():
    places = summaries.positions(SURVEY)
    places.loc[0, "x"] = -40
    assert thin_spots(places).to_dict() == {0: "far from other points"}


@pytest.mark.parametrize(("bands_known", "least"), [(True, 4), (False, 3)])
def test_the_two_bands_of_a_router_are_twins(bands_known, least):
    building = Building()
    survey = replace(building.survey(spacing=2, scans=2, headings=1), access_points=None)
    parts, sites = [survey.readings.astype({"ap": "str"})], building.access_points.iloc[2:6]
    shadows = 3 * building.smooth_field(survey.xy, 4, 3.0, stream=9)  # 5 GHz meets other walls
    for (mac, site), shadow in zip(sites.iterrows(), shadows.T, strict=True):
        metres = np.hypot(*(survey.xy - site[["x", "y"]].to_numpy(float)).T)
        dbm = -46 - 15 * np.log10(metres**2 + 1) + shadow
        band = {"scan": range(len(survey)), "ap": mac[:-1] + "4", "dbm": dbm, "frequency": 5180.0}
        parts.append(pd.DataFrame(band)[dbm > -88])
    readings = pd.concat(parts) if bands_known else pd.concat(parts).drop(columns="frequency")
    twins = find_twins(replace(survey, readings=readings))
    assert all(mac[:-1] == router[:-1] for mac, router in twins.items())
    assert sum(mac.endswith("4") for mac in (*twins, *twins.values())) >= least
