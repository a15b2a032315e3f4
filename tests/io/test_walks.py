import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtlslib import InputError, read_survey, splits

START = 1_700_000_000_000
HEADER = [
    "#\tstartTime:1700000000000",
    "#\tSiteName:Mall\tFloorName:F2",
    "#\tBrand:Acme\tModel:P1\t",
]


def wifi(ms, ap, dbm, age=500, ssid="shop"):
    return f"{START + ms}\tTYPE_WIFI\t{ssid}\tAA:00:00:00:00:0{ap}\t{dbm}\t2437\t{START + ms - age}"


def beacon(ms, dbm):
    return (
        f"{START + ms}\tTYPE_BEACON\tFDA5\t1\t2\t-65\t{dbm}\t3.5\tBB:00:00:00:00:01\t{START + ms}"
    )


def record(ms, kind, *values):
    return "\t".join(map(str, [START + ms, f"TYPE_{kind}", *values]))


LINES = [
    record(1000, "WAYPOINT", 10.5, 20.5),
    wifi(500, 1, -40),
    wifi(2000, 1, -50),
    wifi(2000, 2, -60, ssid=""),
    wifi(2000, 3, -70, age=25_000),
    beacon(2500, -80),
    wifi(4000, 2, -65, ssid="咖啡 #1"),
    beacon(4500, -81),
    record(40, "ACCELEROMETER", 0.1, "-3.9E-4", 9.8, 3),
    record(20, "ACCELEROMETER", 0.2, 0.3, 9.7, 3),
    record(20, "MAGNETIC_FIELD", 20.0, 12.0, -40.0, 3),
    record(20, "MAGNETIC_FIELD_UNCALIBRATED", 1, 2, 3, 4, 5, 6, 3),
    record(30, "BLUE", "", "x"),
    record(5000, "WAYPOINT", 18.5, 16.5),
]


def log(folder, lines=LINES, name="east.txt", end="\n"):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(("\n".join([*HEADER, *lines]) + end).encode())
    return path


def test_scans_are_placed_between_their_waypoints(tmp_path):
    scans = read_survey(log(tmp_path)).scans
    np.testing.assert_allclose(scans[["x", "y"]], [[np.nan] * 2, [12.5, 19.5], [16.5, 17.5]])
    assert scans["time"][1] == pd.Timestamp(START + 2000, unit="ms")
    labels = scans[["building", "floor", "device", "walk"]].drop_duplicates()
    assert labels.to_numpy().tolist() == [["Mall", "F2", "Acme P1", "east"]]


def test_stale_readings_go_and_a_beacon_joins_the_next_scan(tmp_path):
    survey = read_survey(log(tmp_path))
    heard = [(scan, ap[:2] + ap[-1], dbm) for scan, ap, dbm in survey.readings.iloc[:, :3].values]
    assert heard == [
        (0, "aa1", -40),
        (1, "aa1", -50),
        (1, "aa2", -60),
        (2, "aa2", -65),
        (2, "bb1", -80),
    ]
    assert survey.readings["ssid"].dropna().tolist() == ["shop", "shop", "咖啡 #1"]
    assert survey.readings["frequency"].dropna().tolist() == [2437] * 4
    assert (survey.source["format"], survey.source["stale"]) == ("walk logs", 1)


def test_sensors_are_kept_in_time_order(tmp_path):
    sensors = read_survey(log(tmp_path)).sensors
    assert sensors["sensor"].tolist() == ["accelerometer", "accelerometer", "magnetic"]
    assert sensors["y"].tolist() == [0.3, -3.9e-4, 12.0]
    assert set(sensors["walk"]) == {"east"}


def test_without_waypoints_only_the_positions_are_missing(tmp_path):
    whole = read_survey(log(tmp_path))
    bare = read_survey(log(tmp_path, [line for line in LINES if "WAYPOINT" not in line]))
    assert bare == whole.assign(x=np.nan, y=np.nan)
    assert bare.sensors.equals(whole.sensors)


def test_a_folder_and_its_zip_read_alike(tmp_path):
    folder = tmp_path / "site"
    folder.mkdir()
    paths = [log(folder, name=name) for name in ("F1/a.txt", "F2/a.txt")]
    (folder / "readme.txt").write_text("Two walks.")
    with zipfile.ZipFile(tmp_path / "site.zip", "w") as archive:
        for path in paths:
            archive.write(path, path.relative_to(folder))
    survey = read_survey(folder)
    assert survey == read_survey(tmp_path / "site.zip")
    assert survey.scans["walk"].tolist() == ["F1/a"] * 3 + ["F2/a"] * 3
    assert "readme.txt is not a walk." in survey.source["notes"]
    assert set(survey.take([4]).sensors["walk"]) == {"F2/a"}


