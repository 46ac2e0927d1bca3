"""`dertrust inspect`: drafts the fleet file for exports, from their names and their values."""
