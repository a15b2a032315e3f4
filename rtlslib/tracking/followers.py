"""One device's track: through the plane, or from room to room for a model without coordinates."""

from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from rtlslib.models.walks import WalkMap
from rtlslib.models.walks.plane import LEVEL, Grid, Level
from rtlslib.models.walks.steps import Steps, Stretch
from rtlslib.tracking import grid_filter, motion
from rtlslib.tracking.grid_filter import Belief
from rtlslib.tracking.sightings import Guess, Sighting

_MOST_FIELDS = 8  # steps whose magnetic field is weighed at one scan
_LEARNING = 0.1  # the say of one scan in what a track learns about its device
_SHARED = 0.5  # of a scan's radius belongs to the place, so that no number of scans removes it
_STAY = 60.0  # seconds that someone is expected to stay in a room
_WRONG_ROOM = 0.1  # the likelihood of any room, beside 1 for a locator's sure choice

Rooms = dict[Level, float]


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
    previous: complex = complex("nan")  # the locator's last estimate
    scatter: float = 4.0  # metres along either axis by which its estimates jump about
    jumpy: float = 0.0  # how often the device has turned up where it could not have walked
    missed: float = 0.0  # the chance of being lost, carried over scans that could not find it

    def update(
        self, guess: Guess | None, since: float, now: float, steps: Steps | None
    ) -> Fix | None:
        """Take in a scan. There is no estimate before the first one that hears a known AP."""
        if not guess and not self.belief:
            return None
        elapsed = now - since if self.belief else np.inf
        stretch = steps.between(since, now) if steps and self.belief else None
        if stretch:
            stretch = stretch._replace(strides=self.walks.gain * stretch.strides)
        listening = "wifi" in self.use or not self.belief
        sighting = self._sight(guess, elapsed) if guess and listening else None

        move = self._motion(elapsed, stretch)
        boxes = list(sighting.boxes()) if sighting else []
        likelihood = partial(self._likelihood, sighting, stretch)
        self.belief = grid_filter.advance(self.belief, move, boxes, likelihood)
        self.missed = 0.0 if sighting else move.lost
        if sighting and elapsed < 30:
            self.jumpy += _LEARNING * (grid_filter.was_lost(self.belief, move) - self.jumpy)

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
        if elapsed < 10:
            jump = min(abs(guess.points[0] - self.previous), 4 * self.scatter)
            self.scatter += _LEARNING * (0.5 + 0.4 * jump - self.scatter)
        self.previous = guess.points[0]
        return Sighting(guess, self.scatter, fresh=not self.belief or elapsed > 60)

    def _motion(self, elapsed: float, stretch: Stretch | None) -> motion.Motion:
        if stretch and "steps" in self.use:
            move, lost = motion.stepped(elapsed, stretch.strides, self.walks.drift), self.missed
        else:
            move, lost = motion.unsensed(elapsed), max(self.missed, self.jumpy)
        # Never quite certain, so that some belief is left if this scan hears nothing.
        return move._replace(lost=min(max(move.lost, lost), 1 - 1e-6))

    def _likelihood(
        self, sighting: Sighting | None, stretch: Stretch | None, level: Level, grid: Grid
    ) -> np.ndarray:
        weights = sighting.likelihood(level, grid) if sighting else np.ones(grid.shape)
        if stretch and self.walks.magnetic and "magnetic" in self.use:
            # Without steps to say where the earlier fields were felt, only the last counts.
            last = slice(-_MOST_FIELDS if "steps" in self.use else -1, None)
            offsets = (stretch.strides.cumsum() - stretch.strides.sum())[last]
            weights *= self.walks.magnetic.likelihood(level, grid, offsets, stretch.fields[last])
        return weights


def _fix(belief: Belief, alone: Fix) -> Fix:
    """The belief's estimate, with what the scan says by itself."""
    level, point, radius = grid_filter.locate(belief)
    room = alone.labels[-1] if alone.labels[: len(LEVEL)] == level else None
    return Fix((*level, room), point, np.hypot(radius, _SHARED * alone.radius), alone.status)


@dataclass
class RoomFollower:
    """A hidden Markov model whose states are the rooms met so far."""

    remember: bool = False
    belief: Rooms = field(default_factory=dict)
    history: list[tuple[Rooms, Rooms, float, str]] = field(default_factory=list)

    def update(
        self, guess: Guess | None, since: float, now: float, steps: Steps | None
    ) -> Fix | None:
        if not guess and not self.belief:
            return None
        odds: Rooms = {}
        for labels, weight in zip(guess.labels, guess.weights, strict=True) if guess else ():
            odds[labels] = odds.get(labels, 0) + weight
        stay = np.exp(-(now - since) / _STAY) if self.belief else 0.0
        self.belief = _weighed(self.belief, odds, stay)
        status = guess.status if guess else "unknown"
        if self.remember:
            self.history.append((self.belief, odds, stay, status))
        return _room_fix(self.belief, status)

    def smoothed(self) -> list[Fix]:
        later: Rooms = {}
        fixes, stay = [], 0.0
        for belief, odds, stayed, status in reversed(self.history):
            both = {room: chance * _prior(later, room, stay) for room, chance in belief.items()}
            fixes.append(_room_fix(both, status))
            later, stay = _weighed(later, odds, stay), stayed
        return fixes[::-1]


def _prior(belief: Rooms, room: Level, stay: float) -> float:
    return stay * belief.get(room, 0) + (1 - stay) / 3  # a room has about three neighbours


def _weighed(belief: Rooms, odds: Rooms, stay: float) -> Rooms:
    """The belief one scan later, or one scan earlier: staying put looks the same both ways."""
    rooms = belief | odds
    chances = {
        room: _prior(belief, room, stay) * (_WRONG_ROOM + odds.get(room, 0)) for room in rooms
    }
    total = sum(chances.values())
    return {room: chance / total for room, chance in chances.items()}


def _room_fix(belief: Rooms, status: str) -> Fix:
    return Fix(max(belief, key=belief.__getitem__), complex("nan+nanj"), np.nan, status)
