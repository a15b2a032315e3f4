import bz2
import gzip
import lzma
import re
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rtlslib import InputError, Survey, read_access_points, read_survey
from rtlslib.io.readers import delimited


def test_the_reference(office):
    assert office.counts == {"scans": 45, "positions": 15, "access_points": 5, "readings": 175}
    assert office.scans.iloc[0].tolist() == [pd.Timestamp("2026-03-14 09:00"), 1.5, 1.5, "Küche"]
    assert office.take([0]).readings["dbm"].tolist() == [-56, -74, -76]


@pytest.mark.parametrize(
    "form", ["unheard-plus100", "unheard-zero", "unheard-minus110", "spreadsheet", "long"]
)
def test_other_forms_are_the_same_survey(cases, office, form):
    assert read_survey(cases / f"office-{form}.csv") == office


def test_degrees_become_the_same_metres(cases, office):
    survey = read_survey(cases / "office-degrees.csv")
    metres = survey.in_metres(survey.centre).xy
    assert survey.degrees
    np.testing.assert_allclose(metres, office.xy - office.centre, atol=0.04)


def test_a_phone_export(cases):
    scan = read_survey(cases / "scan-phone-export.txt")
    assert scan.scans["time"].tolist() == [pd.Timestamp("2026-03-21 10:15")]
    assert scan.readings["dbm"].tolist() == [-73, -72, -85, -64]
    assert scan.readings["ssid"].dropna().tolist() == ["Büro", "=1+1", "<b>guest</b>"]
    assert set(scan.readings["frequency"]) == {2437}


RESAVED = {
    "tabs": lambda text: text.replace(",", "\t"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "a sep line": lambda text: "sep=,\n" + text,
    "metadata": lambda text: "Building,HQ\nDate,March\n\n" + text,
    "blank lines": lambda text: text.replace("\n", "\n\n  \n"),
    "thousands of blank lines": lambda text: text + "\n" * 70_000,
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "trimmed rows": lambda text: text.replace(",\n", "\n"),
    "spaces": lambda text: text.replace(",", ", "),
    "a repeated header": lambda text: text + text.splitlines()[0] + "\n",
    "a totals row": lambda text: text + "Total,1,2,,-900,-900,-900,-900,-900\n",
    "a units row": lambda text: text.replace("\n", "\n,m,m,,dBm,dBm,dBm,dBm,dBm\n", 1),
    "units in the header": lambda text: text.replace(",x,y,", ",X (m),Y [m],"),
    "minus signs": lambda text: text.replace(",-", ",\u2212"),
    "month first": lambda text: text.replace("2026-03-14", "3/14/2026"),
    "month names": lambda text: text.replace("2026-03-14", "14 Mar 2026"),
    "decomposed accents": lambda text: text.replace("ü", "u\u0308"),
}


@pytest.mark.parametrize("change", RESAVED)
def test_resaving_changes_nothing(cases, office, read, change):
    assert read(RESAVED[change]((cases / "office.csv").read_text("utf-8"))) == office


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_compression(cases, office, read, compress):
    assert read(compress((cases / "office.csv").read_bytes())) == office


@pytest.mark.parametrize("name", ["office.csv", "office-long.csv"])
def test_frames_workbooks_and_parquet(cases, office, tmp_path, name):
    frame = pd.read_csv(cases / name, parse_dates=[0])
    frame.to_parquet(tmp_path / "a")
    frame.to_excel(tmp_path / "b.xlsx", index=False, startrow=2)
    for each in (frame, tmp_path / "a", tmp_path / "b.xlsx"):
        assert read_survey(each) == office


@pytest.mark.parametrize(
    "written",
    [
        *("1773478800", "1773478800000", "1773478800000000000", "1.7734788e+18", "46095.375"),
        *("2026-03-14T10:00:00+01:00", "14.03.26 09:00", "2026/03/14-09:00:00", "20260314_090000"),
        *("202603140900", "20260314090000", "20260314090000000.0", "20260314T090000Z"),
    ],
)
@pytest.mark.parametrize("other", ["", "2026-03-14T09:00:01.5+00:00"])
def test_times(read, written, other):
    survey = read(f"time,ap1\n{written},-50\n{other},-51\n")
    assert survey.scans["time"][0] == pd.Timestamp("2026-03-14 09:00")


def test_date_and_time_in_two_columns(read):
    survey = read("date,time,ap1\n2026-03-14,09:30:00,-50\n")
    assert survey.scans["time"][0] == pd.Timestamp("2026-03-14 09:30")


def test_ids_and_times_are_never_aps(read):
    survey = read(
        "point id,elapsed,z,noise,Lobby,Hall\n-51,0,-20,-95,-50,\n-52,5,-20,-95,-60,-70\n"
    )
    assert survey.aps == ["hall", "lobby"]


def test_zero_is_a_reading_where_another_marker_is_used(read):
    assert read("ap1,ap2\n0,100\n-50,-60\n").readings["dbm"].tolist() == [0, -50, -60]


def test_one_stray_blank_does_not_make_a_floor_a_signal(cases, office, read):
    text = (cases / "office-unheard-minus110.csv").read_text("utf-8")
    assert read(text.replace(",-110", ",", 1)) == office


def test_unusual_names_markers_and_units(read):
    columns = {"Ost": "x", "Nord": "y", "Sender": "ap", "Pegel": "dbm"}
    survey = read(
        "Ost (cm),Nord (cm),Sender,Pegel\n150,200,a,-50\n150,200,b,-1\n",
        columns=columns,
        unheard=-1,
    )
    assert survey.xy.tolist() == [[1.5, 2]]
    assert survey.aps == ["a"]


def test_room_spellings_are_one_room(read):
    assert read("room,ap1\nLab,-50\nlab ,-51\n007,-52\n").scans["room"].tolist() == [
        "Lab",
        "Lab",
        "007",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "x,y,bssid,rssi\n1,1,a,-50\n1,1,b,-60\n1,1,a,-51\n1,1,b,-61\n",
        "scan,x,y,bssid,level\n1,1,1,a,-50\n1,2,1,a,-51\n1,1,1,b,-60\n1,2,1,b,-61\n",
        "time,bssid,rssi\n10.00,a,-50\n10.01,b,-60\n14.00,a,-51\n14.01,b,-61\n",
        "time,bssid,rssi\n09:00,a,-50\n09:00,b,-60\n09:00,a,-51\n09:00,b,-61\n",
        "scan,time,bssid,rssi\n1,0,a,-50\n1,1,b,-60\n1,600,a,-51\n1,601,b,-61\n",
    ],
    ids=[
        "no time",
        "numbered anew at each point",
        "a time a reading",
        "a coarse clock",
        "a revisit",
    ],
)
def test_the_scans_of_a_long_table(read, text):
    assert read(text).matrix().toarray().tolist() == [[-50, -60], [-51, -61]]


