"""The chapter on decisions, as a report."""

import re

import pandas as pd

from rtlslib.io.simulate import Building
from rtlslib.report.build import build_report
from rtlslib.report.study import load_study

QUICK = {"methods": ["knn"], "configurations": {"all": {}}, "folds": 2}


def test_a_dense_survey_of_two_floors_is_told_what_it_could_save(tmp_path, browse):
    building = Building(floors=2, routers=4)
    building.survey(spacing=2, scans=2, headings=1).write(train := tmp_path / "train.csv")
    building.visits(points=120, scans=2).write(test := tmp_path / "test.csv")
    chapters = ["04_modeling", "08_comparison", "11_decisions"]
    study = load_study(train, test=test, target=15, only=chapters, **QUICK)
    report = build_report(study, tmp_path / "report")
    text = browse(report)[1]

    scans = pd.read_csv(report.with_name("scans.csv"))
    hits = (scans["error"] <= 15) & (scans["floor"] == scans["true_floor"])
    for floor, own in hits.groupby(scans["true_floor"]):
        assert re.search(rf"floor {floor}\s+{len(own)}\s+{own.mean():.0%}", text)
    assert "The goal of 90% of queries within 15 m is met" in text
    assert "On a similar floor, try 1/" in text
    routers = pd.read_csv(report.with_name("routers.csv"))
    assert sorted(routers["macs"].str.split().str.len()) == [1] * 7 + [2]
    assert f"has {routers['in_smallest_set'].sum()} of the 8 routers" in text


def test_three_rooms_are_too_few_to_promise_anything(cases, tmp_path):
    study = load_study(cases / "office-rooms.jsons", only=["11_decisions"], **QUICK)
    page = build_report(study, tmp_path / "report").read_text("utf-8")
    for wanted in ("Küche", "cannot tell", "No smaller set is surely enough", "No saving"):
        assert wanted in page
    assert "Where would one more access point help?" not in page
