import pytest

from dertrust.scoring.job import score_inputs
from dertrust.scoring.scorer import all_rows


@pytest.fixture
def scored(save):
    """Saves one file and scores it: the rows and the refusals."""
    return lambda name, content, **options: all_rows(score_inputs([save(name, content)], **options))
