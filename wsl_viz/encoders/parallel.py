"""A parallel map that runs two batches at a time, each on half of the threads.

One image cannot keep every core busy: decoding and writing use a single one, and each layer ends with a wait for its
slowest thread.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import torch

WORKERS = 2

Item = TypeVar("Item")
Result = TypeVar("Result")


def parallel_map(work: Callable[[Sequence[Item]], Result], items: Sequence[Item], batch_size: int) -> Iterator[Result]:
    """`work(batch)` for each batch of `items`, in order, and never more than two batches ahead of the caller."""
    starts = range(0, len(items), batch_size)
    threads = torch.get_num_threads()
    workers = max(1, min(WORKERS, threads, len(starts)))
    pool = ThreadPoolExecutor(workers)
    torch.set_num_threads(threads // workers)  # new threads take this over
    try:
        jobs = (pool.submit(work, items[start : start + batch_size]) for start in starts)
        ahead = list(islice(jobs, workers))
        while ahead:
            ahead += islice(jobs, 1)
            yield ahead.pop(0).result()
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
