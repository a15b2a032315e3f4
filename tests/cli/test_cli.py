import io
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def locate(rtls, cases, tmp_path):
    def run(survey, scans, *options):
        assert rtls("fit", cases / survey, "-o", tmp_path / "model").status == 0
        return pd.read_csv(
            io.StringIO(rtls("locate", tmp_path / "model", cases / scans, *options).out)
        )

    return run


def test_inspect(rtls, cases):
    facts = json.loads(rtls("inspect", cases / "office-long.csv", "--json").out)
    assert [facts[name] for name in ("scans", "positions", "access_points", "readings")] == [
        45,
        15,
        5,
        175,
    ]
    assert (
        "left out, as neither labels nor dBm: Primary Channel"
        in rtls("inspect", cases / "scan-phone-export.txt").out
    )


def test_a_phone_scan_is_located_in_its_room(locate):
    found = locate("office.csv", "scan-phone-export.txt")
    assert list(found) == ["scan", "x", "y", "floor", "building", "room", "radius", "status"]
    assert found.loc[0, ["room", "status"]].tolist() == ["Küche", "ok"]
    assert np.hypot(found["x"][0] - 5.5, found["y"][0] - 5) < 3


def test_rooms_alone_are_enough(locate):
    assert locate("office-rooms.jsons", "scan-phone-export.txt").loc[0].dropna().tolist() == [
        0,
        "Küche",
        "ok",
    ]


def test_a_scan_from_elsewhere_is_unknown(locate):
    assert locate("office.csv", "scan-elsewhere.csv").loc[0].dropna().tolist() == [1, "unknown"]


def test_degrees_give_errors_in_metres_and_answers_in_degrees(rtls, cases, locate):
    metres, degrees = (
        json.loads(rtls("evaluate", cases / name, "--method", "knn", "--json").out)
        for name in ("office.csv", "office-degrees.csv")
    )
    assert degrees["mean_error"] == pytest.approx(metres["mean_error"], rel=0.01)
    assert metres["validation"] == "cross-validation grouped by position"
    found = locate("office-degrees.csv", "scan-phone-export.txt").loc[0]
    assert [found["x"], found["y"]] == pytest.approx([8.460076, 49.490045], abs=4e-5)


def test_a_bundle_is_its_own_test_set(rtls, public_file):
    settings = ["--set", "k=1", "--set", "metric=manhattan", "--method", "knn", "--json"]
    scores = json.loads(rtls("evaluate", public_file("dsi/DSI1.mat"), *settings).out)
    assert (scores["scans"], scores["mean_error"]) == (348, pytest.approx(4.95, abs=0.01))


def test_a_room_stays_text_in_a_spreadsheet(locate, cases, tmp_path):
    (survey := tmp_path / "s.csv").write_text(
        (cases / "office.csv").read_text("utf-8").replace("Küche", "=1+1")
    )
    assert locate(survey, "scan-phone-export.txt")["room"][0] == "'=1+1"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("evaluate office.csv scan-elsewhere.csv", "scan-elsewhere.csv: the test set shares no AP"),
        ("evaluate office.csv scan-phone-export.txt", "none of the survey's labels"),
        ("evaluate office.csv office-degrees.csv", "degrees"),
        ("evaluate office.csv --method knn --set k=99", "k is 99"),
        ("evaluate office.csv --set metrik=1 --method knn", "did you mean 'metric'"),
        ("evaluate office.csv --set drop=10:0f", "did you mean 'a4:5e"),
        ("evaluate office.csv --group-by user", "no user column"),
        ("evaluate office-rooms.jsons --method trilateration", "needs a survey with coordinates"),
        ("evaluate scan-elsewhere.csv", "no coordinates, rooms or floors"),
        ("fit cut-off.trace -o never", "only one position"),
        ("fit office.csv -o office.csv", "not a model that rtls wrote"),
        ("inspect access_points.csv", "no signal columns"),
        ("inspect office.csv --column rum=room", "did you mean 'room'"),
        ("locate office.csv office.csv", "not an rtlslib model"),
        ("report manheim", "did you mean 'mannheim'"),
    ],
)
def test_bad_input_gets_one_message(rtls, cases, monkeypatch, words, message):
    monkeypatch.chdir(cases)
    result = rtls(*words.split())
    assert (result.status, result.out) == (1, "")
    *notes, refusal = result.err.splitlines()
    assert message in refusal
    assert not any(note.startswith(("rtls:", "Traceback")) for note in notes)


def test_a_stream_is_answered_as_it_arrives_and_survives_a_bad_line(rtls, cases, tmp_path):
    rtls("fit", cases / "office.csv", "-o", model := tmp_path / "model")
    expected = rtls(
        "locate", model, cases / "office-rooms.jsons", "--track", "live"
    ).out.splitlines()
    command = [sys.executable, "-m", "rtlslib", "locate", model, "-", "--track", "live"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        command, **pipes, encoding="utf-8", env=os.environ | {"PYTHONUNBUFFERED": ""}
    ) as stream:
        answers = [stream.stdout.readline().strip()]
        for line in (cases / "office-rooms.jsons").read_text().splitlines()[:5]:
            print(line, file=stream.stdin, flush=True)
            answers.append(stream.stdout.readline().strip())
        rest, messages = stream.communicate(f'{{"t": 1, \n[]\n{line}\n')
    assert answers == expected[:6]
    assert (stream.returncode, rest.count("\n")) == (0, 1)
    assert "line 6: this is not JSON" in messages
    assert "line 7: expected signals" in messages


def test_help_imports_nothing_heavy():
    code = "import sys, rtlslib.cli; rtlslib.cli.parser(); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
