"""Training of the trust network."""
