"""Ways to shrink a survey before it is searched."""

from collections.abc import Callable

from rtlslib.prepare.cleaning import repeats
from rtlslib.prepare.misfits import misfits
from rtlslib.survey import Survey

CONDENSERS: dict[str, Callable[[Survey], Survey]] = {
    "none": lambda survey: survey,
    "means": lambda survey: survey.average(by_heading=True),
    "repeats": lambda survey: survey.take(~repeats(survey)),
    "misfits": lambda survey: survey.take(~misfits(survey)),
}
