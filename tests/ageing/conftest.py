import functools
from dataclasses import replace

import pytest

from rtlslib import RadioMapLocator


@pytest.fixture(scope="package")
def fitted(public):
    """The default model of a public survey."""
    return functools.cache(lambda name: RadioMapLocator().fit(public(name)[0]))


@pytest.fixture(scope="package")
def renamed():
    """A survey in which some APs go by other names."""

    def rename(survey, names):
        ap = survey.readings["ap"].astype("str").replace(names)
        return replace(survey, readings=survey.readings.assign(ap=ap))

    return rename
