"""Gets what a signal handler raises, such as KeyboardInterrupt, past the C code between fakeperf and its client.

Python runs handlers in whatever Python code comes next, which is mostly ours, and nothing can be raised through C.
So it is caught, and raised again by a pending call once the main thread is back in the client's own code.
"""

import ctypes
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from functools import partial
from types import CodeType
from typing import Any

_postponed: list[BaseException] = []


def is_interrupt(error: BaseException) -> bool:
    """Whether `error` comes from a signal handler, and is no bug of ours."""
    if threading.current_thread() is not threading.main_thread():
        return False
    handlers = {_code_of(signal.getsignal(number)) for number in signal.valid_signals()}
    frames = traceback.walk_tb(error.__traceback__)
    return not isinstance(error, Exception) or any(frame.f_code in handlers for frame, _ in frames)


def _code_of(handler: Any) -> CodeType | None:
    while isinstance(handler, partial):
        handler = handler.func
    return getattr(handler, "__code__", None) or getattr(type(handler).__call__, "__code__", None)


def postpone(error: BaseException) -> None:
    """Raise `error` in the main thread, once that is outside every call."""
    _postponed[:] = [error]


def _within(*codes: CodeType) -> bool:
    return any(frame.f_code in codes for frame, _ in traceback.walk_stack(sys._getframe()))


class _Raiser:
    def __bool__(self) -> bool:
        if _postponed and not _within(_SHIELD, _Hook.__call__.__code__):
            raise _postponed.pop()
        return False


_RAISER = _Raiser()
_add_pending_call = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.py_object)(
    ("Py_AddPendingCall", ctypes.pythonapi)
)


class _Delivery(int):
    """A result, which C drops when no code of ours is left to run the pending call."""

    __del__ = staticmethod(partial(_add_pending_call, ctypes.pythonapi.PyObject_IsTrue, _RAISER))


def shielded(serve: Callable[[Any], int], failure: int) -> Callable[..., int]:
    """A function for C to call, whose arguments `serve` gets as a tuple. If interrupted it answers `failure`."""

    def shield(*arguments: Any) -> int:
        try:
            if type(sys.unraisablehook) is not _Hook:
                watch()
            result = serve(arguments)
        except BaseException as error:
            postpone(error)
            result = failure
        return _Delivery(result) if _postponed else result

    return shield


_SHIELD = shielded(int, 0).__code__


class _Hook:
    """Catches what is raised as a shield is entered, before its `try`, or in a finalizer that runs inside one."""

    def __init__(self) -> None:
        self.previous = sys.unraisablehook

    def __call__(self, unraisable: Any) -> None:
        if unraisable.exc_traceback and unraisable.exc_traceback.tb_frame.f_code is _SHIELD:
            postpone(unraisable.exc_value)
            _delivery = _Delivery()
        elif unraisable.exc_value and _within(_SHIELD) and is_interrupt(unraisable.exc_value):
            postpone(unraisable.exc_value)
        else:
            self.previous(unraisable)


def watch() -> None:
    """Each call does this again, since test runners replace the hook."""
    if type(sys.unraisablehook) is not _Hook:
        sys.unraisablehook = _Hook()
