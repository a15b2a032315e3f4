import numpy as np
import pytest

import choose
import pool
import trials
from rtlslib import RadioMapLocator, score
from rtlslib.models.radiomap import constants
from rtlslib.simulate import Building


@pytest.fixture(scope="module")
def fold():
    building = Building(floors=2)
    return building.survey(spacing=4, scans=1, headings=2), building.visits(points=100, scans=1)


def test_the_loss_is_that_of_the_estimator(fold):
    train, asked = fold
    found = RadioMapLocator(select="none", settings=pool.UNTUNED).fit(train).predict(asked)
    loss = pool.loss(pool.examine(trials.Trial("simulated", "a visit", [fold])))
    assert loss == pytest.approx(score(found, asked)["mean_error"], rel=0.02)


def test_folds_keep_what_is_asked_out_of_the_survey(fold):
    survey = fold[0]
    folds = list(trials._folds(survey, survey.position_ids, np.random.default_rng(0)))
    assert len(folds) == trials.FOLDS
    for train, asked in folds:
        assert train.scans.merge(asked.scans, on=["x", "y", "floor"]).empty
        assert asked.scans["later"].mean() == pytest.approx(0.5, abs=0.05)


def test_no_test_scan_is_read(public):
    train, test = public("dsi1")
    read = set(map(tuple, trials.training_set("dsi1").xy))
    assert read <= set(map(tuple, train.xy))
    assert set(map(tuple, test.xy)) - read


def test_a_choice_is_written_beside_its_comment(tmp_path, monkeypatch):
    path = tmp_path / "constants.py"
    path.write_text('WEIGHTS = {\n    "heard": (1, 2),\n}\nRANGE = 20.0  # metres\n')
    for name in ("WEIGHTS", "RANGE"):
        monkeypatch.setattr(constants, name, None)
    monkeypatch.setattr(constants, "__file__", str(path))
    choose.keep("RANGE", 40.0)
    choose.keep("WEIGHTS", {"heard": (0.5, -1)})
    assert path.read_text() == 'WEIGHTS = {\n    "heard": (0.5, -1),\n}\nRANGE = 40.0  # metres\n'
