"""The quantities, the formulas and the shape of a record."""
