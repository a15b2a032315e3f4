"""An interacting multiple model (IMM) Kalman filter, run on many tracks at once.

A locator's estimate is the position, plus a bias that stays while the device does, plus noise.
A track holds a Gaussian over position and bias for each of four modes: standing, moving slowly,
moving fast, and having jumped. Where steps are counted, the first two follow them.

Points are complex, x + iy, and a variance is a mean squared distance. Every length is a multiple
of the locator's own error, so the survey's unit does not matter.
"""

from collections.abc import Callable

import numpy as np

# A scan's input. `point` is NaN if it is not listened to, and `stride` if no steps were counted.
SCAN = np.dtype(
    [
        ("elapsed", float),  # seconds; infinite at the start of a track
        ("point", complex),
        ("variance", float),  # of the locator's error
        ("guessed", bool),  # whether that variance is a guess, for want of a radius
        ("sensed", bool),  # whether the track has steps at all
        ("stride", complex),  # the sum of the steps since the last scan
        ("distance", float),  # their length
        ("drift", float),  # the variance of their sum
    ]
)
TRACK = np.dtype(
    [
        ("weight", float, 4),
        ("mean", complex, (4, 2)),
        ("covariance", float, (4, 2, 2)),
        ("variance", float),  # a running mean of the scans'
        ("noise", float),  # the share of it that does not persist from scan to scan
        ("jumps", float),  # the share of scans that came after a jump
    ]
)
# A belief about the position alone. `bias` is a variance that no number of scans removes.
MIXTURE = np.dtype(
    [("weight", float, 4), ("point", complex, 4), ("variance", float, 4), ("bias", float)]
)
RADIUS = np.sqrt(np.log(10))  # standard deviations that hold 90% of a Gaussian in the plane

_JUMPED = np.array([False, False, False, True])
_SPEEDS = np.array([0.01, 0.09, 0.36, 0])  # errors a second
_DRIFTS = np.array([0.2, 0.7, 0, 0])  # times the steps' own
_ODDS = np.array([0.15, 0.65, 0.2, 0])
_MODE_MEMORY = 600.0  # seconds
_JUMP_SIZE, _JUMP_CHANCE = 2.6, 0.005  # in errors, and at any scan
_JUMP_MEMORY = 600.0  # seconds without a scan in which a jump is to be expected
_STEPPED_JUMPS = 0.03  # of that chance, while steps are counted
_BIAS_RANGE = 1.6  # errors that must be walked for the bias to change
_NOISE = 0.15  # at the start of a track
_LEAST_NOISE, _MOST_NOISE = 0.02, 0.25  # with more, a restless device would pass for a noisy one
_LEARNING_RATE = 0.14
_VARIANCE_MEMORY = 10.0  # seconds
_DEGREES_OF_FREEDOM = 5  # of Student's t, so that one wild estimate moves little
_SIDE = np.linspace(-2, 2, 13)
_GRID = (_SIDE[:, None] + 1j * _SIDE).ravel()


def start(scans: np.ndarray) -> np.ndarray:
    """Tracks that know nothing yet."""
    tracks = np.zeros(len(scans), TRACK)
    tracks["weight"], tracks["noise"], tracks["jumps"] = _ODDS, _NOISE, _JUMP_CHANCE
    tracks["mean"][..., 0], tracks["variance"] = scans["point"][:, None], scans["variance"]
    tracks["covariance"] = np.diag([1e6, 1 - _NOISE]) * scans["variance"][:, None, None, None]
    return tracks


