"""Works on the next file or cohort while one is in hand."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

# Polars frees the interpreter, and spreads only its larger steps over the cores. More at once would
# gain little, and each holds its own frames in memory.
_AT_ONCE = 2


def side_by_side[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `map`. An item is not taken from `items` before a thread is about to be free."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        yield from pool.map(work, items, buffersize=_AT_ONCE)
