from pathlib import Path

import pytest

from rtlslib import read_survey
from rtlslib.io import capture
from rtlslib.io.nmcli import dbm


def listed(*qualities):
    return "".join(
        rf"A4\:5E\:60\:0C\:10\:0{n}:=Caf\:é\\:Infra:2437 MHz:{quality}" + "\n"
        for n, quality in enumerate(qualities)
    )


@pytest.fixture(autouse=True)
def survey(tmp_path, monkeypatch):
    monkeypatch.setattr(capture.time, "sleep", lambda _: None)
    return tmp_path / "survey.csv"


def test_the_scale_is_undone_exactly():
    for level in range(-100, -39):
        assert dbm(100 - int(100 * abs(level + 40) / 60)) == level  # NetworkManager's own formula


def test_scans_are_appended_with_their_labels(rtls, nmcli, survey):
    laptop = r"02\:00\:00\:00\:00\:01:laptop:Ad-Hoc:2412 MHz:90" + "\n"
    folder = nmcli(listed(84, 50) + laptop, listed(84, 50), listed(82, 50), listed(20, 90))
    assert rtls("capture", survey, "--at", "3,4", "--room", "Lab", "--scans", 2).status == 0
    assert rtls("capture", survey, "--at=-9,4", "--floor", 2, "--scans", 1).status == 0
    saved = read_survey(survey)
    assert saved.matrix().toarray().tolist() == [[-50, -70], [-51, -70], [-88, -46]]
    assert saved.xy.tolist() == [[3, 4], [3, 4], [-9, 4]]
    assert saved.readings.loc[0, ["ap", "ssid", "frequency"]].tolist() == [
        "a4:5e:60:0c:10:00",
        "=Caf:é\\",
        2437,
    ]
    assert saved.has("time", "device", "room", "floor")
    assert ",'=Caf" in survey.read_text("utf-8")
    assert "--rescan yes" in (folder / "arguments").read_text()


def test_scans_so_far_survive_a_radio_that_only_repeats(rtls, nmcli, survey):
    nmcli(listed(80), listed(70))
    result = rtls("capture", survey, "--room", "Lab", "--scans", 5)
    assert (result.status, len(read_survey(survey))) == (1, 2)
    assert "keeps repeating" in result.err


def test_it_speaks_up_when_the_label_seems_wrong(rtls, nmcli, survey):
    nmcli(listed(90, 30), listed(88, 32), listed(91, 29), listed(30, 90))
    at = ["capture", survey, "--at", "1,1", "--scans"]
    assert "resemble" not in rtls(*at, 2).err + rtls(*at, 1).err
    assert "does not resemble" in rtls(*at, 1).err


def test_without_a_radio_it_points_to_the_alternative(rtls, nmcli, survey, monkeypatch):
    nmcli("")
    assert "hears no Wi-Fi" in rtls("capture", survey, "--room", "Lab").err
    monkeypatch.setenv("PATH", "")
    assert "--from FILE" in rtls("capture", survey, "--room", "Lab").err
    assert not survey.exists()


def test_an_export_is_added_once(rtls, cases, survey):
    words = ["capture", survey, "--at", "5.5,5", "--from", cases / "scan-phone-export.txt"]
    assert [rtls(*words).status for _ in range(2)] == [0, 1]
    assert read_survey(survey) == read_survey(cases / "scan-phone-export.txt").assign(x=5.5, y=5.0)


def test_another_kind_of_file_is_left_alone(rtls, cases, survey):
    survey.write_bytes(before := (cases / "office.csv").read_bytes())
    assert "no capture file" in rtls("capture", survey, "--room", "Lab").err
    assert survey.read_bytes() == before


def test_a_released_capture_file_opens_and_grows(rtls, nmcli, survey):
    survey.write_bytes((Path(__file__).parents[1] / "cases" / "captured.csv").read_bytes())
    nmcli(listed(50))
    rtls("capture", survey, "--room", "Hall", "--scans", 1)
    assert read_survey(survey).scans["room"].tolist() == ["Lab", "Lab", "Hall"]
