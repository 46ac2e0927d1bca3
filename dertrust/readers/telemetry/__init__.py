"""Interval readings, counters and event logs become one record per DER and local day."""
