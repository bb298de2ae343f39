"""The exception that wsl-viz raises for any error that the user can fix, and ways to turn other faults into it."""

import errno
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

# torch, OpenCV and Pillow's decoders report it as text, in exception types of their own.
_MEMORY_WORDS = re.compile(
    r"out of memory|not enough memory|insufficient memory|can('t|not) allocate memory|bad_alloc|allocation failed"
    r"|alloc_failed|invalid buffer size",  # cuBLAS and MPS
    re.IGNORECASE,
)
_EXTRAS = {"openslide": "slides", "h5py": "slides", "shapely": "slides", "rasterio": "geo"}


class WslVizError(ValueError):
    """Bad input or a missing resource. The message is one sentence that names the input and the cause."""


def is_out_of_memory(fault: BaseException | str) -> bool:
    """Whether an exception, or what a process printed, says that memory ran out."""
    if isinstance(fault, WslVizError):  # its message may quote a user's text
        return False
    return isinstance(fault, MemoryError) or bool(_MEMORY_WORDS.search(str(fault)))


@contextmanager
def reading_file(name: object, cause: Callable[[Exception], str] = str) -> Iterator[None]:
    """Report any fault as an error in a file. `cause` describes those that are not the system's."""
    try:
        yield
    except WslVizError:
        raise
    except Exception as error:  # each decoder has exception types of its own
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # a seek in a short file is EINVAL
            raise WslVizError(f"{name}: {error.strerror}.") from error
        text = "there is not enough memory to read it" if is_out_of_memory(error) else cause(error)
        raise WslVizError(f"{name}: {text}.") from error


def optional(module: str, subject: object) -> Any:
    """Import a library that comes with an extra of the package, or say that `subject` needs it."""
    library = module.partition(".")[0]
    try:
        return import_module(module)
    except ImportError as error:
        advice = f"pip install 'wsl-viz[{_EXTRAS[library]}]'"
        raise WslVizError(f"{subject}: this needs {library}, which is not installed: {advice}.") from error
