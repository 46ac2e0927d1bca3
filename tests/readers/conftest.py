import pytest


@pytest.fixture
def scored(save, score_paths):
    """Saves one file and scores it: the rows and the refusals."""
    return lambda name, content, **options: score_paths(save(name, content), **options)
