"""One device's track: through the plane, or from room to room for a model without coordinates."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rtlslib.tracking import grid_filter, motion
from rtlslib.tracking.grid_filter import Belief
from rtlslib.tracking.plane import LEVEL, Grid, Level
from rtlslib.tracking.sightings import Guess, Sighting
from rtlslib.tracking.steps import Steps
from rtlslib.tracking.walk_map import WalkMap

_STAY = 60.0  # seconds that someone is expected to stay in a room
_WRONG_ROOM = 0.1  # the likelihood of any room, beside 1 for a locator's sure choice
_MOST_FIELDS = 8  # steps whose magnetic field is weighed at one scan
_WIDEN = 1.0
_SHARED = 0.5


class Fix(NamedTuple):
    """An estimate, in metres."""

    labels: Level  # building, floor and room
    point: complex
    radius: float
    status: str


@dataclass
class PlaneFollower:
    walks: WalkMap
    use: tuple[str, ...]
    remember: bool = False  # keep what `smoothed` needs
    belief: Belief = field(default_factory=list)
    history: list[tuple[Belief, motion.Motion, Fix]] = field(default_factory=list)
    scatter: float = 4.0  # metres along either axis by which the locator's estimates jump about
    previous: complex = complex("nan")

    def update(
        self, guess: Guess | None, since: float, now: float, steps: Steps | None
    ) -> Fix | None:
        """Take in a scan. There is no estimate before the first one that hears a known AP."""
        elapsed = now - since
        stretch = steps.between(since, now) if steps and self.belief else None
        strides = self.walks.gain * stretch.strides if stretch else np.empty(0, complex)
        if stretch and "steps" in self.use:
            move = motion.stepped(elapsed, strides, self.walks.drift)
        else:
            move = motion.unsensed(elapsed if self.belief else np.inf)
        listening = "wifi" in self.use or not self.belief
        sighting = self._sight(guess, elapsed) if guess and listening else None
        if not sighting and not self.belief:
            return None
        if not listening:  # nothing could find the device again
            move = move._replace(lost=1e-9)

        def likelihood(level: Level, grid: Grid) -> np.ndarray:
            weights = np.ones((len(grid.xs), len(grid.ys)))
            if sighting:
                weights = sighting.likelihood(level, grid)
            if len(strides) and stretch and self.walks.magnetic and "magnetic" in self.use:
                # Without steps to say where the earlier fields were felt, only the last counts.
                last = slice(-_MOST_FIELDS if "steps" in self.use else -1, None)
                offsets = (strides.cumsum() - strides.sum())[last]
                weights *= self.walks.magnetic.likelihood(
                    level, grid, offsets, stretch.fields[last]
                )
            return weights

        boxes = sighting.boxes() if sighting else []
        self.belief = grid_filter.advance(self.belief, move, boxes, likelihood)
        alone = Fix((None, None, None), 0, 0, "unknown" if listening else "ok")
        if sighting:
            alone = Fix(sighting.guess.labels[0], 0, sighting.radius, sighting.guess.status)
        if self.remember:
            self.history.append((self.belief, move, alone))
        return _fix(self.belief, alone)

    def smoothed(self) -> list[Fix]:
        """An estimate for each scan in `history`, from all of them."""
        beliefs, motions, alone = map(list, zip(*self.history, strict=True))
        return list(map(_fix, grid_filter.smooth(beliefs, motions), alone))

    def _sight(self, guess: Guess, elapsed: float) -> Sighting:
        jump = abs(guess.points[0] - self.previous)
        if elapsed < 10 and np.isfinite(jump):
            self.scatter += 0.1 * (1 + min(jump, 4 * self.scatter) / 2 - self.scatter)
        self.previous = guess.points[0]
        signals, fingerprint = self.walks.signals, guess.fingerprint
        matches = signals.match(fingerprint) if signals and fingerprint is not None else {}
        return Sighting(guess, self.scatter, matches)


def _fix(belief: Belief, alone: Fix) -> Fix:
    level, point, radius = grid_filter.locate(belief)
    room = alone.labels[-1] if alone.labels[: len(LEVEL)] == level else None
    # Part of a scan's error belongs to the place, and no number of scans there averages it out.
    return Fix(
        (*level, room), point, np.hypot(_WIDEN * radius, _SHARED * alone.radius), alone.status
    )


@dataclass
class RoomFollower:
    """A hidden Markov model whose states are the rooms met so far."""

    remember: bool = False
    belief: dict[Level, float] = field(default_factory=dict)
    history: list[tuple[dict[Level, float], dict[Level, float], float, str]] = field(
        default_factory=list
    )

    def update(
        self, guess: Guess | None, since: float, now: float, steps: Steps | None
    ) -> Fix | None:
        if not guess and not self.belief:
            return None
        odds: dict[Level, float] = {}
        for labels, weight in zip(guess.labels, guess.weights, strict=True) if guess else ():
            odds[labels] = odds.get(labels, 0) + weight
        stay = np.exp(-(now - since) / _STAY) if self.belief else 0.0
        self.belief = _weighed(self.belief, odds, stay)
        status = guess.status if guess else "unknown"
        if self.remember:
            self.history.append((self.belief, odds, stay, status))
        return _room_fix(self.belief, status)

    def smoothed(self) -> list[Fix]:
        fixes, later, stay = [], {}, 0.0  # type: list[Fix], dict[Level, float], float
        for belief, odds, stayed, status in reversed(self.history):
            both = {room: chance * _prior(later, room, stay) for room, chance in belief.items()}
            fixes.append(_room_fix(both, status))
            later, stay = _weighed(later, odds, stay), stayed
        return fixes[::-1]


def _prior(belief: dict[Level, float], room: Level, stay: float) -> float:
    return stay * belief.get(room, 0) + (1 - stay) / 3  # a room has about three neighbours


def _weighed(
    belief: dict[Level, float], odds: dict[Level, float], stay: float
) -> dict[Level, float]:
    """The belief one scan later, or one scan earlier: staying put looks the same both ways."""
    rooms = belief | odds
    chances = {
        room: _prior(belief, room, stay) * (_WRONG_ROOM + odds.get(room, 0)) for room in rooms
    }
    total = sum(chances.values())
    return {room: chance / total for room, chance in chances.items()}


def _room_fix(belief: dict[Level, float], status: str) -> Fix:
    return Fix(max(belief, key=belief.__getitem__), complex("nan+nanj"), np.nan, status)
