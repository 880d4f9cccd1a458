"""libcuda and libcudart, as the tests call them."""

import ctypes
import re

from fakeperf.binding import Binding, text
from tests.support import native

FORMS = ("usual", "old", "per-thread")
INT, UINT, FLOAT = ctypes.c_int, ctypes.c_uint, ctypes.c_float
PTX = """// .entry commented_out()
.version 8.0
.target sm_70
.global .align 4 .u32 table[4] = {7, 0x10};
.visible .entry saxpy(.param .u32 n) { ret; }
"""


def out(function, *arguments, at=0, type_=ctypes.c_uint64):
    """What the function writes through its argument number `at`."""
    function(*arguments[:at], value := type_(), *arguments[at:])
    return value.value


def number(function, *arguments, at=0):
    return out(function, *arguments, at=at, type_=INT)


def name(function, *arguments, at=0):
    return text(out(function, *arguments, at=at))


def address(c_object):
    return ctypes.addressof(c_object)


class Client:
    """Calls a function under the name that a program built in one of the FORMS would link to."""

    def __init__(self, machine, soname, form):
        self.machine, self._form = machine, form
        self.binding = Binding(ctypes.CDLL(native(soname)), machine.binding(soname).abi)
        self.expected = []

    def _linked(self, function):
        known, first = self.binding.abi.functions, function.removesuffix("_v2")
        if function not in known or (self._form == "old" and known.get(first) == known[function]):
            function = first
        suffixes = ("_ptsz", "_ptds") if self._form == "per-thread" else ()
        return next((function + suffix for suffix in suffixes if function + suffix in known), function)

    def __getattr__(self, function):
        return getattr(self.binding, self._linked(function))

    def call(self, function, *arguments):
        """For names that Python would mangle in a class, or that are put together."""
        return getattr(self, function)(*arguments)

    def tried(self, function, *arguments):
        """The status without its prefix, then the rules that the call broke."""
        before = {id(found): found.count for found in self.machine.violations}
        status = getattr(self.binding.unchecked, self._linked(function))(*arguments)
        broken = [found for found in self.machine.violations if found.count != before.get(id(found))]
        self.expected += broken
        return " ".join([re.sub("CUDA_(ERROR_)?|cuda(Error)?", "", status), *(violation.rule for violation in broken)])

    def enum(self, enum, ending):
        (value,) = (value for member, value in self.binding.abi.enums[enum].items() if member.endswith(ending))
        return value

    def filled(self, struct, function, *arguments):
        self.call(function, made := self.binding.type(struct)(), *arguments)
        return made
