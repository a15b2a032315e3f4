import numpy as np
import pytest

from rtlslib import KNNLocator
from rtlslib.io.simulate import Building
from rtlslib.io.simulate_walks import simulate_walks
from rtlslib.models.walks import WalkMap
from rtlslib.models.walks.steps import Steps, seconds


@pytest.fixture(scope="module")
def sensors():
    return simulate_walks(Building(), walks=1, seconds=50, magnetic=0).sensors


def test_every_step_is_found_and_feels_the_earths_field(sensors):
    steps = Steps.detect(sensors)
    assert len(steps.times) == pytest.approx(50 * 1.8, abs=2)
    np.testing.assert_allclose(steps.fields.mean(axis=0), [30, -40], atol=0.3)


def test_a_phone_at_rest_takes_no_step(sensors):
    noise = np.random.default_rng(0).normal(9.81, 0.3, len(sensors))
    resting = sensors.assign(z=sensors["z"].mask(sensors["sensor"] == "accelerometer", noise))
    assert len(Steps.detect(resting).times) == 0


def test_silent_sensors_are_not_taken_for_standing_still(sensors):
    clock = seconds(sensors["time"])
    start = clock.min()
    steps = Steps.detect(sensors[(clock < start + 20) | (clock > start + 30)])
    assert len(steps.between(start + 10, start + 15).strides) == 9
    assert steps.between(start + 18, start + 32) is None
    assert Steps.detect(sensors[sensors["sensor"] != "rotation"]).between(start, start + 5) is None


def test_the_stride_and_the_maps_north_are_learnt():
    survey = simulate_walks(Building(), north=70)
    walks = WalkMap(KNNLocator().fit(survey).walks_)
    assert np.degrees(np.angle(walks.gain)) == pytest.approx(-70, abs=5)
    strides = [Steps.detect(samples).strides for _, samples in survey.sensors.groupby("walk")]
    assert np.median(np.abs(walks.gain * np.concatenate(strides))) == pytest.approx(0.65, abs=0.04)


def test_only_a_field_with_structure_is_trusted():
    trust = {
        strength: KNNLocator()
        .fit(simulate_walks(Building(), magnetic=strength))
        .walks_["magnetic"]["trust"]
        for strength in (0, 6)
    }
    assert trust[0].max() < 0.2 and trust[6].min() > 0.8


def test_samples_may_come_in_any_order(sensors):
    shuffled = sensors.sample(frac=1, random_state=0)
    np.testing.assert_array_equal(Steps.detect(shuffled).strides, Steps.detect(sensors).strides)
