import functools
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from rtlslib import read_survey
from rtlslib.cli import main
from rtlslib.io import datasets

os.environ["RTLS_OFFLINE"] = "1"
if "RTLS_DATA" in os.environ:  # tests change directory
    os.environ["RTLS_DATA"] = str(Path(os.environ["RTLS_DATA"]).resolve())

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def public_file():
    """A public file's path. Without it the test skips, or fails where RTLS_REQUIRE_ALL is set."""

    def find(name):
        try:
            return datasets.fetch(name)
        except datasets.MissingData:
            if os.environ.get("RTLS_REQUIRE_ALL"):
                raise
            pytest.skip(f"needs {name} under RTLS_DATA; see data/README.md")

    return find


@pytest.fixture(scope="session")
def public(public_file):
    """A public survey's training and test sets, by name."""

    @functools.cache
    def load(name):
        dataset = datasets.DATASETS[name]
        public_file(dataset.train)
        public_file(dataset.test or dataset.train)
        return datasets.load(name)

    return load


@pytest.fixture(scope="session")
def cases():
    return Path(__file__).parent / "cases"


@pytest.fixture(scope="session")
def office(cases):
    return read_survey(cases / "office.csv")


@pytest.fixture
def rtls(capsys):
    """Run the command in this process: its exit status, output and messages."""

    def run(*words):
        status = main([str(word) for word in words])
        return SimpleNamespace(status=status, **capsys.readouterr()._asdict())

    return run


@pytest.fixture
def nmcli(tmp_path, monkeypatch):
    """A stand-in nmcli on the PATH. Call this with the outputs that it should give in turn."""
    folder = tmp_path / "bin"
    folder.mkdir()
    script = f"""#!/bin/sh
cd "{folder}"
echo "$@" > arguments
next=$(ls output-* | head -n 1)
cat "$next"
[ "$(ls output-* | wc -l)" -eq 1 ] || rm "$next"
"""
    for name, text in {"nmcli": script, "busctl": "#!/bin/sh\nexit 1\n"}.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def prepare(*outputs):
        for old in folder.glob("output-*"):
            old.unlink()
        for number, output in enumerate(outputs):
            (folder / f"output-{number:04}").write_text(output)
        return folder

    return prepare
