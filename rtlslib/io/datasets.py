"""The public surveys: found under RTLS_DATA, else in the cache, else downloaded and checked."""

import csv
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

lazy import pooch

from rtlslib.errors import InputError, require
from rtlslib.files import DATA, sha256
lazy from rtlslib.io.readers import read_survey
lazy from rtlslib.survey import Survey

HOST = "https://raw.githubusercontent.com"
# Each file's address at the host, pinned to a commit, and its SHA-256.
_ROWS = csv.DictReader((DATA / "downloads.csv").read_text("utf-8").splitlines())
DOWNLOADS = {row["file"]: (row["address"], row["sha256"]) for row in _ROWS}
_BY_HAND = {
    "ipin2016": "write ipftrain, ipftest and ipfpwap of the CRAN package ipft 0.7.2 as "
    "train.csv, test.csv and access_points.csv",
    "mall-walks": "zip data/site2/F2 of github.com/location-competition/"
    "indoor-location-competition-20 as site2-F2.zip",
    "mannheim-2007": "take it from the CRAWDAD data set mannheim/compass",
    "library-months": "derive it from Zenodo record 1066041, as data/README.md describes",
    "tetam": "derive it from github.com/philotuxo/Position-Annotated-BLE-RSSI-Dataset, as "
    "data/README.md describes",
}
_MANNHEIM = (
    "King, Kopf, Haenselmann, Lubberger and Effelsberg. CRAWDAD data set mannheim/compass. "
    "doi:10.15783/c7js3p."
)
LIBRARY_MONTHS = (1, 3, 6, 9, 11, 12, 15, 18, 21, 25)


@dataclass(frozen=True)
class Dataset:
    """A public survey: its files, as `fetch` names them, and whom to credit."""

    title: str
    train: str
    test: str | None
    credit: str
    access_points: str | None = None  # used when it is there
    note: str | None = None


def _bundle(title: str, path: str, credit: str) -> Dataset:
    return Dataset(
        title, path, path, f"{credit} In the bundle by Quezada-Gaibor et al., CC BY 4.0."
    )


def _uji_ble(title: str) -> Dataset:
    credit = "Mendoza-Silva, Matey-Sanz, Torres-Sospedra and Huerta. doi:10.5281/zenodo.1618692."
    train, test = (f"uji-ble/{title}_{part}rss.csv" for part in ("trn", "tst"))
    return Dataset(title, train, test, f"{credit} CC BY 4.0.")


def _tetam(title: str, test: str) -> Dataset:
    credit = "Daniş et al. Pervasive and Mobile Computing, 2022. CC0."
    train, sites = "tetam/survey.csv.gz", "tetam/access_points.csv"
    return Dataset(title, train, f"tetam/{test}.csv.gz", credit, sites)


def _library(title: str, surveyed: int, visit: str) -> Dataset:
    return Dataset(
        f"UJI library, {title}",
        f"library-months/{surveyed:02}-survey.csv.gz",
        f"library-months/{visit}.csv.gz",
        "Mendoza-Silva et al. Long-Term Wi-Fi fingerprinting dataset, version 2. "
        "Zenodo record 1066041. CC BY 4.0.",
    )


