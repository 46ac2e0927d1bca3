"""Works on two files, cohorts or batches at once."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

# Polars and ONNX Runtime free the interpreter while they work, so two threads can use two cores.
# More would gain little, and each holds its own frames in memory.
_AT_ONCE = 2


def side_by_side[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `map`. An item is not taken from `items` before a thread is about to be free."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        yield from pool.map(work, items, buffersize=_AT_ONCE)
