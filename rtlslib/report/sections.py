"""Cells that run only on a survey that has what they need.

A cell whose first line is `# needs: headings, not test` is skipped unless all of that holds. A
name is a feature of the survey (see `Case.features`) or else a variable of the notebook, which
must be true or not empty. The kernel does the skipping, so it works under any runner.
"""

import re
from collections.abc import Mapping, Sized
from typing import Any

from IPython import get_ipython

from rtlslib.report import show

_features: dict[str, bool] = {}


def introduce(survey: Mapping[str, Any]) -> None:
    """Say which survey this notebook is about, given `Case.about`, and go by its features."""
    if get_ipython():
        _features.update(survey["features"])
        enable()
        show.carry("survey", {"text/markdown": survey["introduction"]}, **survey)


def enable() -> None:
    """Heed `# needs:` from the next cell on. Opening a survey does this too."""
    if _skip not in (transformers := get_ipython().input_transformers_cleanup):
        transformers.append(_skip)


def _skip(lines: list[str]) -> list[str]:
    needs = re.match(r"# needs:(.*)", "".join(lines[:1]))
    known = get_ipython().user_ns | _features
    for need in map(str.strip, needs[1].split(",") if needs else []):
        name = need.removeprefix("not ")
        if name not in known:
            return [f"raise NameError({f'this cell needs {name}, which is not defined'!r})"]
        value = known[name]
        if bool(len(value) if isinstance(value, Sized) else value) != (name == need):
            return [f"__import__('importlib').import_module({__name__!r}).skipped({need!r})"]
    return lines


def skipped(need: str) -> None:
    """What stands in the place of a skipped cell's output."""
    show.carry("skipped", {"text/plain": f"Skipped; this cell needs: {need}."})