def test_a_cut_off_last_row_loses_only_that_scan(cases, office, read):
    survey = read((cases / "office.csv").read_bytes()[:-12])
    assert survey == office.take(slice(44))
    assert "line 46" in survey.source["notes"][0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x,y,ap1\n", "no scans"),
        ("x,y,comment\n1,2,hello\n", "no signal columns"),
        ("x,y,ap1\n\n1,1,-50\nnear door,1,-50\n", "line 4, column 'x': 'near door'"),
        ("x,y,ap1\n1,1,56\n", "line 2, column 'ap1': '56' is not a signal in dBm"),
        ("x,y,ap1\n1,1,-50\n1,5,1,-50\n", "line 3: has 4 cells"),
        ("time,ap1\n01/02/2026 09:00,-50\n", "day or the month first"),
        ('x,y,ap1\n"1,234",1,-50\n', "thousands or decimals"),
        ("bssid,rssi\na,\n", "no row has a signal"),
        ("bssid,signal\na,80\nb,55\n", "a quality cannot be used"),
        ("x,ap1\n1,-50\n", "both x and y"),
        ("x,X,y,ap1\n1,2,3,-50\n", "two columns"),
        ("ap1,AP1\n-50,-60\n", "two columns"),
        ("room,ap1\nKüche,-50\n".encode("cp1252"), "line 2: this is not UTF-8"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01", "binary"),
        (gzip.compress(b"x,y,ap1\n1,1,-50\n", mtime=0)[:-9], "cannot be read"),
        (b"PAR1 and nothing else", "damaged"),
    ],
)
def test_bad_input_names_the_file_and_the_cause(read, text, message):
    with pytest.raises(InputError, match=f"survey.csv.*{message}"):
        read(text)


def test_a_letter_in_a_signal(cases):
    with pytest.raises(InputError, match="line 3, column 'a4:5e:60:0c:10:0a': '-5O'"):
        read_survey(cases / "bad-signal.csv")


def test_access_points(cases):
    assert read_access_points(cases / "access_points.csv").loc["a4:5e:60:0c:10:0e"].tolist() == [
        9,
        5,
    ]
    with pytest.raises(InputError, match="none of these APs"):
        read_survey(cases / "scan-elsewhere.csv", access_points=cases / "access_points.csv")


@pytest.mark.parametrize(("ap", "short"), [("rssi_1", 1), ("WAP007", 7), ("rssi_hall", "Hall")])
def test_an_ap_table_may_shorten_names(ap, short):
    sites = pd.DataFrame({"id": [short], "x": 1, "y": 2})
    survey = read_survey(pd.DataFrame({ap: [-50]}), access_points=sites)
    assert survey.access_points.index.tolist() == [ap.lower()]


