import numpy as np
import pandas as pd
import pytest

import choose
import pool
import trials
import visits
from rtlslib import RadioMapLocator, Survey, score
from rtlslib.models.radiomap import constants
from rtlslib.simulate import Building


@pytest.fixture(scope="module")
def fold():
    building = Building(floors=2)
    train, asked = building.survey(spacing=4, scans=1, headings=2), building.visits(100, scans=1)
    return trials.Fold(train, asked.assign(visit=np.resize(visits.VISITS, len(asked))), train.scans)


def test_the_loss_is_that_of_the_estimator(fold):
    train, asked, _ = fold
    found = RadioMapLocator(select="none", settings=pool.UNTUNED).fit(train).predict(asked)
    loss = pool.loss(pool.examine(trials.Trial("simulated", "a visit", [fold])))
    assert loss == pytest.approx(score(found, asked)["mean_error"], rel=0.02)


def test_folds_keep_what_is_asked_out_of_the_survey(fold):
    survey = fold[0]
    folds = list(trials._folds(survey, survey.position_ids, np.random.default_rng(0)))
    assert len(folds) == trials.FOLDS
    for train, asked, _ in folds:
        assert train.scans.merge(asked.scans, on=["x", "y", "floor"]).empty
        assert set(asked.scans["visit"]) == set(visits.VISITS)
        shares = asked.scans["visit"].value_counts(normalize=True).to_numpy()
        assert shares == pytest.approx(1 / len(visits.VISITS), rel=0.1)


def test_only_a_trial_with_real_gaps_has_them_in_its_plan(fold):
    def widest_gap(**options):
        generator = np.random.default_rng(0)
        folds = trials._folds(fold.train, fold.train.position_ids, generator, **options)
        return max(trials.gaps_of(plan, asked.scans).max() for _, asked, plan in folds)

    assert 0 < widest_gap() < 4 / np.sqrt(2) < widest_gap(gaps=True)


def test_a_routers_bssids_change_together(fold):
    readings = fold.train.readings.astype({"ap": str})
    first = fold.train.aps[0]
    twin = readings[readings["ap"] == first].assign(ap="twin")
    router = visits.routers(Survey(fold.train.scans, pd.concat([readings, twin])))
    assert router["twin"] == router[first]
    assert router.nunique() > len(router) / 2


def test_each_scan_is_asked_again_by_a_weaker_phone(fold):
    asked = visits.revisited(fold.asked, visits.routers(fold.train), np.random.default_rng(0))
    same, later, lower = (asked.take(asked.scans["visit"].eq(v).to_numpy()) for v in visits.VISITS)
    assert lower.xy == pytest.approx(fold.asked.xy)
    assert (same.readings["dbm"] - lower.readings["dbm"]).to_numpy() == pytest.approx(10)
    assert len(later.readings) < len(same.readings) == len(fold.asked.readings)


def test_a_mistyped_constant_is_refused():
    with pytest.raises(SystemExit, match="NEARNES is none of .*NEARNESS"):
        choose.main(["NEARNES"])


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
