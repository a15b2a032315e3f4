import os
import socket

import pytest
from clusters import dask_cluster
from distributed import Client
from stand_ins import EVERYTHING

from rtlslib.report import executors


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with (
        dask_cluster(tmp_path_factory.mktemp("cluster"), workers=3) as (address, workers),
        Client(address, set_as_default=False) as client,
    ):
        client.wait_for_workers(len(workers))
        yield address, client, {worker.pid: worker for worker in workers}


def test_the_only_holder_of_the_inputs_dies_at_the_start(rtls, project, cluster, monkeypatch):
    address, client, workers = cluster
    submit = Client.submit

    def kill_the_holder(self, function, *args, **options):
        future = submit(self, function, *args, **options)
        if function is bytes:
            future.result()
            (holder,) = client.who_has([future])[future.key]
            workers.pop(client.run(os.getpid, workers=[holder])[holder]).kill()
        return future

    # Padded, so that it is large enough to be sent ahead of the notebooks.
    project.append("office.csv", "\n" * executors._LARGE)
    monkeypatch.setattr(Client, "submit", kill_the_holder)
    alive = len(workers)
    assert project.run(rtls, "--scheduler", address) == EVERYTHING
    assert len(workers) == alive - 1


def test_a_worker_dies_in_a_notebook_that_imports_the_users_module(rtls, project, cluster):
    address, _, workers = cluster
    (project.folder / "helper.py").write_text("VALUE = 7")
    once = project.folder / "once"
    code = f"""import helper, pathlib, psutil, time
if not pathlib.Path({str(once)!r}).exists():
    pathlib.Path({str(once)!r}).touch()
    next(each for each in psutil.Process().parents() if each.pid in {list(workers)}).kill()
    time.sleep(60)
print(helper.VALUE, helper.__file__.startswith({str(project.folder)!r}))"""
    project.chapter("04_each", code)
    assert project.run(rtls, "--scheduler", address) == {"04 a", "08"}
    assert project.printed("04_each-a.ipynb") == "7 False"
    assert project.run(rtls) == set()
    (project.folder / "helper.py").write_text("VALUE = 8")
    assert "04 a" in project.run(rtls, "--scheduler", address)


def test_an_unreachable_scheduler(rtls, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        result = rtls("report", "demo", "--out", tmp_path, "--scheduler", address)
    assert (result.status, result.err) == (1, f"rtls: no Dask scheduler answers at {address}\n")
