"""Headerless matrices, as most public surveys are shared: one of signals and one of labels.

They come as four text files (`trnrss`, `trncrd`, `tstrss`, `tstcrd`) or as one MATLAB struct.
"""

import io

import numpy as np
import pandas as pd

from rtlslib.io.readers.sheet import Sheet, from_frame
from rtlslib.io.readers.source import File

SIGNATURE = b"MATLAB"
_LABELS = ["x", "y", "z", "floor", "building"]


def from_pair(signals: File, labels: File) -> Sheet:
    left, right = (
        np.loadtxt(io.BytesIO(f.data), delimiter=",", ndmin=2) for f in (signals, labels)
    )
    return _joined(left, right, signals.name)


def from_bundle(file: File, part: str) -> Sheet:
    from scipy.io import loadmat

    prefix = "training" if part == "train" else "test"
    try:
        database = loadmat(io.BytesIO(file.data))["database"]
        signals, labels = (np.asarray(database[prefix + name][0, 0]) for name in ("Macs", "Labels"))
        return _joined(signals, labels, file.name)
    except Exception as error:  # SciPy raises many kinds on a damaged file
        cause = f"expected a struct 'database' with {prefix}Macs and {prefix}Labels"
        raise file.error(f"{cause} ({error})") from None


def _joined(signals: np.ndarray, labels: np.ndarray, name: str) -> Sheet:
    # No AP is named, but the training and the test matrix share one column order.
    aps = [f"wap{number + 1:03}" for number in range(signals.shape[1])]
    table = np.hstack([signals, labels[:, :5]], dtype=float)
    return from_frame(pd.DataFrame(table, columns=aps + _LABELS[: labels.shape[1]]), name)
