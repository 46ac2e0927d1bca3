"""Seeded synthetic units and the logs that describe them."""
