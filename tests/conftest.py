import functools
import os
from pathlib import Path

import pytest
from hypothesis import settings

from rtlslib import datasets, read_survey

os.environ["RTLS_OFFLINE"] = "1"
if "RTLS_DATA" in os.environ:  # tests change directory
    os.environ["RTLS_DATA"] = str(Path(os.environ["RTLS_DATA"]).resolve())

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def public_file():
    """A public file's path. Without it the test skips, or fails where RTLS_REQUIRE_DATA is set."""

    def find(name):
        try:
            return datasets.fetch(name)
        except datasets.MissingData:
            if os.environ.get("RTLS_REQUIRE_DATA"):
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
