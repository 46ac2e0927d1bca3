"""Finds the 11 quantities in text, with the characters that each came from."""
