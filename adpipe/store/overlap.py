"""Overlaps calls that leave Python idle: most wait for storage."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from adpipe.errors import AdpipeError

T = TypeVar("T")
R = TypeVar("R")

AT_ONCE = 32
AHEAD_BYTES = 64 << 20


@contextmanager
def threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """Leaving it drops the calls that have not begun, and waits for the rest, unless by Ctrl-C."""
    pool, is_interrupted = ThreadPoolExecutor(count), False
    try:
        yield pool
    except KeyboardInterrupt:
        is_interrupted = True
        raise
    finally:
        pool.shutdown(wait=not is_interrupted, cancel_futures=True)


def overlapped(
    call: Callable[[T], R],
    items: Iterable[T],
    size: Callable[[T], int] = lambda item: 0,
    most_bytes: int = AHEAD_BYTES,
    promptly: bool = False,
) -> Generator[R, None, None]:
    """As `map`, with the next calls running in threads while the caller uses a result.

    Items are drawn in the caller's thread, and only while those in hand are few and their sizes
    add up to less than `most_bytes`. If drawing one fails, the earlier results come first.
    `promptly` gives any finished results before it draws again, for items that are slow to come.
    """
    begun: deque[tuple[Future[R], int]] = deque()
    waiting, held_bytes, fault = iter(items), 0, None
    with threads(AT_ONCE) as pool:
        while True:
            try:
                item = next(waiting)
            except (StopIteration, AdpipeError) as end:
                fault = end if isinstance(end, AdpipeError) else None
                break
            begun.append((pool.submit(call, item), size(item)))
            held_bytes += begun[-1][1]
            del item
            while begun and (
                len(begun) >= AT_ONCE
                or held_bytes >= most_bytes
                or (promptly and begun[0][0].done())
            ):
                held_bytes -= begun[0][1]
                yield begun.popleft()[0].result()
        while begun:
            yield begun.popleft()[0].result()
    if fault:
        raise fault


def for_each(
    call: Callable[[T], object], items: Iterable[T], size: Callable[[T], int] = lambda item: 0
) -> None:
    """Returns when every call has."""
    deque(overlapped(call, items, size), maxlen=0)


def together(*calls: Callable[[], Any]) -> list[Any]:
    """Their results, when all have returned. Of several errors, the first call's is raised."""
    return list(overlapped(lambda call: call(), calls))
