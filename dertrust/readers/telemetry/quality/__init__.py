"""Finds the readings that cannot be true."""
