"""Every method through the library and the command line, on a tiny survey and on real ones."""

from pathlib import Path

from timing import RTLS, at_most, command_seconds, line, process, seconds

from rtlslib import read_survey, save_model
from rtlslib.io import datasets
from rtlslib.models import METHODS, locator

OFFICE = Path(__file__).parents[1] / "cases" / "office.csv"


def features(folder):
    """Seconds to fit and to locate: in the library, then as a command with its start-up."""
    surveys = {"office": (OFFICE, OFFICE)}
    for name in ("tetam", "cetc331", "tut3", "ujiindoorloc"):
        dataset = datasets.DATASETS[name]
        surveys[name] = datasets.fetch(dataset.train), datasets.fetch(dataset.test)
    for name, (train, test) in surveys.items():
        line(f"{name}: inspect", f"{command_seconds(*RTLS, 'inspect', train):.2f} s")
        for method in METHODS:
            _method(folder / "model.rtls", name, method, train, test)
    time, _ = process(*RTLS, "report", "--train", OFFICE, "--out", folder / "office")
    line("office: report", f"{time:.1f} s")


def _method(path, name, method, train, test):
    survey, scans, model = read_survey(train), read_survey(test, part="test"), locator(method)
    fit = seconds(lambda: model.fit(survey), 1)
    locate = seconds(lambda: model.predict(scans), 2)
    save_model(model, path)
    fit_command, memory = process(*RTLS, "fit", train, "-o", path, "--method", method)
    locate_command = command_seconds(*RTLS, "locate", path, test, repeats=1)
    times = f"fit {fit:.2f} / {fit_command:.2f} s, locate {locate:.3f} / {locate_command:.2f} s"
    line(f"{name}: {method}", times)
    if (name, method) == ("ujiindoorloc", "radiomap"):
        at_most("  fitting", fit, 60, "s")
        at_most("  memory", memory, 4, "GB")
        at_most("  1,111 scans", locate, 2, "s")
        at_most("  model file", path.stat().st_size / 1e6, 50, "MB")
