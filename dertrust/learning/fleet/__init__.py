"""Backtests expectation and detection on a fleet's own history, and fits their settings to it."""
