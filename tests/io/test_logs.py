import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtlslib import InputError, read_survey
from rtlslib.prepare.cleaning import readings_per_ap, without_ad_hoc

LINE = (
    "t=1000;id=00:02:2D:00:00:01;pos=1.0,2.0,0.0;degree=359.2;a4:5e:60:0c:10:0a=-51,2437000000,3\n"
)


def test_a_cut_off_trace_keeps_its_whole_scans(cases):
    survey = read_survey(cases / "cut-off.trace")
    assert survey.readings["dbm"].tolist() == [-51, -67, -51, -67]
    assert survey.scans["heading"].tolist() == [359.2, 359.2]
    assert survey.source["notes"] == ["The file is cut off in line 4, which is left out."]


@pytest.mark.parametrize("length", range(3, len(LINE) - 1, 4))
def test_a_cut_anywhere_loses_only_that_scan(tmp_path, length):
    (path := tmp_path / "log").write_text(LINE * 2 + LINE[:length])
    assert len(read_survey(path)) == 2


@pytest.mark.parametrize(
    "garbled", [LINE.replace("-51", "-5x"), LINE[20:], LINE[:-1] + ";" + LINE, "hello\n"]
)
def test_a_garbled_line_is_named(tmp_path, garbled):
    (path := tmp_path / "log").write_text("# note; with a semicolon\n" + LINE + garbled + LINE)
    with pytest.raises(InputError, match="log, line 3"):
        read_survey(path)


def test_a_missing_file_is_named():
    with pytest.raises(InputError, match="nowhere.txt: no such file"):
        read_survey("nowhere.txt")


@given(
    st.lists(
        st.lists(st.tuples(st.integers(0, 3), st.integers(-99, -20)), max_size=5),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_every_reading_of_a_trace_lands_in_its_scan(tmp_path_factory, scans, line_end):
    lines = [
        ";".join(
            [
                f"t={n}",
                f"pos={n},0,0",
                *(f"00:00:00:00:00:0{ap}={dbm},2.412E9,3,-97" for ap, dbm in heard),
            ]
        )
        for n, heard in enumerate(scans)
    ]
    path = tmp_path_factory.mktemp("trace") / "log"
    path.write_bytes(line_end.join(["# a comment", *lines, ""]).encode())
    survey = read_survey(path)
    found = [
        (n, int(ap[-1]), dbm) for n, ap, dbm in survey.readings[["scan", "ap", "dbm"]].to_numpy()
    ]
    assert found == [(n, *reading) for n, heard in enumerate(scans) for reading in heard]
    assert survey.scans["x"].tolist() == list(range(len(scans)))


def test_mannheim_cleaning_counts(public):
    offline, online = public("mannheim")
    heard = without_ad_hoc(offline)
    counts = readings_per_ap(heard)
    assert [(s.source["lines"], s.source["comment_lines"], len(s)) for s in (offline, online)] == [
        (151_392, 5_312, 146_080),
        (6_832, 240, 6_592),
    ]
    assert (offline.heard == 0).sum() == 6
    assert len(offline.readings) - len(heard.readings) == 203_185
    assert (counts.sum(), len(counts), len(without_ad_hoc(online).readings)) == (
        978_443,
        12,
        43_857,
    )
    assert counts.tolist()[:9] == [
        145862,
        145619,
        132962,
        126529,
        122315,
        121325,
        120339,
        43508,
        19162,
    ]
    kept, kept_online = (survey.keep(counts.index[:7]) for survey in (offline, online))
    assert (len(kept.readings), len(kept_online.readings)) == (914_951, 41_376)
    assert (kept.counts["positions"], kept_online.counts["positions"]) == (166, 60)
    at = pd.Series(kept.heard).groupby([kept.scans["x"], kept.scans["y"]]).sum()
    assert [at[0, 0], at[1, 0], at[2, 0], at[0, 1]] == [5505, 5505, 5506, 5524]


def test_the_other_mannheim_dialect(public_file):
    survey = read_survey(public_file("mannheim-2007/MU.1.5meters.online.trace"))
    assert (len(survey), survey.counts["positions"], survey.has("heading")) == (5_060, 46, False)
    assert survey.readings.iloc[0].tolist() == [0, "00:14:bf:b1:7c:54", -53, 2412, 3]
