import socket
import sys

import pandas as pd
from clusters import dask_cluster, report_killing_a_worker


def test_a_cluster_that_loses_a_worker_gives_the_local_results(rtls, cases, tmp_path):
    # Padded, so that it is large enough to be sent ahead of the tasks.
    (tmp_path / "office.csv").write_bytes((cases / "office.csv").read_bytes() + b"\n" * 2**16)
    (study := tmp_path / "study.yaml").write_text(
        "train: office.csv\nconfigurations: {all: {}}\nsweep: {metric: [cosine, manhattan]}"
    )
    assert rtls("report", study, "--out", tmp_path / "local", "--jobs", 1).status == 0
    with dask_cluster(tmp_path) as (address, workers):
        command = [sys.executable, "-m", "rtlslib", "report", study, "--out", tmp_path / "dask"]
        report_killing_a_worker([*command, "--scheduler", address], workers, after=2)
    local, remote = (tmp_path / name / "results.csv" for name in ("local", "dask"))
    assert local.read_bytes() == remote.read_bytes()
    swept = pd.read_csv(local).query("configuration == 'all' and method == 'knn'")
    assert swept["metric"].tolist() == ["cosine", "manhattan"]


def test_an_unreachable_scheduler(rtls, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        result = rtls("report", "demo", "--out", tmp_path, "--scheduler", address)
    assert (result.status, result.err) == (1, f"rtls: no Dask scheduler answers at {address}\n")