def test_windows_and_compressed_copies_read_alike(tmp_path):
    path = log(tmp_path)
    survey, packed = read_survey(path), tmp_path / "east.txt.gz"
    packed.write_bytes(gzip.compress(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n")))
    assert read_survey(packed) == survey
    assert read_survey(log(tmp_path, end="")) == survey


def test_a_walk_survives_being_written_as_a_table(tmp_path):
    survey = read_survey(log(tmp_path))
    survey.write(tmp_path / "table.csv")
    assert read_survey(tmp_path / "table.csv") == survey


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (wifi(3000, 1, "loud"), "no number in field 5"),
        (record(3000, "WAYPOINT", "NaN", 2), "no number in field 3"),
        (record(3000, "WIFI", "shop"), "fewer than the 7 fields"),
        ("noon\tTYPE_WAYPOINT\t1\t2", "no number in field 1"),
        ("hello", "not a record of this log"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    with pytest.raises(InputError, match=f"east.txt, line 6: .*{cause}"):
        read_survey(log(tmp_path, [*LINES[:2], line, *LINES[2:]]))


def test_a_lost_line_break_loses_nothing(tmp_path):
    whole = read_survey(log(tmp_path))
    for at in range(len(LINES) - 1):
        survey = read_survey(
            log(tmp_path, [*LINES[:at], LINES[at] + LINES[at + 1], *LINES[at + 2 :]])
        )
        assert survey == whole
        assert survey.sensors.equals(whole.sensors)


def test_a_waypoint_out_of_reach_is_left_out(tmp_path):
    survey = read_survey(log(tmp_path, [*LINES, record(3000, "WAYPOINT", 145.5, 18.5)]))
    assert survey == read_survey(log(tmp_path))
    assert "line 18" in survey.source["notes"][0]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(";2437;", ";"),
        lambda text: text.replace("net1", "a;b").replace("net2", ""),
        lambda text: text.replace("\n", "\r\n").strip(),
        lambda text: text + "POSI;16.000;5;0.00000000;0.00000000;0;0\nWIFI;16.5;916.4;net0;02:0",
        lambda text: text.replace("\nACCE", "\nPRES;0.005;900.005;1013.2;0\nACCE"),
    ],
    ids=["no frequency", "odd SSIDs", "no last line break", "cut off", "other sensors"],
)
def test_other_forms_of_a_sensor_log(untidy, read, change):
    text = (untidy / "sensor-log.txt").read_text()
    survey, whole = read(change(text)), read(text)
    assert survey.scans.equals(whole.scans)
    assert survey.fingerprints().equals(whole.fingerprints())


def test_a_log_without_scans_is_refused(tmp_path):
    with pytest.raises(InputError, match="no Wi-Fi scan"):
        read_survey(log(tmp_path, [line for line in LINES if "WIFI" not in line]))


@pytest.mark.parametrize("line", [wifi(6000, 4, -55), beacon(3000, -70)[:-14]])
def test_a_cut_off_last_line_costs_only_itself(tmp_path, line):
    whole = read_survey(log(tmp_path))
    for length in range(1, len(line) - 1, 3):
        survey = read_survey(log(tmp_path, [*LINES, line[:length]], end=""))
        assert survey == whole
        assert any("cut off in line 18" in note for note in survey.source["notes"])


@given(st.permutations(LINES))
def test_the_order_of_the_lines_does_not_matter(tmp_path_factory, lines):
    folder = tmp_path_factory.mktemp("walks")
    assert read_survey(log(folder, lines)) == read_survey(log(folder))


@given(st.integers(0, 900), st.binary(max_size=4))
def test_damage_gives_a_survey_or_a_message(tmp_path_factory, at, junk):
    path = log(tmp_path_factory.mktemp("walks"))
    path.write_bytes(path.read_bytes()[:at] + junk + path.read_bytes()[at + 3 :])
    try:
        assert read_survey(path).readings["dbm"].between(-130, 0).all()
    except InputError as error:
        assert "east.txt" in str(error)


def test_the_mall_has_its_published_size_and_folds_keep_walks_whole(public):
    survey, _ = public("walks")
    walk = survey.scans["walk"]
    assert (walk.nunique(), survey.scans["x"].count()) == (43, 582)
    assert all(set(walk[train]).isdisjoint(walk[held]) for train, held in splits(survey))
