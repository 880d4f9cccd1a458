"""Observes the NVPW that the loader finds: `python -m recordings.nvpw.probe host|target|sampler`.

A case is a function `case_NAME(nv)` that returns {label: value}.
"""

import ctypes as C
import json
import sys
from functools import partial
from pathlib import Path

from recordings.memory import UNSIGNED
from recordings.probing import cases_in, isolated, print_observations


class Nvpw:
    """`nv.InitializeHost()` calls NVPW_InitializeHost and returns its params, with `.status` as a name."""

    def __init__(self, abi):
        self.abi, self.library, self.alive, self.types = abi, None, [], {}
        self.statuses = {v: k.removeprefix("NVPA_STATUS_") for k, v in abi["enums"]["NVPA_Status"].items()}

    def lib(self):
        self.library = self.library or C.CDLL("libnvperf_host.so")
        return self.library

    def type(self, name):
        if name not in self.types:
            fields = [(field, self._ctype(ctype, size)) for field, ctype, size in self.abi["structs"][name]["fields"]]
            self.types[name] = type(name, (C.Structure,), {"_fields_": fields})
            assert C.sizeof(self.types[name]) == self.abi["structs"][name]["sizeof"], name
        return self.types[name]

    def _ctype(self, ctype, size):
        if ctype in self.abi["structs"]:
            return self.type(ctype)
        if ctype == "double":
            return C.c_double
        return C.c_uint8 * size if "[" in ctype else UNSIGNED[size]

    def struct(self, name, **fields):
        """Pointer fields are plain integers; a str, bytes or ctypes object passes its address."""
        value = self.type(name)()
        if hasattr(value, "structSize"):
            value.structSize = self.abi["structs"][name]["struct_size"]
        for key, item in fields.items():
            getattr(value, key)  # A misspelt field raises.
            setattr(value, key, item if isinstance(item, (int, float)) else self.address(item))
        return value

    def address(self, item):
        if item is None:
            return 0
        if isinstance(item, (str, bytes)):
            item = C.create_string_buffer(item.encode() if isinstance(item, str) else item)
        self.alive.append(item)
        return C.addressof(item)

    def call(self, function, params):
        """Call `function` by its full name with a params struct, or None for a null pointer."""
        code = getattr(self.lib(), function)(None if params is None else C.byref(params))
        return self.statuses.get(code, code)

    def __getattr__(self, short):
        def invoke(**fields):
            params = self.struct(self.abi["functions"]["NVPW_" + short], **fields)
            params.status = self.call("NVPW_" + short, params)
            return params

        return invoke


if __name__ == "__main__":
    nv = Nvpw(json.loads(Path(__file__).with_name("abi.json").read_text()))
    cases = cases_in(f"recordings.nvpw.{sys.argv[1]}")
    print_observations({name: partial(isolated, partial(case, nv)) for name, case, _ in cases})
