"""Dates, numbers, durations and units as people write them, each parsed in one place."""
