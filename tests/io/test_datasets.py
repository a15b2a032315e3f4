import hashlib
import io
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

from rtlslib.files import DATA
from rtlslib.io import datasets

CONTENT = b"x,y,ap1\n" + b"1,2,-50\n" * 500


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A local host for one public file. Set its `body` to what it should send."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            self.send_response(200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(self.server.body)

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.body, http.requests = CONTENT, 0
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(datasets, "HOST", f"http://127.0.0.1:{http.server_port}")
        monkeypatch.setitem(
            datasets.DOWNLOADS, "a/b.csv", ("pinned/b.csv", hashlib.sha256(CONTENT).hexdigest())
        )
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("RTLS_OFFLINE")
        yield http
        http.shutdown()


def test_a_file_is_downloaded_once(server):
    assert (
        datasets.fetch("a/b.csv").read_bytes() == datasets.fetch("a/b.csv").read_bytes() == CONTENT
    )
    assert server.requests == 1


def test_a_damaged_cache_is_fetched_again(server):
    datasets.fetch("a/b.csv").write_bytes(b"damaged")
    assert datasets.fetch("a/b.csv").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("body", "cause"),
    [(CONTENT[:99], "broke off"), (CONTENT[::-1], "checksum")],
    ids=["broken", "corrupt"],
)
def test_a_bad_download_leaves_nothing(server, tmp_path, body, cause):
    server.body = body
    with pytest.raises(datasets.MissingData, match=f"{cause}.*RTLS_DATA"):
        datasets.fetch("a/b.csv")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_the_data_folder_comes_first_and_offline_forbids_downloads(server, tmp_path, monkeypatch):
    monkeypatch.setenv("RTLS_OFFLINE", "1")
    with pytest.raises(datasets.MissingData, match="RTLS_OFFLINE"):
        datasets.fetch("a/b.csv")
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "b.csv").write_text("mine")
    monkeypatch.setenv("RTLS_DATA", str(tmp_path))
    assert datasets.fetch("a/b.csv").read_text() == "mine"
    assert server.requests == 0


def plainly(path, part):
    """The signals of a public table, read with no rule but its authors' marker."""
    if path.suffix == ".mat":
        signals = loadmat(path)["database"][f"{part.replace('train', 'training')}Macs"][0, 0]
    elif path.stem.endswith("rss"):
        signals = np.loadtxt(path, delimiter=",")
    else:
        if path.suffix == ".zip":
            name = {"train": "trainingData", "test": "validationData"}[part]
            path = io.BytesIO(zipfile.ZipFile(path).read(f"UJIndoorLoc/{name}.csv"))
        signals = pd.read_csv(path).filter(regex=r"(?i)^(wap|mac|rssi_|sensor)").to_numpy()
    return signals.shape[0], signals[signals < 100]


@pytest.mark.parametrize(
    "name", [n for n in datasets.DATASETS if not re.match(r"mannheim|walks|library-\d\d$", n)]
)
def test_public_tables_lose_no_scan_and_no_reading(public, public_file, name):
    for part, survey in zip(("train", "test"), public(name), strict=True):
        scans, dbm = plainly(public_file(getattr(datasets.DATASETS[name], part)), part)
        assert (survey.scans["x"].count(), survey.unit, survey.degrees) == (scans, "m", False)
        np.testing.assert_array_equal(survey.readings["dbm"], dbm)
        assert not survey.has("room")


def test_every_public_survey_is_credited():
    credits = (DATA / "README.md").read_text("utf-8")
    assert [name for name in datasets.DATASETS if f"`{name}`" not in credits] == []
