"""A real Dask scheduler and its workers on loopback, each in its own folder."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager


@contextmanager
def dask_cluster(folder, workers=2):
    """Yields the scheduler's address and the workers' processes."""
    processes = []

    def start(name, *words):
        (folder / name).mkdir(parents=True)
        command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        processes.append(subprocess.Popen(command, cwd=folder / name, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "scheduler", "--port", "0", "--scheduler-file", "address.json")
        file = folder / "scheduler" / "address.json"
        while not (file.exists() and file.read_text().endswith("}")):
            assert processes[0].poll() is None
            time.sleep(0.05)
        address = json.loads(file.read_text())["address"]
        for number in range(workers):
            start(f"worker-{number}", "worker", address, "--nthreads", "1", "--no-nanny")
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def report_killing_a_worker(command, workers, after):
    """Run a report, and kill one worker once `after` notebooks are done."""
    with subprocess.Popen(
        [str(word) for word in command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as run:
        messages = [run.stderr.readline() for _ in range(after)]
        workers[0].kill()
        messages += run.stderr.readlines()
    assert run.returncode == 0, "".join(messages)
