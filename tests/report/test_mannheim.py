import re

import pandas as pd
import pytest

from rtlslib.report.runner import build_report
from rtlslib.report.study import load_study

EXPECTED = """\
published|e1:c0|6|1197.6|272.4092|1.762|659.4003|306.7025
published|dd:cd|7|1002.6|258.0750|1.709|411.6403|270.4581
published|both|8|1458.6|235.1959|1.616|510.4003|244.2070
published|both, weighted|9|1396.1|227.4423|1.575|510.4003|243.6695
corrected|e1:c0|7|1174.8|271.6791|1.751|622.8803|340.0603
corrected|dd:cd|3|1159.2|271.4759|1.790|405.7203|271.4759
corrected|both|9|1120.2|213.3267|1.569|416.0003|267.8492
corrected|both, weighted|9|1087.8|205.0556|1.542|416.0003|258.8190"""


@pytest.fixture(scope="module")
def report(public, tmp_path_factory):
    public("mannheim")
    return build_report(load_study("mannheim"), tmp_path_factory.mktemp("mannheim"))


def test_all_eight_rows_to_the_digit(report):
    rows = pd.read_csv(report.with_name("results.csv")).query("method == 'knn'")
    form = "{protocol}|{configuration}|{k:.0f}|{cv_sse:.1f}|{test_sse:.4f}|{mean_error:.3f}"
    form += "|{test_sse_k1:.4f}|{test_sse_k3:.4f}"
    assert {form.format(**row) for row in rows.to_dict("records")} >= set(EXPECTED.splitlines())


def test_the_radio_map_beats_the_study(report):
    rows = pd.read_csv(report.with_name("results.csv")).query("method == 'radiomap'")
    assert rows.set_index("configuration").loc["every AP heard", "test_sse"] < 205


def test_the_report_holds_the_whole_study(report, browse):
    page, text = browse(report)
    for wanted in (
        *("The floor plan", "The variables", "151,392", "5,312", "146,080", "203,185", "978,443"),
        *("914,951", "41,376", "26,961", "5,524", "recorded against rounded", "Readings per MAC"),
        *("MAC against channel", "Readings per position", "each MAC at (2, 12)", "side by side"),
        *("heading at (24, 4)", "Signal statistics", "Standard deviation against mean"),
        *("Mean signal of each MAC", "at several headings", "dd:cd is 17 dB weaker"),
        *("against distance to the AP", "Test readings by position and heading", "Manhattan"),
        *("against k for “dd:cd”", "its estimate for “both, weighted”", "Paired differences"),
        *("reproduces exactly", "10 of the 60", "References", "51f0fe6e1fd091ba"),
    ):
        assert wanted in text
    numbers = [int(number) for number in re.findall(r"^Figure (\d+)\.", text, re.M)]
    assert numbers == list(range(1, page.locator("img").count() + 1))
    assert page.locator("math").count() > 10
    assert report.stat().st_size < 4_000_000