def predict(tracks: np.ndarray, scans: np.ndarray) -> None:
    """Move each track on to the time of its next scan."""
    elapsed = np.where(np.isinf(scans["elapsed"]), 0, scans["elapsed"])
    heard, stepped = ~np.isnan(scans["point"]), ~np.isnan(scans["stride"])
    rate = heard * -np.expm1(-elapsed / _VARIANCE_MEMORY)
    tracks["variance"] += rate * (scans["variance"] - tracks["variance"])

    jump = 1 - (1 - tracks["jumps"]) * (1 - _JUMP_CHANCE) * np.exp(-elapsed / _JUMP_MEMORY)
    jump = (jump * np.where(stepped, _STEPPED_JUMPS, 1) * heard)[:, None, None]
    kept = np.exp(-elapsed / _MODE_MEMORY)[:, None, None] * ~_JUMPED[:, None]
    switches = (1 - jump) * (kept * np.eye(4) + (1 - kept) * _ODDS) + jump * _JUMPED
    flow = (tracks["weight"][:, :, None] * switches).mT + 1e-100
    tracks["weight"] = flow.sum(axis=2)
    flow /= tracks["weight"][:, :, None]
    mean = flow @ tracks["mean"]
    apart = tracks["mean"][:, None] - mean[:, :, None]
    spread = (apart[..., None] * apart[..., None, :].conj()).real
    covariance = np.einsum("nji,njiab->njab", flow, tracks["covariance"][:, None] + spread)

    # Only a scan that is listened to can show the steps to be wrong.
    follows = stepped[:, None] & ((_DRIFTS > 0) | ~heard[:, None])
    variance = _variance(tracks, scans)[:, None]
    mean[..., 0] += np.where(follows, scans["stride"][:, None], 0)
    wander = variance * (np.where(follows, _SPEEDS[0], _SPEEDS) * elapsed[:, None]) ** 2
    wander += np.where(heard[:, None], _DRIFTS, 1) * scans["drift"][:, None]
    # A jump is as long as it needs to be, even across a campus.
    length = np.abs(np.where(heard, scans["point"] - mean[:, 3, 0], 0))
    wander[:, 3] = _JUMP_SIZE**2 * variance[:, 0] + 2 * length**2
    # Without steps, a change of bias cannot be told from a change of position.
    persists = np.exp(-(follows * scans["distance"][:, None]) / _BIAS_RANGE / np.sqrt(variance))
    persists[:, 3] = 0
    mean[..., 1] *= persists
    covariance[..., 1, :] *= persists[..., None]
    covariance[..., :, 1] *= persists[..., None]
    covariance[..., 0, 0] += wander
    covariance[..., 1, 1] += (1 - persists**2) * _bias(tracks, scans)[:, None]
    tracks["mean"], tracks["covariance"] = mean, covariance


def update(tracks: np.ndarray, scans: np.ndarray) -> None:
    """Weigh in the scans' estimates, and learn how noisy they are and how often they jump."""
    heard = ~np.isnan(scans["point"])
    noise = (tracks["noise"] * tracks["variance"])[:, None]
    innovation = np.where(heard[:, None], scans["point"][:, None] - tracks["mean"].sum(axis=2), 0)
    cross = tracks["covariance"].sum(axis=3)
    expected, squared = cross.sum(axis=2), np.abs(innovation) ** 2
    weight = tracks["weight"] * _student(squared, expected + noise) ** heard[:, None]
    tracks["weight"] = weight = weight / weight.sum(axis=1, keepdims=True)

    outlier = (_DEGREES_OF_FREEDOM + 2 * squared / (expected + noise)) / (_DEGREES_OF_FREEDOM + 2)
    total = expected + noise * outlier
    gain = cross * (heard[:, None] / total)[..., None]
    tracks["mean"] += gain * innovation[..., None]
    tracks["covariance"] -= gain[..., None] * cross[..., None, :]

    residual = noise / total * (squared * noise * outlier / total + expected)
    rate = _LEARNING_RATE * heard
    tracks["noise"] += rate * (np.vecdot(weight, residual) / tracks["variance"] - tracks["noise"])
    tracks["noise"] = tracks["noise"].clip(
        _LEAST_NOISE, np.where(scans["guessed"], _NOISE, _MOST_NOISE)
    )
    tracks["jumps"] += rate * (weight[:, 3] - tracks["jumps"])


