from dataclasses import replace

import numpy as np
import pytest

from rtlslib.io.simulate import Building
from rtlslib.prepare.devices import device_offsets
from rtlslib.prepare.misfits import misfits, screen

SURVEY = Building().survey(spacing=4, scans=6, headings=1)
RARE = np.arange(len(SURVEY)) % 6 == 0


def with_a_rare_phone(offset):
    dbm = SURVEY.readings["dbm"] + offset * RARE[SURVEY.readings["scan"]]
    return replace(SURVEY, readings=SURVEY.readings.assign(dbm=dbm)).assign(device=RARE.astype(int))


def test_an_offset_is_recovered():
    offset = device_offsets(with_a_rare_phone(-12))
    assert offset[RARE].mean() - offset[~RARE].mean() == pytest.approx(-12, abs=0.5)


def test_a_phone_that_reads_low_is_no_misfit():
    survey = with_a_rare_phone(-12)
    weight = screen(survey)[1]
    assert not misfits(survey).any()
    assert weight[RARE].mean() == pytest.approx(weight[~RARE].mean(), rel=0.1)


def test_what_is_named_a_misfit_has_little_weight(office):
    scans = office.scans.copy()
    scans.loc[44, ["x", "y"]] = scans.loc[0, ["x", "y"]]
    survey = replace(office, scans=scans)
    weight = screen(survey)[1]
    assert weight[misfits(survey)].max() < 0.1 * np.median(weight)
