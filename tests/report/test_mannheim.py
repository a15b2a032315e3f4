"""The main line on the case study, against figures that were computed without this library."""

import re

import pandas as pd
import pytest

from rtlslib.report.build import build_report
from rtlslib.report.study import load_study

CORRECTED = """\
e1:c0|7|1174.8|271.6791|1.751|622.8803|340.0603
dd:cd|3|1159.2|271.4759|1.790|405.7203|271.4759
both|9|1120.2|213.3267|1.569|416.0003|267.8492
both, weighted|9|1087.8|205.0556|1.542|416.0003|258.8190"""
MAIN_LINE = ["01_cleaning", "02_exploration", "04_modeling", "08_comparison"]


@pytest.fixture(scope="module")
def report(public, tmp_path_factory):
    public("mannheim")
    study = load_study("mannheim", only=MAIN_LINE, notebooks=[], methods=["knn"])
    return build_report(study, tmp_path_factory.mktemp("mannheim"))


def test_the_corrected_rows_to_the_digit(report):
    rows = pd.read_csv(report.with_name("results.csv")).query("protocol == 'corrected'")
    assert rows["configuration"].is_unique
    form = "{configuration}|{k:.0f}|{cv_sse:.1f}|{test_sse:.4f}|{mean_error:.3f}"
    form += "|{test_sse_k1:.4f}|{test_sse_k3:.4f}"
    assert {form.format(**row) for row in rows.to_dict("records")} >= set(CORRECTED.splitlines())


def test_the_first_sheet_answers_the_question(report, browse):
    first = browse(report)[0].inner_text("#abstract")
    assert "Which access points? We pick “both”" in first
    assert "Does weighting the neighbours help? We pick “1/d weights”" in first
    assert "is the mean of about 110 scans at one place. A single scan has a mean error" in first


def test_the_report_holds_the_whole_study(report, browse):
    page, text = browse(report)
    for wanted in (
        *("The survey, to scale", "The variables", "151,392", "5,312", "146,080", "203,185"),
        *("978,443", "914,951", "41,376", "26,961", "5,524", "recorded against rounded"),
        *("Readings per MAC", "MAC against channel", "Readings per position", "of 12 APs"),
        *("heading and MAC at (2, 12)", "side by side", "densities by MAC at (24, 4)"),
        *("Signal statistics", "Standard deviation against mean", "Mean signal by MAC"),
        *("by heading.", "dd:cd is 17 dB weaker", "against distance to the AP", "Manhattan"),
        *("Test readings by position and heading", "error against k", "True and estimated"),
        *("Paired differences", "References", "51f0fe6e1fd091ba"),
    ):
        assert wanted in text
    numbers = [int(number) for number in re.findall(r"^Figure (\d+)\.", text, re.M)]
    assert numbers == list(range(1, page.locator("figure.figure").count() + 1))
    assert page.locator("math").count() > 10
    assert max(path.stat().st_size for path in report.parent.glob("notebooks/*")) < 1_500_000
