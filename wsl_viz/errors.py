"""The one exception that the product raises for a fault the user can mend."""

import re

# torch, OpenCV and Pillow's decoders report it as text, in exception types of their own.
_MEMORY_WORDS = re.compile(
    r"out of memory|not enough memory|insufficient memory|can('t|not) allocate memory|bad_alloc|allocation failed"
    r"|alloc_failed|invalid buffer size",  # cuBLAS and MPS
    re.IGNORECASE,
)


class WslVizError(ValueError):
    """Bad input or a missing resource. The message is one sentence that names the thing and the cause."""


def is_out_of_memory(fault: BaseException | str) -> bool:
    """Whether an exception, or what a process printed, says that memory ran out."""
    if isinstance(fault, WslVizError):  # its words may be a user's
        return False
    return isinstance(fault, MemoryError) or bool(_MEMORY_WORDS.search(str(fault)))
