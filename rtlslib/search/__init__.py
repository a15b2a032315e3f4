"""Exact nearest neighbours among fingerprints."""

from rtlslib.search.index import METRICS, CallableIndex, Index

__all__ = ["METRICS", "CallableIndex", "Index"]
