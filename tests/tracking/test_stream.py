import io
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rtlslib import KNNLocator, read_survey, save_model, track
from rtlslib.io.simulate import Building
from rtlslib.tracking import Tracker, tracker
from rtlslib.tracking.stream import LONGEST_LINE, locate_stream

START = 1_800_000_000_000
MANUAL = Path(__file__).parents[2] / "docs" / "tracking.md"


@pytest.fixture(scope="module")
def model():
    return KNNLocator().fit(Building(floors=2).survey(spacing=4, scans=1))


@pytest.fixture(scope="module")
def line():
    """A JSON line from a device, so many seconds after START, at one of 101 spots."""
    readings = Building(floors=2).visits(101, scans=1).readings.groupby("scan")
    heard = [dict(zip(rows["ap"], rows["dbm"], strict=True)) for _, rows in readings]

    def make(device, seconds, spot=0):
        record = {"d": device, "t": START + 1000 * seconds, "s": {"wifi": heard[spot % 101]}}
        return json.dumps(record).encode() + b"\n"

    return make


def streamed(locate, data):
    warnings = []
    text = "".join(locate_stream(locate, io.BytesIO(data), warnings.append))
    return pd.read_csv(io.StringIO(text)), warnings


def test_5000_devices_get_the_estimates_of_track(model, line, tmp_path):
    data = b"".join(line(f"tag {n % 5000}", n // 5000, n) for n in range(15_000))
    (file := tmp_path / "scans.jsons").write_bytes(data)
    scans, (ours, warnings) = read_survey(file), streamed(Tracker(model).update, data)
    columns = ["x", "y", "floor", "radius"]
    np.testing.assert_allclose(ours[columns], track(model, scans)[columns].astype(float), atol=1e-3)
    assert (ours["x"] - model.predict(scans)["x"]).abs()[5000:].mean() > 0.1
    assert list(ours)[-3:] == ["status", "device", "time"]
    assert ours["device"].tolist() == scans.scans["device"].tolist()
    assert pd.to_datetime(ours["time"]).tolist() == scans.scans["time"].tolist()
    assert not warnings


def test_waiting_lines_are_one_batch(model, line):
    sizes = []

    def locate(scans):
        sizes.append(len(scans))
        return model.predict(scans)

    streamed(locate, line("tag", 0) * 100)
    assert sizes == [100]


def test_a_bad_line_spoils_no_other(model, line):
    long = line("x" * 3 * LONGEST_LINE, 0)
    data = line("a", 0) + b"\n\xff\n" + long + line("=b", 1) + b"[]\r\n" + line("c,d", 2).strip()
    table, warnings = streamed(Tracker(model).update, data)
    assert table[["scan", "device"]].values.tolist() == [[0, "a"], [3, "'=b"], [5, "c,d"]]
    assert [message.split(":")[0] for message in warnings] == ["line 3", "line 4", "line 6"]
    assert "longer than 1 MB" in warnings[1]


def test_a_line_needs_no_device_time_or_known_ap(model, line):
    heard = json.dumps({"s": json.loads(line("", 0))["s"]}).encode()
    table, _ = streamed(Tracker(model).update, heard + b'\n{"s": {"wifi": {"other": -60}}}')
    assert table["status"].tolist() == ["ok", "unknown"]
    assert table["device"].isna().all() and table["time"].notna().all()


def test_silent_devices_are_forgotten_whatever_one_clock_says(model, line, monkeypatch):
    monkeypatch.setattr(tracker, "_SWEEP", 100)
    following, counts = Tracker(model), []
    for minute in range(0, 60, 2):
        passers = b"".join(line(f"passer-by {minute} {n}", 60 * minute) for n in range(100))
        streamed(following.update, passers + line("wrong clock", 10**8))
        counts.append(following.devices)
    assert counts[5:] == [601] * 25  # those of the last ten minutes


def test_the_number_of_devices_has_a_limit(model, line, monkeypatch):
    monkeypatch.setattr(tracker, "MOST_DEVICES", 10)
    following, lone = Tracker(model), Tracker(model)
    for second in range(5):
        passers = b"".join(line(f"passer-by {second} {n}", second) for n in range(8))
        ours, _ = streamed(following.update, line("resident", second, second) + passers)
        theirs, _ = streamed(lone.update, line("resident", second, second))
    assert following.devices == 10
    assert ours["x"][0] == theirs["x"][0]


@contextmanager
def running(*command, **how):
    """A process group that is ended afterwards."""
    with subprocess.Popen(command, start_new_session=True, **how) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, 9)


def test_the_manuals_mqtt_recipe(model, line, tmp_path):
    broker = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
    if not (broker and shutil.which("mosquitto_sub") or os.environ.get("RTLS_REQUIRE_ALL")):
        pytest.skip("needs mosquitto and mosquitto-clients")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    save_model(model, tmp_path / "building.rtls")
    (recipe,) = re.findall(r"^mosquitto_sub .*", MANUAL.read_text("utf-8"), re.M)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    with ExitStack() as stack:
        log = stack.enter_context(running(broker, "-v", "-p", port, stderr=subprocess.PIPE)).stderr
        assert any(b"running" in entry for entry in log)
        how = {"cwd": tmp_path, "env": env, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        rows = stack.enter_context(running("sh", "-c", recipe.replace("1883", port), **how)).stdout
        assert any(b"SUBACK" in entry for entry in log)
        answers = rows.readline()
        sent = [line(f"tag {n % 2}", n, n) for n in range(4)]
        for message in sent:  # each is answered before the next is sent
            publish = ["mosquitto_pub", "-h", "localhost", "-p", port, "-t", "scans/tag", "-s"]
            subprocess.run(publish, input=message.strip(), check=True)
            answers += rows.readline()
    expected, _ = streamed(Tracker(model).update, b"".join(sent))
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(answers)), expected)
