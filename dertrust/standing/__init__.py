"""Each DER's verdict over its last 30 days, and the same judgement on a candidate's history."""

from dertrust.standing.judgement import STANDING_DAYS, admission, standing

__all__ = ["STANDING_DAYS", "admission", "standing"]
