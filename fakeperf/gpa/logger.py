"""The client's logging callback. The kinds of message are the real library's; the words are ours."""

from fakeperf.core.call import Call

ERROR, MESSAGE, TRACE = 1, 2, 4

_DEEPEST_CALLBACK = 32


class Logger:
    def __init__(self, kinds: int = 0, callback: int = 0) -> None:
        self.kinds = kinds
        self._callback = callback
        self._depth = 0

    def log(self, call: Call, kind: int, sentence: str) -> None:
        # A callback that makes a call which logs would otherwise never return.
        if self.kinds & kind and self._depth < _DEEPEST_CALLBACK:
            self._depth += 1
            try:
                call.call_back(self._callback, kind, f"{sentence}.".encode(errors="replace"))
            finally:
                self._depth -= 1
