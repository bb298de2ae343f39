import threading
from concurrent.futures import CancelledError

import pytest

from wsl_viz.ui.common.executor import ProgressFuture, submit


def test_a_queue_runs_in_order_survives_a_fault_and_holds_up_no_other_queue():
    gate, ran = threading.Event(), []
    first = ProgressFuture(lambda _: gate.wait(60) and ran.append("first"), "tiles")
    failing = ProgressFuture(lambda _: 1 / 0, "tiles")
    stopped = ProgressFuture(lambda _: ran.append("stopped"), "tiles")
    last = ProgressFuture(lambda _: ran.append("last"), "tiles")
    stopped.stop()
    submit(ran.append, "photo").result(60)
    assert not first.done()
    gate.set()
    last.result(60)
    assert ran == ["photo", "first", "last"] and isinstance(failing.exception(), ZeroDivisionError)
    with pytest.raises(CancelledError):
        stopped.result()
