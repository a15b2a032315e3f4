"""Radio maps from model files of versions 1 and 2."""

from typing import Any

import numpy as np
from scipy import sparse

from rtlslib import geometry
from rtlslib.models.radiomap.grid import reach
from rtlslib.models.radiomap.locator import PARTS
from rtlslib.models.radiomap.maps import USUAL_NUGGET, RadioMap
from rtlslib.models.radiomap.matching import Matcher
from rtlslib.models.radiomap.scans import Scans
from rtlslib.signals import refill

_TRIALS = 200  # simulated scans on which the old radius and today's are compared
_SHARPER = 1.4  # those versions weighed the evidence this many times as much


def upgrade(version: int, params: dict[str, Any], learnt: dict[str, Any]) -> None:
    """Change a file's parameters and learnt attributes in place."""
    parts = (params["without"],) if isinstance(params["without"], str) else params["without"]
    params["without"] = tuple(part for part in parts if part in PARTS)
    radio, old = _at_cells(learnt["map_"]), learnt["settings_"]
    learnt.update(map_=vars(radio), reach_=1.0)
    learnt["settings_"] = {"nugget": USUAL_NUGGET, "radius": 1.0, "similarity": old["likeness"]}
    if "x" in learnt["cells_"]:
        cells, step = geometry.stacked(learnt["cells_"]), float(learnt["step_"])
        length = max(reach(cells, radio.chance * radio.level), 2 * step)
        learnt.update(step_=step, reach_=length)
        matcher = Matcher(radio, cells, params["without"])
        learnt["settings_"]["radius"] = _radius(version, old, matcher, cells, step, length)
    if params["settings"]:
        params["settings"] = dict(learnt["settings_"])


def _at_cells(old: dict[str, Any]) -> RadioMap:
    """An older map had values at the surveyed points, and weights to carry them to the cells."""
    chance, level, *harmonics = (
        old["interpolation"] @ table.T.tocsr()
        for table in (old["chance"], old["level"], *old["turning"])
    )
    return RadioMap(
        chance=chance.maximum(0).minimum(1),
        level=level,
        harmonics=harmonics,
        variance=old["variance"],
        correlation=old["correlation"].maximum(0),
        gain_variance=old["gain_variance"],
        vote=old["vote"],
        gap=old["remoteness"],
    )


def _radius(
    version: int,
    settings: dict[str, float],
    matcher: Matcher,
    cells: np.ndarray,
    step: float,
    length: float,
) -> float:
    """The factor on today's spread that gives a typical scan the radius of that version."""
    plane, matches = cells[:, :2] @ [1, 1j], matcher.match(_simulated(matcher.map))
    centre, spread = matches.locate(plane, step, length)
    distances = np.abs(plane[matches.cells] - centre[:, None]).clip(step / 2)
    temperature, power, usual = (
        (1 / settings["sharpness"], 0.75, 1) if version == 1 else (2.16, 0.68, 0.1)
    )
    old = np.vecdot(matches.chances(temperature / _SHARPER), distances) ** power
    old *= ((1.01 - matches.similarity) / usual) ** 0.12
    return float(settings["radius"] * np.median(old) / np.median(spread))


def _simulated(radio: RadioMap) -> Scans:
    generator = np.random.default_rng(0)
    cells = generator.choice(np.argsort(radio.gap)[: len(radio.gap) // 2 + 1], _TRIALS)
    chance = radio.chance[cells]
    heard = sparse.csr_array(refill(chance, generator.random(chance.nnz)) < chance).tocoo()
    level = radio.level[cells][heard.coords] + generator.normal(0, radio.variance[heard.col] ** 0.5)
    levels = sparse.csr_array((level, heard.coords), chance.shape)
    headings = np.zeros((_TRIALS, 4), np.float32)
    return Scans(levels, refill(levels, np.ones(levels.nnz)), np.ones(_TRIALS), headings)
