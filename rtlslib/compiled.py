"""Compiling the few inner loops that NumPy cannot make fast.

Importing numba takes 0.3 s, and compiling for the first time some seconds. So a module of such
loops is imported only once a job is large enough to repay that.
"""

from collections.abc import Callable

import numba


def compiled(loop: Callable) -> Callable:
    """`loop` as machine code that other threads can run beside, kept on disk where possible."""
    try:
        return numba.njit(loop, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return numba.njit(loop, nogil=True, error_model="numpy")
