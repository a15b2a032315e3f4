import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from rtlslib import read_survey
from rtlslib.io import capture
from rtlslib.io.nmcli import dbm


def listed(*qualities):
    return "".join(
        rf"A4\:5E\:60\:0C\:10\:0{n}:=Caf\:é\\:Infra:2437 MHz:{quality}: " + "\n"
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


def on_the_bus(folder, *states):
    """A stand-in busctl. A state is LastScan and each AP's LastSeen, in seconds; the last stays."""
    for number, (last_scan, *last_seen) in enumerate(states):
        device = {"LastScan": {"type": "x", "data": last_scan * 1000}}
        objects = {"/Devices/1": {"org.freedesktop.NetworkManager.Device.Wireless": device}}
        for n, seconds in enumerate(last_seen):
            ap = {
                "HwAddress": {"type": "s", "data": f"A4:5E:60:0C:10:0{n}"},
                "LastSeen": {"type": "i", "data": seconds},
            }
            objects[f"/AccessPoint/{n}"] = {"org.freedesktop.NetworkManager.AccessPoint": ap}
        reply = {"type": "a{oa{sa{sv}}}", "data": [objects]}
        (folder / f"state-{number}").write_text(json.dumps(reply))
    script = (folder / "nmcli").read_text().replace("output-", "state-")
    (folder / "busctl").write_text(script)


@pytest.mark.parametrize("previous", [500, 400])
def test_an_ap_that_is_listed_but_no_longer_heard_is_left_out(rtls, nmcli, survey, previous):
    on_the_bus(
        nmcli(listed(80, 70, 60, 50)), [previous], [504, 500, 503, previous - 2, previous - 1]
    )
    assert rtls("capture", survey, "--room", "Lab", "--scans", 1).err == "Scan 1 saved: 2 APs.\n"
    assert [ap[-2:] for ap in read_survey(survey).aps] == ["00", "01"]


def test_a_denied_scan_saves_nothing_of_the_cached_list(rtls, nmcli, survey):
    on_the_bus(nmcli(listed(80, 70)), [500, 500, 500])
    result = rtls("capture", survey, "--room", "Lab", "--scans", 1)
    assert (result.status, "denied" in result.err, survey.exists()) == (1, True, False)


def test_the_connected_ap_is_left_out_and_named_once(rtls, nmcli, survey):
    nmcli(*(listed(quality, 90).removesuffix(" \n") + "*\n" for quality in (50, 60)))
    result = rtls("capture", survey, "--room", "Lab", "--scans", 2)
    assert result.err.count("Leaving out a4:5e:60:0c:10:01") == 1
    assert read_survey(survey).aps == ["a4:5e:60:0c:10:00"]


def test_the_made_up_bssids_of_iwd_are_refused(rtls, nmcli, survey):
    nmcli(listed(80) + r"00\:01\:02\:00\:00\:07:Office:Infra:2417 MHz:70: " + "\n")
    assert "iwd" in rtls("capture", survey, "--room", "Lab").err
    assert not survey.exists()


def resaved(text, sep=",", decimal=".", encoding="utf-8", columns=slice(None), **options):
    table = pd.read_csv(text, decimal=",").iloc[:, columns]
    return table.to_csv(index=False, sep=sep, decimal=decimal, **options).encode(encoding)


@pytest.mark.parametrize(
    "saved_as",
    [
        "captured-decimal-comma.csv",
        "captured-serial-time.csv",
        {"sep": ";", "decimal": ",", "encoding": "utf-8-sig", "lineterminator": "\r\n"},
        {"sep": "\t", "header": [f" {name.title()}" for name in capture.COLUMNS]},
        {"quoting": 1, "columns": slice(None, None, -1)},
    ],
)
def test_a_file_that_a_spreadsheet_saved_grows_rightly(rtls, nmcli, cases, survey, saved_as):
    if isinstance(saved_as, str):
        survey.write_bytes((cases / "untidy" / saved_as).read_bytes())
    else:
        survey.write_bytes(resaved(cases / "untidy" / "captured-decimal-comma.csv", **saved_as))
    before, old = survey.read_bytes(), read_survey(survey)
    nmcli(listed(50))
    assert rtls("capture", survey, "--at=5.125,-4", "--room", "Café", "--scans", 1).status == 0
    grown = read_survey(survey)
    assert survey.read_bytes().startswith(before)
    assert grown.take([0, 1]) == old
    assert grown.scans.loc[2, ["x", "y", "room"]].tolist() == [5.125, -4, "Café"]
    assert abs(grown.scans["time"][2] - pd.Timestamp.now()) < pd.Timedelta(days=1)


def test_captures_at_once_lose_no_scan(survey, monkeypatch):
    levels = iter(range(-99, 0))
    heard = pd.DataFrame({"ap": ["a4:5e:60:0c:10:00"]})
    monkeypatch.setattr(capture.nmcli, "scan", lambda: (heard.assign(dbm=next(levels)), []))

    def in_room(room):
        return list(capture.capture_scans(survey, {"room": room}, lambda _: False, 10))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(in_room, "ABC"))
    saved = read_survey(survey)
    assert saved.scans["room"].value_counts().to_dict() == {"A": 10, "B": 10, "C": 10}
    assert sorted(saved.readings["dbm"]) == list(range(-99, -69))
