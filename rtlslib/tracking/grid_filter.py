"""A Bayes filter on small grids that follow the belief, so a campus costs no more than a room."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rtlslib.geometry import geometric_median
from rtlslib.models.walks.plane import Box, Grid, Level, bell
from rtlslib.tracking.motion import Motion
from rtlslib.tracking.sightings import AREA

_FINEST = 1.0  # metres between cells; a belief wider than _MOST_CELLS of them gets coarser ones
_MOST_CELLS = 64
_MOST_PATCHES = 4
_NEGLIGIBLE = 1e-4  # of the likeliest cell's density


class Patch(NamedTuple):
    """Part of a belief."""

    level: Level
    grid: Grid
    mass: np.ndarray  # the probability of each gait, x and y
    likelihood: np.ndarray  # of the latest scan at each x and y, relative to the whole belief's
    landing: np.ndarray  # the chance that a lost device turns up at each x and y


Belief = list[Patch]


def advance(
    belief: Belief,
    motion: Motion,
    boxes: list[tuple[Level, Box]],
    likelihood: Callable[[Level, Grid], np.ndarray],
) -> Belief:
    """Move the belief and weigh it by a scan. A lost device is looked for in the scan's `boxes`."""
    margin = 3 * np.sqrt(motion.variances.max())
    reached = [
        (patch.level, Box.around(patch.grid.corners[:, None] + motion.shifts, margin))
        for patch in belief
    ]
    switched = [np.tensordot(motion.switches * (1 - motion.lost), p.mass, 1) for p in belief]
    patches = []
    for level, box in _merged([*reached, *boxes]):
        grid = box.grid(_FINEST, _MOST_CELLS)
        weights = likelihood(level, grid)
        landing = np.zeros(weights.shape, np.float32)
        for on, wanted in boxes:
            if on == level:
                landing[grid.within(wanted)] = grid.spacing**2 / AREA
        mass = motion.lost * motion.odds[:, None, None] * landing
        for patch, (_, reach), source in zip(belief, reached, switched, strict=True):
            if reach.meets(box) and (chance := _stairs(patch.level, level, motion)):
                across, up = _kernels(patch.grid, grid, motion)
                mass += chance * across @ source @ up.mT
        patches.append(Patch(level, grid, mass * weights, weights, landing))
    return _pruned(patches)


def smooth(beliefs: list[Belief], motions: list[Motion]) -> list[Belief]:
    """Each belief given the later scans too. `motions[k]` leads up to `beliefs[k]`."""
    smoothed = [beliefs[-1]]
    support = [np.ones(patch.mass.shape) for patch in beliefs[-1]]
    for now, then, motion in zip(beliefs[-2::-1], beliefs[:0:-1], motions[:0:-1], strict=True):
        ahead = [each * patch.likelihood for each, patch in zip(support, then, strict=True)]
        landed = sum((p.landing * a).sum(axis=(1, 2)) for p, a in zip(then, ahead, strict=True))
        anywhere = motion.lost * motion.odds @ landed
        support = []
        for patch in now:
            carried = np.zeros(patch.mass.shape)
            for target, values in zip(then, ahead, strict=True):
                if chance := _stairs(patch.level, target.level, motion):
                    across, up = _kernels(patch.grid, target.grid, motion)
                    carried += chance * across.mT @ values @ up
            support.append(
                anywhere + np.tensordot(motion.switches.T * (1 - motion.lost), carried, 1)
            )
        total = sum((patch.mass * each).sum() for patch, each in zip(now, support, strict=True))
        support = [each / total for each in support]
        smoothed.append([p._replace(mass=p.mass * s) for p, s in zip(now, support, strict=True)])
    return smoothed[::-1]


def locate(belief: Belief) -> tuple[Level, complex, float]:
    """The likeliest level, the geometric median on it, and the radius that holds 90% there."""
    chances: dict[Level, float] = {}
    for patch in belief:
        chances[patch.level] = chances.get(patch.level, 0) + patch.mass.sum()
    level = max(chances, key=chances.__getitem__)
    patches = [patch for patch in belief if patch.level == level]
    points = np.concatenate([patch.grid.points.ravel() for patch in patches])
    mass = np.concatenate([patch.mass.sum(axis=0, dtype=float).ravel() for patch in patches])
    points, mass = (each[mass > 1e-3 * mass.max()] for each in (points, mass))
    centre = complex(geometric_median(points, mass, softness=_FINEST, steps=8))
    order = np.argsort(distances := np.abs(points - centre))
    return level, centre, np.interp(0.9 * mass.sum(), mass[order].cumsum(), distances[order])


def was_lost(belief: Belief, motion: Motion) -> float:
    """The chance, now that the scan is in, that the device did not get here by moving."""
    return motion.lost * sum((patch.landing * patch.likelihood).sum() for patch in belief)


def _stairs(source: Level, target: Level, motion: Motion) -> float:
    """The chance of going from one level to another. Buildings are changed by getting lost."""
    return 1.0 if source == target else motion.climb * (source[0] == target[0])


def _kernels(source: Grid, target: Grid, motion: Motion) -> tuple[np.ndarray, np.ndarray]:
    """For x and for y: the chance, under each gait, of reaching each cell from each other."""
    # A narrower bell would round every small shift to no shift at all.
    least = 0.25 * max(source.spacing, target.spacing) ** 2
    variances = np.maximum(motion.variances, least)[:, None, None]
    shifts, height = motion.shifts[:, None, None], target.spacing / np.sqrt(2 * np.pi * variances)
    across = bell(target.xs[:, None] - source.xs - shifts.real, variances)
    up = bell(target.ys[:, None] - source.ys - shifts.imag, variances)
    return across * height, up * height


def _merged(boxes: list[tuple[Level, Box]]) -> list[tuple[Level, Box]]:
    """The same area, as boxes that do not meet."""
    apart: list[tuple[Level, Box]] = []
    for level, box in boxes:
        while met := next((b for on, b in apart if on == level and b.meets(box)), None):
            apart.remove((level, met))
            box = box.joined(met)
        apart.append((level, box))
    return apart


def _pruned(patches: Belief) -> Belief:
    """The heaviest patches, without their empty margins, scaled to a total of one."""
    patches = sorted(patches, key=lambda patch: -patch.mass.sum())[:_MOST_PATCHES]
    densities = [patch.mass.sum(axis=0) / patch.grid.spacing**2 for patch in patches]
    least, total = _NEGLIGIBLE * max(map(np.max, densities)), sum(p.mass.sum() for p in patches)
    kept = []
    for (level, grid, mass, weights, landing), density in zip(patches, densities, strict=True):
        if density.max() >= least:
            grid, across, up = grid.crop(density >= least)
            mass = (mass[:, across, up] / total).astype(np.float32)
            kept.append(
                Patch(level, grid, mass, weights[across, up] / total, landing[across, up].copy())
            )
    return kept
