"""The store: each record exactly once as plain Parquet, and what has been read to get there."""

from dertrust.store.store import Store, is_store

__all__ = ["Store", "is_store"]