@pytest.mark.parametrize("ssid", ["Net", "a,b", ",", '"Home', "5"])
@pytest.mark.parametrize("end", ["", ","])
def test_an_ssid_without_quotes_moves_no_other_cell(read, ssid, end):
    survey = read(f"mac,ssid,channel,rssi,x,y\nap1,{ssid},6,-50,-3,4{end}\nap2,b,6,-60,-3,4{end}\n")
    assert survey.readings[["ssid", "dbm"]].to_numpy().tolist() == [[ssid, -50], ["b", -60]]
    assert survey.xy.tolist() == [[-3, 4]]


def test_nullable_and_categorical_columns(table, office, tmp_path):
    table = table.convert_dtypes().astype({"room": "category"})
    table["time"] = pd.to_datetime(table["time"], utc=True).dt.tz_convert("Asia/Tokyo")
    table.set_index("time").to_parquet(tmp_path / "a")
    assert read_survey(table) == read_survey(tmp_path / "a") == office


def test_lists_in_a_frame_are_refused_with_the_recipe():
    with pytest.raises(InputError, match="recipe in docs/formats.md"):
        read_survey(pd.DataFrame({"room": ["Lab"], "networks": [[{"bssid": "a", "rssi": -50}]]}))


CELLS = ["", "NA", "100", "100.0", "-56", "-7", "-101.0", "0", "127"]


@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=3, max_size=3), min_size=1, max_size=6),
    st.sampled_from(
        ["-60", "-56.5", "-200", "1000", "-", "N", " -5", "-5,-6", '"-5"', "-5x", ".0"]
    ),
    st.sampled_from(["{0},{1},{2}", "Lab,{0},{1},{2}", "{0},,{1},{2}", "{0},{1},{2},007"]),
    st.sampled_from(["\n", "\r\n"]),
)
@settings(max_examples=100)
def test_large_tables_read_as_small_ones_do(tmp_path_factory, rows, last, form, end):
    header = re.sub("Lab|007|(?<=,)(?=,)", "room", form).format("ap1", "ap2", "ap3")
    lines = [header, *(form.format(*row) for row in [*rows, ["-50", "-51", last]])]
    (path := tmp_path_factory.mktemp("large") / "a.csv").write_bytes(end.join(lines).encode())

    def result(large):
        with mock.patch.object(delimited, "_repays_numba", lambda size: large):
            try:
                return read_survey(path)
            except InputError as error:
                return str(error)

    assert result(large=True) == result(large=False)


names = st.text("abc=+-@'\",;|<>$üЖ", min_size=1, max_size=5)
scans = st.lists(
    st.tuples(
        st.integers(-5000, 5000),
        names,
        st.lists(st.tuples(st.sampled_from("pqr"), st.integers(-110, 0), names), max_size=4),
    ),
    min_size=1,
    max_size=6,
)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@given(scans)
def test_a_written_survey_reads_back_equal(tmp_path_factory, suffix, scans):
    survey = Survey(
        pd.DataFrame([(x / 8, 100.0, room) for x, room, _ in scans], columns=["x", "y", "room"]),
        pd.DataFrame(
            [(n, *reading) for n, (*_, heard) in enumerate(scans) for reading in heard],
            columns=["scan", "ap", "dbm", "ssid"],
        ).astype({"scan": int, "ap": "str", "dbm": float}),
    )
    survey.write(path := tmp_path_factory.mktemp("written") / f"survey.{suffix}")
    assert read_survey(path) == survey


@pytest.mark.parametrize("name", ["office-degrees.csv", "office-rooms.jsons", "cut-off.trace"])
def test_read_and_averaged_surveys_read_back_equal(cases, tmp_path, name):
    for survey in (read_survey(cases / name), read_survey(cases / name).average()):
        survey.write(tmp_path / "out.csv")
        assert read_survey(tmp_path / "out.csv") == survey


@given(st.data())
def test_damage_never_gives_a_traceback(tmp_path_factory, cases, data):
    name = data.draw(
        st.sampled_from(["office.csv", "office-long.csv", "office-rooms.jsons", "cut-off.trace"])
    )
    content = bytearray((cases / name).read_bytes()[:900])
    for _ in range(3):
        content[data.draw(st.integers(0, len(content) - 1))] = data.draw(
            st.sampled_from(b'\n",;=x9\xff')
        )
    (path := tmp_path_factory.mktemp("damaged") / "file").write_bytes(content)
    try:
        assert read_survey(path).readings["dbm"].between(-130, 0).all()
    except InputError as error:
        assert str(path) in str(error)
