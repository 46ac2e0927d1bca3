"""Errors that a user can mend. Their messages name the place, the cause and the remedy."""


class DertrustError(Exception):
    """Shown as one message, with no traceback."""


class UsageError(DertrustError):
    """A wrong call, settings file or model reference: nothing is scored."""


class RefusedError(DertrustError):
    """One input cannot be read. The others are still scored."""
