"""Running many images two at a time, each on half of the threads.

One image cannot keep every core busy: decoding and writing use a single one, and each layer ends with a wait for its
slowest thread.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

LANES = 2

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_lanes(work: Callable[[Sequence[Item]], Result], items: Sequence[Item], batch_size: int) -> Iterator[Result]:
    """`work(batch)` for each batch of `items`, in order, and never more than the lanes ahead of the caller."""
    starts, threads = range(0, len(items), batch_size), torch.get_num_threads()
    lanes = max(1, min(LANES, threads, len(starts)))
    pool = ThreadPoolExecutor(lanes)
    torch.set_num_threads(threads // lanes)  # new threads take this over
    try:
        ahead = deque(pool.submit(work, items[start : start + batch_size]) for start in starts[:lanes])
        for start in starts[lanes:]:
            ahead.append(pool.submit(work, items[start : start + batch_size]))
            yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