def weigh(track: np.void, likelihood: Callable[[np.ndarray], np.ndarray]) -> None:
    """Weigh one track by any likelihood of its position, by matching moments on a grid."""
    mean, covariance = track["mean"], track["covariance"]
    mode = track["weight"].argmax()
    offsets = _GRID * np.sqrt(covariance[mode, 0, 0])
    weight = np.exp(-(np.abs(_GRID) ** 2)) * likelihood(mean[mode, 0] + offsets)
    shift = np.average(offsets, weights=weight)
    left = np.average(np.abs(offsets - shift) ** 2, weights=weight) / covariance[mode, 0, 0]
    gain = covariance[..., 0] / covariance[:, :1, 0]
    mean += gain * shift
    # Only half as much, as the fields that a track weighs next repeat these ones' errors.
    covariance -= (1 - left) / 2 * gain[..., None] * covariance[:, None, 0]


def position(tracks: np.ndarray, scans: np.ndarray) -> np.ndarray:
    """Each track's MIXTURE. Without steps it is about position and bias together."""
    merged = ~scans["sensed"]
    parts = np.column_stack([np.ones(len(scans)), merged])[:, None]
    belief = np.empty(len(tracks), MIXTURE)
    belief["weight"], belief["bias"] = tracks["weight"], merged * _bias(tracks, scans)
    belief["point"] = (tracks["mean"] * parts).sum(axis=2)
    belief["variance"] = np.vecdot(np.vecdot(tracks["covariance"], parts[:, None]), parts)
    return belief


def estimate(belief: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each MIXTURE, and its 90% radius."""
    return _moments(belief["weight"], belief["point"], belief["variance"], belief["bias"])


def smooth(past: np.ndarray, future: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Like `estimate`, from a filter run forwards and one run backwards up to the same scans."""
    ours, theirs = past["variance"][:, :, None], future["variance"][:, None]
    apart = future["point"][:, None] - past["point"][:, :, None]
    weight = past["weight"][:, :, None] * future["weight"][:, None]
    weight *= _student(np.abs(apart) ** 2, ours + theirs)
    # With steps, each variance holds the bias, which the two passes largely share: so they weigh
    # more evenly than their variances say, and together they know less.
    shared = (past["bias"] == 0)[:, None, None]
    gain = 1 / (
        1 + (theirs / ours) ** np.where(shared & np.outer(_DRIFTS > 0, _DRIFTS > 0), 0.5, 1)
    )
    point = past["point"][:, :, None] + gain * apart
    variance = (1 - gain) ** 2 * ours + gain**2 * theirs
    variance *= 1 + shared * 4 * gain * (1 - gain)
    weight, point, variance = (each.reshape(-1, 16) for each in (weight, point, variance))
    return _moments(weight, point, variance, past["bias"])


def _moments(
    weight: np.ndarray, point: np.ndarray, variance: np.ndarray, bias: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    weight = weight / weight.sum(axis=1, keepdims=True)
    mean = np.vecdot(weight, point)
    spread = np.vecdot(weight, variance + np.abs(point - mean[:, None]) ** 2)
    return mean, RADIUS * np.sqrt(spread + bias)


def _variance(tracks: np.ndarray, scans: np.ndarray) -> np.ndarray:
    """Of the locator's error. A guess is met halfway by what the track's noise suggests."""
    return tracks["variance"] * np.sqrt(tracks["noise"] / _NOISE) ** scans["guessed"]


def _bias(tracks: np.ndarray, scans: np.ndarray) -> np.ndarray:
    return _variance(tracks, scans) - tracks["noise"] * tracks["variance"]


def _student(squared: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The density in the plane at a squared distance from the centre, up to a factor."""
    nu = _DEGREES_OF_FREEDOM
    return (1 + 2 * squared / variance / nu) ** (-nu / 2 - 1) / variance
