"""What the bulk of a survey says about its units, and about rows that cannot be right."""

from dataclasses import replace

import numpy as np
import pandas as pd
lazy from scipy.spatial import KDTree

from rtlslib.geometry import metres_per_degree
from rtlslib.io.readers.source import listing
from rtlslib.survey import Survey

_SAMPLE = 200  # places, where a typical value is enough
_REFERENCES = 2000  # places that a suspect scan is compared with
_LONGEST_REACH = 500  # metres across which a typical AP may be heard
_DAY = 86_400_000  # ms


def screened(survey: Survey, keep_scans: bool = False) -> Survey:
    """The survey with its units settled, and without impossible positions and times.

    A reader gives `degrees` if the coordinates are called longitude and latitude, the `unit` that
    the file states or "", and `source["place"]`, which says where a scan stands in the file.
    With `keep_scans`, a scan at an impossible position loses only its coordinates.
    """
    notes, place = survey.source["notes"], survey.source.pop("place")
    geographic, unit = survey.degrees, survey.unit
    survey = replace(survey, degrees=False, unit=unit or "m")
    if survey.has("time") and (stray := _stray_times(survey.scans["time"].to_numpy())).any():
        where = listing(np.flatnonzero(stray), place)
        notes.append(f"Times left out, as far from all the others: {where}.")
        survey = survey.assign(time=survey.scans["time"].mask(stray))
    if not survey.has("x") and not survey.has("y"):
        return survey
    xy = survey.xy
    if (half := np.isnan(xy[:, 0]) != np.isnan(xy[:, 1])).any():
        where = listing(np.flatnonzero(half), place)
        notes.append(f"Positions left out, as one coordinate is missing: {where}.")
        xy = np.where(half[:, None], np.nan, xy)
        survey = survey.assign(x=xy[:, 0], y=xy[:, 1])
    if geographic and not np.nan_to_num(xy).any():
        notes.append("No scan has a position: longitude and latitude are 0 throughout.")
        return replace(survey, scans=survey.scans.drop(columns=["x", "y"]))

    if not survey.has("x"):
        return survey

    codes, places = pd.factorize(xy[:, 0] + 1j * xy[:, 1])
    degrees = not unit and in_degrees(places, geographic)
    if degrees != geographic:
        called = "Longitude and latitude" if geographic else "The coordinates"
        notes.append(f"{called} are {'' if degrees else 'not '}degrees, to judge by their size.")
    no_fix = _off_earth(places) if degrees else np.zeros(len(places), bool)
    if degrees:
        places = in_metres(places)
    wrong, reach = _impossible(survey, codes, places, no_fix)
    if not unit and not degrees and (reach > _LONGEST_REACH or _normalised(places[~wrong])):
        unit = "units"
        notes.append(
            "By their size the coordinates are not metres, so lengths are in their own units; "
            "a header such as 'x (cm)' names the unit."
        )
    if (wrong := np.r_[wrong, False][codes] | _slipped(xy, codes)).any():
        what = (
            "Positions left out, as they are"
            if keep_scans
            else "Scans left out, as their position is"
        )
        notes.append(f"{what} impossible: {listing(np.flatnonzero(wrong), place)}.")
        xy = np.where(wrong[:, None], np.nan, xy)
        survey = survey.assign(x=xy[:, 0], y=xy[:, 1]) if keep_scans else survey.take(~wrong)
    return replace(survey, degrees=degrees, unit=unit or "m")


