import numpy as np
import polars as pl
import pytest

from dertrust.core.metrics import with_metrics
from dertrust.synthetic.logs import LOG_FORMATS, with_logs
from dertrust.synthetic.paper import DER_TYPES, paper_units


@pytest.fixture(scope="session")
def paper_logs():
    """400 logs of each case."""
    rng = np.random.default_rng(3)
    cases = (
        with_logs(paper_units(400, der_type, rng), log_format, rng)
        for der_type in DER_TYPES
        for log_format in LOG_FORMATS
    )
    return with_metrics(pl.concat(cases))


@pytest.fixture(scope="session")
def ranks():
    from dertrust.learning.gpt2 import gpt2_ranks

    try:
        return gpt2_ranks()
    except OSError:
        pytest.skip("the GPT-2 tokenizer cannot be downloaded")
