"""The names and messages of results."""

import ctypes as C

from recordings.cupti.host._steps import ABI, OK, apart, status


def case_strings(cu):
    def ask(function, code):
        out = C.c_char_p()
        return status(getattr(cu.lib(), function)(code, C.byref(out))), out.value and out.value.decode()

    names = {v: k for k, v in ABI["enums"]["CUptiResult"].items() if v < 1000}
    return {
        "not_the_enum_name": [code for code, name in names.items() if ask("cuptiGetResultString", code) != (OK, name)],
        "unknown_code": ask("cuptiGetResultString", 500),
        "no_message": [
            code
            for code in names
            if not (ask("cuptiGetErrorMessage", code)[0] == OK and ask("cuptiGetErrorMessage", code)[1])
        ],
        "message_of_unknown_code": ask("cuptiGetErrorMessage", 500)[0],
        **apart(
            null_string=lambda: status(cu.lib().cuptiGetResultString(0, None)),
            null_message=lambda: status(cu.lib().cuptiGetErrorMessage(0, None)),
        ),
    }