DATASETS = {
    "mannheim": Dataset(
        "Mannheim",
        "mannheim/offline.final.trace.txt.zip",
        "mannheim/online.final.trace.txt",
        _MANNHEIM,
    ),
    "mannheim-2007": Dataset(
        "Mannheim 2007", "mannheim-2007/MU.1.5meters.online.trace", None, _MANNHEIM
    ),
    "ujiindoorloc": Dataset(
        "UJIIndoorLoc",
        "ujiindoorloc/ujiindoorloc.zip",
        "ujiindoorloc/ujiindoorloc.zip",
        "Torres-Sospedra et al. UJIIndoorLoc. IPIN 2014; UCI repository, data set 310. CC BY 4.0.",
        note="Its coordinates are Web Mercator metres, each 0.766 m on the ground. The literature "
        "scores in these units, and so do we.",
    ),
    "ipin2016": Dataset(
        "IPIN2016",
        "ipin2016/train.csv",
        "ipin2016/test.csv",
        "The students and teachers of the IPIN 2016 tutorial; published by Sansano and Montoliu "
        "in the R package ipft, GPL 2 or later.",
        "ipin2016/access_points.csv",
    ),
    "dsi1": _bundle(
        "DSI1", "dsi/DSI1.mat", "Moreira, Silva and Torres-Sospedra. doi:10.5281/zenodo.3778646."
    ),
    "lib1": _bundle("LIB1", "library/LIB1.mat", "Mendoza-Silva et al. doi:10.5281/zenodo.1066040."),
    "tut1": _bundle("TUT1", "tampere/TUT1.mat", "Shrestha, Talvitie and Lohan. ICL-GNSS 2013."),
    "tut2": _bundle("TUT2", "tampere/TUT2.mat", "Shrestha, Talvitie and Lohan. ICL-GNSS 2013."),
    "tut3": _bundle("TUT3", "tampere/TUT3.mat", "Lohan et al. Zenodo record 889797."),
    "tut5": _bundle(
        "TUT5", "tampere/TUT5.mat", "Richter, Lohan and Talvitie. Zenodo record 1161525."
    ),
    "tut6": _bundle("TUT6", "tampere/TUT6.mat", "Lohan. doi:10.5281/zenodo.3819917."),
    "cetc331": Dataset(
        "CETC331",
        "cetc331/Training_CETC331.csv",
        "cetc331/Testing_CETC331.csv",
        "Bi et al. SODIndoorLoc. doi:10.1186/s43020-022-00086-y.",
        "cetc331/access_points.csv",
    ),
    "walks": Dataset(
        "Mall walks",
        "mall-walks/site2-F2.zip",
        None,
        "XYZ10 and Microsoft. Indoor Location Competition 2.0, sample data. MIT licence.",
    ),
    "ujib1": _uji_ble("UJIB1"),
    "ujib2": _uji_ble("UJIB2"),
    "flat": Dataset(
        "FLAT",
        "flat/calibration_df.csv",
        "flat/test_robot_df.csv",
        "Kolakowski. Sensors 21:6270; Zenodo record 5457591. CC BY 4.0.",
        "flat/anchors.csv",
    ),
    "tetam": _tetam("TETAM", "walks"),
    "tetam-revisit": _tetam("TETAM, nine months on", "revisit"),
    "library-months": _library("month 25 on the map of month 1", 1, "25-visit"),
    **{f"library-{n:02}": _library(f"month {n}", n, f"{n:02}-visit") for n in LIBRARY_MONTHS},
    "library-25-other-phone": _library("month 25, another phone", 25, "25-visit-other-phone"),
}


class MissingData(InputError):
    """A public survey is not on this machine and cannot be fetched."""


def cache_folder() -> Path:
    """Where downloaded surveys are kept."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rtlslib"


def fetch(name: str) -> Path:
    """The local path of a public file such as "dsi/DSI1.mat"."""
    if (folder := os.environ.get("RTLS_DATA")) and Path(folder, name).exists():
        return Path(folder, name).resolve()
    if name in DOWNLOADS and name.endswith("rss.csv"):  # its labels are a file of their own
        fetch(name.replace("rss.csv", "crd.csv"))
    cached = cache_folder() / name
    fix = f"Put it at {name} in a folder and set RTLS_DATA to that folder"
    if name not in DOWNLOADS:
        if cached.exists():
            return cached
        how = _BY_HAND.get(name.split("/")[0], "it is not a public survey's file")
        raise MissingData(f"{name} is not here and has no download: {how}. {fix}.")

    place, checksum = DOWNLOADS[name]
    url = f"{HOST}/{place}"
    if cached.exists() and sha256(cached) == checksum:
        return cached
    if os.environ.get("RTLS_OFFLINE", "0") not in ("", "0"):
        raise MissingData(f"{name} is not here and RTLS_OFFLINE is set. Get it from {url}. {fix}.")
    pooch.get_logger().setLevel("WARNING")
    print(f"Downloading {name}", file=sys.stderr)
    try:
        downloader = pooch.HTTPDownloader(progressbar=True, timeout=15)
        pooch.retrieve(url, checksum, cached.name, cached.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        cause = (
            "the download broke off or never began"
            if isinstance(error, OSError)
            else ("the download has the wrong checksum")
        )
        raise MissingData(f"{name}: {cause}. Get it from {url}. {fix}.") from None
    return cached


def load(name: str) -> tuple[Survey, Survey | None]:
    """A public survey's training and test sets, as read, before any cleaning.

    `name` is a key of `DATASETS`. The training set has its APs' positions, where they are known.
    """
    require("survey", name, DATASETS)
    dataset = DATASETS[name]
    sites = None
    with suppress(MissingData):
        sites = fetch(dataset.access_points) if dataset.access_points else None
    train = read_survey(fetch(dataset.train), access_points=sites)
    return train, read_survey(fetch(dataset.test), part="test") if dataset.test else None
