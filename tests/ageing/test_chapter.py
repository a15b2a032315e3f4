from dataclasses import replace

import pandas as pd

from rtlslib.io.simulate import Building
from rtlslib.report.build import build_report
from rtlslib.report.case import open_case
from rtlslib.report.revisits import first_and_later
from rtlslib.report.study import load_study


def test_a_survey_with_a_later_visit_gets_the_chapter(tmp_path):
    building = Building()
    old, dead = building.survey(spacing=3, scans=1, headings=2), building.access_points.index[3]
    scans = old.scans.assign(time=old.scans["time"] + pd.Timedelta(days=92))
    both = old.append(building.measure(scans, seed=5).drop([dead]))
    replace(both, scans=both.scans.drop(columns="visit")).write(survey := tmp_path / "survey.csv")
    page = build_report(load_study(survey, only=["12_ageing"]), tmp_path / "out").read_text("utf-8")
    assert "Survey again: at the latest visit (2026-06-02)" in page
    assert f"APs gone or changed: {dead[-5:]}." in page
    assert "after calibration on 20 points" in page
    assert not open_case("demo").features["later_visits"]


def test_the_library_has_nine_later_visits(public):
    public("library-months")
    case = open_case("library-months")
    first, later = first_and_later(case)
    assert case.features["later_visits"] and len(first) == 576 and len(later) == 9
