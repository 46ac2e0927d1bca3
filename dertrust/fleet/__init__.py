"""The fleet file, and the identity of DERs."""
