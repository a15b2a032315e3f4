"""Whole reports, measured in papermill runs of a notebook that imports seaborn and draws a line."""

import nbformat
import papermill
from timing import RTLS, at_most, command_seconds, line, process, seconds


def reports(folder):
    """Reports from nothing, and again with nothing changed."""
    cell = nbformat.v4.new_code_cell("import seaborn\nseaborn.lineplot(x=[0, 1], y=[0, 1])")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), folder / "line.ipynb")
    options = {"kernel_name": "python3", "language": "python", "progress_bar": False}
    # In this process, so without papermill's own start-up: the stricter yardstick.
    unit = seconds(lambda: papermill.execute_notebook(folder / "line.ipynb", None, **options), 3)
    line("one papermill run", f"{unit:.2f} s")

    mannheim = [*RTLS, "report", "mannheim", "--out", folder / "mannheim"]
    time, memory = process(*mannheim)
    at_most(f"Mannheim from nothing ({time:.1f} s)", time / unit, 15, "runs")
    at_most("  its largest process", memory, 2, "GB")
    time = command_seconds(*mannheim)
    at_most(f"Mannheim again ({time:.2f} s)", time / unit, 1, "runs")

    time, memory = process(*RTLS, "report", "ujiindoorloc", "--out", folder / "uji")
    at_most("UJIIndoorLoc from nothing", time, 180, "s")
    at_most("  its largest process", memory, 4, "GB")
