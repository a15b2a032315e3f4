import pytest

from rtlslib import KNNLocator
from rtlslib.io.simulate import Building
from rtlslib.io.simulate_walks import simulate_walks


@pytest.fixture(scope="session")
def walked():
    """A model fitted on walks, and two later walks."""
    building = Building()
    return KNNLocator().fit(simulate_walks(building, 16)), simulate_walks(building, 2, 30, seed=1)
