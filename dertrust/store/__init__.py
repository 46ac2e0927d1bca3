"""The store keeps records, the accounts behind them and what has been read. It decides nothing."""

from dertrust.store.store import Store, is_store

__all__ = ["Store", "is_store"]
