"""Importing PyMC and compiling, which can go wrong in ways that outlast the call."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_broken = threading.Event()


@contextmanager
def loading_pymc() -> Iterator[None]:
    """PyTensor and Numba register their parts as they load, and an interrupt there leaves half.

    The next compiled model could then crash Python. So a first Ctrl-C waits for the end of the
    block. A second one stops it, and after that no more such work is started.
    """
    if _broken.is_set():
        raise RuntimeError(
            "loading or compiling a PyMC model was interrupted, which may have left it unsafe. "
            "Restart Python; until then, fits can still be saved, and method='exact' works"
        )
    pressed = []

    def wait(number: int, frame: Any) -> None:
        pressed.append(frame)
        if len(pressed) > 1:
            _broken.set()  # here, since a callback from LLVM may swallow the exception
            raise KeyboardInterrupt
        logging.getLogger("tszoo").warning(
            "Stopping once the model has compiled. Interrupt again to stop now, and restart Python."
        )

    main = threading.current_thread() is threading.main_thread()
    ours = main and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if ours:
        signal.signal(signal.SIGINT, wait)
    try:
        yield
    except KeyboardInterrupt:
        _broken.set()
        raise
    except OSError as error:
        if "pytensor" not in str(error).lower():
            raise
        raise type(error)(
            f"PyTensor cannot write its cache ({error}). Before starting Python, set "
            "PYTENSOR_FLAGS=base_compiledir=<a folder that you can write>"
        ) from None
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if pressed:
            raise KeyboardInterrupt
