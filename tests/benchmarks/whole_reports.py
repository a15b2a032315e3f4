"""Whole reports, measured in papermill runs of a notebook that imports seaborn and draws a line."""

import nbformat
import papermill
from clusters import dask_cluster, report_killing_a_worker
from features import OFFICE
from timing import RTLS, at_most, command_seconds, line, process, seconds

from rtlslib.io.simulate import Building


def reports(folder):
    """Reports from nothing, and again with nothing changed."""
    cell = nbformat.v4.new_code_cell("import seaborn\nseaborn.lineplot(x=[0, 1], y=[0, 1])")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), folder / "line.ipynb")
    options = {"kernel_name": "python3", "language": "python", "progress_bar": False}
    # In this process, so without papermill's own start-up: the stricter yardstick.
    unit = seconds(lambda: papermill.execute_notebook(folder / "line.ipynb", None, **options), 3)
    line("one papermill run", f"{unit:.2f} s")

    time, _ = process(*RTLS, "report", "--train", OFFICE, "--out", folder / "office")
    at_most(f"the office from nothing ({time:.1f} s)", time / unit, 2.8, "runs")

    mannheim = [*RTLS, "report", "mannheim", "--out", folder / "mannheim"]
    time, memory = process(*mannheim)
    at_most(f"Mannheim from nothing ({time:.1f} s)", time / unit, 10, "runs")
    at_most("  its largest process", memory, 2, "GB")
    time = command_seconds(*mannheim)
    at_most(f"Mannheim again ({time:.2f} s)", time / unit, 1, "runs")

    executed = (folder / "mannheim" / "notebooks").glob("*.ipynb")
    time, _ = process(*RTLS, "stitch", *executed, "--out", folder / "stitched")
    at_most(f"Stitching its notebooks ({time:.2f} s)", time / unit, 1, "runs")

    time, memory = process(*RTLS, "report", "ujiindoorloc", "--out", folder / "uji")
    at_most("UJIIndoorLoc from nothing", time, 180, "s")
    at_most("  its largest process", memory, 4, "GB")


def large_report(folder):
    """The report on a survey like Mannheim's, and on one with ten times as many points."""
    measured = []
    for times in (1, 10):
        building, train, test = Building(), *(folder / f"{times}{end}.parquet" for end in "ab")
        (survey := building.survey(spacing=2 / times**0.5, scans=110)).write(train)
        building.visits(scans=110).write(test)
        files = ["--train", train, "--test", test, "--out", folder / str(times)]
        measured.append(process(*RTLS, "report", *files))
        line(f"{len(survey):,} scans", "{:.0f} s, {:.2f} GB".format(*measured[-1]))
    for name, small, large in zip(("time", "memory"), *measured, strict=True):
        at_most(f"  {name}", large / small, 12, "times")


def sweep(folder):
    """A sweep of 60 runs with one job, with two, and on a Dask cluster that loses a worker."""
    (study := folder / "study.yaml").write_text(
        f"train: {OFFICE}\n"
        "configurations:\n  all: {}\n  a: {drop: [0a]}\n  b: {drop: [0b]}\n"
        "  c: {drop: [0c]}\n  d: {drop: [0d]}\n"
        "sweep:\n  metric: [euclidean, manhattan, cosine, sorensen]\n"
        "  weights: [uniform, inverse, inverse-square]\n"
    )
    report = [*RTLS, "report", study, "--out"]
    for jobs in (1, 2):
        line(
            f"--jobs {jobs}",
            f"{process(*report, folder / f'jobs-{jobs}', '--jobs', jobs)[0]:.0f} s",
        )
    with dask_cluster(folder / "cluster") as (address, workers):
        command = [*report, folder / "dask", "--scheduler", address]
        time = seconds(lambda: report_killing_a_worker(command, workers, after=30), 1)
    results = [path.read_bytes() for path in folder.glob("*/results.csv")]
    line(
        "Dask, a worker killed midway",
        f"{time:.0f} s",
        results == results[:1] * 3,
        "same results.csv",
    )
