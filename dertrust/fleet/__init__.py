"""The fleet file, the identity of DERs, and drafting a fleet file from an export."""
