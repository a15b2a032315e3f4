import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from rtlslib.geometry import geometric_median


@given(seed=st.integers(0, 1000), origin=st.sampled_from([0, 4e6j]))
def test_it_has_the_least_softened_error(seed, origin):
    generator = np.random.default_rng(seed)
    places, masses = generator.normal(0, 10, (20, 2)) @ [1, 1j], generator.random(20)
    least = minimize(lambda xy: masses @ np.hypot(abs(places - xy @ [1, 1j]), 2), [0, 0]).x
    found = geometric_median(places + origin, masses, softness=2, steps=100) - origin
    assert abs(found - least @ [1, 1j]) < 0.01


def test_each_row_has_its_own_and_a_far_minority_does_not_pull():
    places, chances = np.array([[0, 100j], [5, 105]]), np.array([[0.9, 0.1], [0.1, 0.9]])
    found = geometric_median(places, chances, softness=1, steps=8)
    np.testing.assert_allclose(found, [0, 105], atol=0.2)