def in_degrees(places: np.ndarray, geographic: bool) -> bool:
    """Whether these distinct places, as x + iy, are too close together to be anything else."""
    sound = _sample(places[~_off_earth(places)], _SAMPLE)
    if len(sound) < max(len(places) / 2, 1) or (len(sound) == 1 and not geographic):
        return False
    apart = np.abs(sound - sound[:, None])[np.triu_indices(len(sound), 1)]
    # The lower quartile stays within one building, when there are several or a row is wrong.
    quartile = np.sort(apart)[len(apart) // 4] if len(apart) else 0
    return bool(quartile < (0.05 if geographic else 0.002))


def _off_earth(places: np.ndarray) -> np.ndarray:
    """A receiver without a fix writes 0, 0."""
    return (places == 0) | (np.abs(places.real) > 360) | (np.abs(places.imag) > 90)


def in_metres(places: np.ndarray) -> np.ndarray:
    """Places in degrees, as x + iy, in metres from a middling one."""
    origin = places[np.argsort(places.imag)[len(places) // 2]]
    east, north = metres_per_degree(origin.imag)
    offset = places - origin
    return ((offset.real + 180) % 360 - 180) * east + 1j * offset.imag * north


def _normalised(places: np.ndarray) -> bool:
    """Whether many places just fill the square from 0 to 1."""
    xy = np.c_[places.real, places.imag]
    inside = len(xy) >= 10 and xy.min() >= 0 and xy.max() <= 1
    return bool(inside and np.ptp(xy, axis=0).min() > 0.5)


def _sample(values: np.ndarray, most: int) -> np.ndarray:
    return values[:: len(values) // most + 1]


def _impossible(
    survey: Survey, codes: np.ndarray, places: np.ndarray, no_fix: np.ndarray
) -> tuple[np.ndarray, float]:
    """The places that cannot be right, and the reach of an AP where that is in question.

    A wrong place lies far from all others but one, though its signals are those of the rest.
    Three places together are a wing, and a lone place that sounds different is real too.
    """
    visits = np.bincount(codes + 1)[1:]
    gap = _gaps(places) if len(survey) >= 10 else np.zeros(len(places))
    # One scan is more suspect where a place usually has several.
    lone = gap > np.where(visits * 3 <= np.median(visits), 2.5, 5) * np.median(gap)
    regular = np.flatnonzero(~lone & ~no_fix)
    extent = (
        np.hypot(np.ptp(places[regular].real), np.ptp(places[regular].imag)) if len(regular) else 0
    )
    if not extent or (not lone.any() and extent < _LONGEST_REACH):
        return no_fix, 0.0
    scan = np.empty(len(places) + 1, int)
    scan[codes] = np.arange(len(codes))  # one scan from each place
    sample = _sample(regular, _SAMPLE)
    reach = _reach(survey.take(scan[sample]), places[sample])
    suspects = np.flatnonzero(lone & ~no_fix & (gap > min(extent / 2, 3 * reach)))
    wrong = no_fix.copy()
    if 0 < len(suspects) <= max(3, len(places) / 10):
        references = _sample(regular, _REFERENCES)
        known, loud, alike = _resemblance(survey, scan[suspects], scan[references])
        wrong[suspects] = known & (alike | (gap[suspects] > np.where(loud, 1.5, 10) * reach))
    return wrong, reach


def _slipped(xy: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Lone scans that would share the place of a scan next to them, but for a decimal point."""
    visits, slipped = np.bincount(codes + 1)[1:], np.zeros(len(xy), bool)
    if np.median(visits) < 2:
        return slipped
    lone = np.flatnonzero((codes >= 0) & (visits[codes] == 1))
    for beside in (lone - 1, (lone + 1) % len(xy)):
        same = xy[lone] == xy[beside]
        for factor in (0.01, 0.1, 10, 100):
            shifted = np.isclose(xy[lone], factor * xy[beside]) & ~same
            slipped[lone] |= (shifted & same[:, ::-1]).any(axis=1)
    return slipped


def _gaps(places: np.ndarray) -> np.ndarray:
    """Each place's distance to its second nearest; 0 if there are too few to tell."""
    if len(places) < 4:
        return np.zeros(len(places))
    if len(places) <= 1000:  # quicker than importing a tree
        return np.partition(np.abs(places - places[:, None]), 2)[:, 2]
    xy = np.c_[places.real, places.imag]
    return KDTree(xy).query(xy, [3])[0][:, 0]


def _reach(survey: Survey, places: np.ndarray) -> float:
    """The distance across which the AP of a typical reading is heard."""
    ap, at = survey.readings["ap"].array.codes, places[survey.readings["scan"]]
    if not len(ap):
        return 0.0
    by_ap = pd.DataFrame({"x": at.real, "y": at.imag}).groupby(ap)
    return float(
        np.median(np.hypot(*(by_ap.transform("max") - by_ap.transform("min")).to_numpy().T))
    )


def _resemblance(survey: Survey, suspects: np.ndarray, references: np.ndarray) -> list[np.ndarray]:
    """For each suspect scan: whether the references hear most of its APs, whether it hears those
    as well as some reference does, and whether one is as like it as they are like each other."""
    scans = survey.take(np.r_[suspects, references])
    signals = scans.matrix(values=(scans.readings["dbm"].to_numpy() + 100).clip(1))
    own, others = signals[: len(suspects)], signals[len(suspects) :]
    heard = np.diff(own.indptr)
    familiar = (others.sum(axis=0) > 0).astype(int)
    known = (own > 0) @ familiar >= heard / 2
    loud = own @ familiar >= others.sum(axis=1).min()

    rows = signals[: len(suspects) + _SAMPLE]
    squares = rows.power(2).sum(axis=1)[:, None] + others.power(2).sum(axis=1)
    squares -= 2 * (rows @ others.T).toarray()
    np.fill_diagonal(squares[len(suspects) :], np.inf)
    nearest = squares.min(axis=1)
    alike = nearest[: len(suspects)] <= np.quantile(nearest[len(suspects) :], 0.95, method="higher")
    return [known, loud, alike | (heard <= 1)]


def _stray_times(times: np.ndarray) -> np.ndarray:
    """Times that are decades from the bulk, or days from all others and out of the file's order."""
    rows = np.flatnonzero(~np.isnat(times))
    stray, time = np.zeros(len(times), bool), times[rows].astype("datetime64[ms]").astype(float)
    if len(rows) < 5 or np.ptp(time) < _DAY:
        return stray
    order = np.argsort(time, kind="stable")
    steps, gap = np.diff(time[order]), np.empty(len(rows))
    gap[order] = np.minimum(np.r_[np.inf, steps], np.r_[steps, np.inf])
    turns = np.r_[False, np.diff(time)[1:] * np.diff(time)[:-1] < 0, False]
    low, middle, high = np.quantile(time, [0.25, 0.5, 0.75])
    stray[rows] = (
        turns & (turns.sum() <= max(2, len(rows) / 10)) & (gap > max(_DAY, 1000 * np.median(steps)))
    )
    stray[rows] |= np.abs(time - middle) > max(3650 * _DAY, 10 * (high - low))
    return stray
