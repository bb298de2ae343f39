"""Two forked processes, which stand in for those of torchrun."""

import multiprocessing


def run_two_ranks(member):
    """Call `member(rank)` in each, and require that both succeed."""
    ranks = [multiprocessing.get_context("fork").Process(target=member, args=(rank,), daemon=True) for rank in (0, 1)]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join(600)
    assert [process.exitcode for process in ranks] == [0, 0]
