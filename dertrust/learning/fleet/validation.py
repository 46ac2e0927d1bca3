"""What a fleet's history must be like, before anything is fitted to it.

A store rightly holds some records with impossible figures. Only many of them stop a training.
"""

import great_expectations.expectations as gxe
import polars as pl

from dertrust.core.hourly import HOURLY
from dertrust.incidents.annotations import Cause
from dertrust.learning.fleet.history import HISTORY_SCHEMA, History
from dertrust.validation import failures

MOSTLY = 0.9
# No DER makes more in a period. It is there to catch infinity.
_MOST_KWH = 1e12

q = pl.col


def history_failures(history: History) -> list[str]:
    records, stretches = history
    columns = gxe.ExpectTableColumnsToMatchSet(column_set=HISTORY_SCHEMA.names())
    if wrong_shape := failures(records.clear(), [columns]):
        return wrong_shape
    of_records = [
        gxe.ExpectTableRowCountToBeBetween(min_value=1),
        *(gxe.ExpectColumnValuesToNotBeNull(column=name) for name in ("der_id", "day", "key")),
        gxe.ExpectColumnValuesToBeUnique(column="key", description="each record is there once"),
        *(
            gxe.ExpectColumnValuesToBeBetween(
                column=name, min_value=0, max_value=_MOST_KWH, mostly=MOSTLY
            )
            for name in ("gaag", "eg")
        ),
        gxe.ExpectColumnValuesToBeInSet(
            column="hourly", value_set=[HOURLY.size], description="days have all their hours"
        ),
    ]
    of_stretches = [
        gxe.ExpectColumnValuesToBeInSet(column="cause", value_set=[each.value for each in Cause]),
        gxe.ExpectColumnValuesToBeBetween(
            column="seconds", min_value=1, description="annotations end after they start"
        ),
    ]
    seconds = (q("end") - q("start")).dt.total_seconds()
    return [
        *failures(
            records.select("der_id", "day", "key", "gaag", "eg", q("hourly").list.len()), of_records
        ),
        *failures(stretches.select("cause", seconds=seconds), of_stretches),
    ]
