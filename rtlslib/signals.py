"""Representations of signal strength (Torres-Sospedra et al., 2015)."""

import numpy as np
from scipy import sparse

REPRESENTATIONS = ("positive", "normalized", "exponential", "powed")


def above(dbm: sparse.csr_array, weakest: float) -> sparse.csr_array:
    """Decibels above `weakest`. A reading below it becomes unheard."""
    levels = dbm.copy()
    levels.data -= weakest
    if not (levels.data > 0).all():
        levels.data = np.maximum(levels.data, 0)
        levels.eliminate_zeros()
    return levels


def represent(
    levels: sparse.csr_array, name: str, weakest: float
) -> tuple[sparse.csr_array, float]:
    """Each level's value above that of an unheard AP, and the value of an unheard AP."""
    if name == "positive":
        return levels, 0.0
    values, unheard = levels.copy(), 0.0
    if name == "exponential":
        unheard = float(np.exp(weakest / 24))
        values.data = unheard * np.expm1(levels.data / 24)
    else:
        values.data = (levels.data / -weakest) ** (np.e if name == "powed" else 1)
    return values, unheard


def entry_rows(table: sparse.csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.repeat(np.arange(len(table.indptr) - 1), np.diff(table.indptr))


def averaging(
    group: np.ndarray, weight: np.ndarray | None = None, groups: int = 0
) -> sparse.csr_array:
    """The matrix that averages each group of rows. It has at least `groups` rows itself."""
    total = np.bincount(group, weight, groups)
    shares = (1 if weight is None else weight) / total[group]
    return sparse.csr_array((shares, (group, np.arange(len(group)))), (len(total), len(group)))


def mean_rows(levels: sparse.csr_array, group: np.ndarray) -> sparse.csr_array:
    """The mean of the heard levels in each group of rows."""
    # The imaginary part counts the levels while the real part adds them up.
    entries = (levels.data + 1j, (np.repeat(group, np.diff(levels.indptr)), levels.indices))
    total = sparse.csr_array(entries, shape=(group.max() + 1, levels.shape[1]))
    total.data = total.data.real / total.data.imag
    return total


def strongest(levels: sparse.csr_array) -> np.ndarray:
    """The column of each row's largest value; -1 for an empty row."""
    heard = np.diff(levels.indptr)
    order = np.lexsort((levels.indices, -levels.data, entry_rows(levels)))
    columns = np.full(len(heard), -1)
    columns[heard > 0] = levels.indices[order[levels.indptr[:-1][heard > 0]]]
    return columns


def refill(table: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """A table with other values in the same places."""
    return sparse.csr_array((values, table.indices.copy(), table.indptr.copy()), table.shape)
