"""NVIDIA's calling convention: each function takes one struct that begins with structSize and pPriv."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import compress
from operator import is_not, itemgetter
from typing import TYPE_CHECKING, Any

from fakeperf.abi.layout import DataModel
from fakeperf.abi.memory import BadPointer, Memory
from fakeperf.abi.table import Abi
from fakeperf.core.call import Answer, Call
from fakeperf.core.registry import Handler, Kind, Site
from fakeperf.core.rules import ERROR, HANDLE_NULL, MEASURED, Rule
from fakeperf.core.surface import Serve
from fakeperf.nvidia import rules

INEXACT_SIZE = Rule(
    "CUPTI-STRUCT-SIZE", ERROR, MEASURED,
    "The structSize in one of CUPTI's newer calls is not exactly that of the library's version, or of an earlier one.",
    "The real library refuses a larger size as it does a smaller one, so sizeof fails where the struct is padded.",
    "Use the struct's STRUCT_SIZE macro, from the headers of the version that the nvpw setting names.",
)  # fmt: skip

_VENDOR_SIZES = {"NVPW_CounterData_GetNumRanges_Params": "NVPW_CounterData_GetRangeDescriptions_Params"}
"""NVIDIA's NvPerfUtility gives the first struct the size of the second, which its users cannot help."""


class Params(list[Any]):
    """A struct's fields as attributes; pointers are ints. What a handler assigns is written back to the client.

    A field that the client's version lacks reads as 0, and assigning to it does nothing. So does assigning to one that
    only another struct of the same handler has. Any other name is an AttributeError, and so a bug in fakeperf.
    """

    __slots__ = ("is_assigned",)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...
        def __setattr__(self, name: str, value: Any) -> None: ...


def _field(index: int) -> property:
    def assign(params: Params, value: Any) -> None:
        params[index], params.is_assigned = value, True

    return property(itemgetter(index), assign)


_ELSEWHERE = property(fset=lambda params, value: None)


class _Form:
    """A struct at its longest, and how many of its bytes each structSize covers."""

    def __init__(self, abi: Abi, name: str, model: DataModel, siblings: tuple[str, ...]) -> None:
        table = abi.table
        assert table
        self.layout = table.merged.layout(name, model)
        self.end, self.unpack = self.layout.end, self.layout.codec.unpack
        # A list with named items is made several times faster than an object with as many attributes.
        elsewhere = {field: _ELSEWHERE for other in siblings for field in table.merged.layout(other, model).names}
        own = {field: _field(index) for index, field in enumerate(self.layout.names)}
        self.params: type[Params] = type(name, (Params,), {"__slots__": (), **elsewhere, **own})
        versions = table.layouts(name, model)
        self.sizes = {layout.end for layout in versions}
        self.excused = table.merged.layout(_VENDOR_SIZES.get(name, name), model).end
        self.padded = {layout.size: layout.end for layout in versions}
        longest = abi.layout(name, model).end if name in abi.structs else self.end
        self.known_sizes = {size for size in self.sizes if size <= longest}
        """Those of the chosen version and of the ones before it."""


@cache
def _form(abi: Abi, name: str, model: DataModel, siblings: tuple[str, ...] = ()) -> _Form:
    return _Form(abi, name, model, siblings)


_HeaderCheck = Callable[[Call, _Form, int, int], int]
"""Judges structSize and pPriv, and says how many bytes of the struct the client has."""


def _read(call: Call, form: _Form, address: int, check: _HeaderCheck) -> tuple[tuple[Any, ...], int]:
    """The values of the fields, and how many bytes of them the client has."""
    layout = form.layout
    data = call.memory.read_up_to(address, layout.end)
    if len(data) < 2 * call.memory.model.pointer_size:
        raise BadPointer(address + len(data), "read")
    size, private = layout.codec.unpack(data.ljust(layout.end, b"\0"))[:2]
    covered = check(call, form, size, private if "pPriv" in layout.fields else 0)
    if len(data) < covered:
        raise BadPointer(address + len(data), "read")
    return layout.codec.unpack(data[:covered].ljust(layout.end, b"\0")), covered


def _covered(call: Call, form: _Form, size: int) -> int:
    if size in form.sizes:
        return size
    if size == form.excused:
        return form.end
    rule = rules.STRUCT_SIZE_PADDED if size in form.padded else rules.STRUCT_SIZE
    right = " or ".join(map(str, sorted(form.sizes)))
    call.flag(rule, f"was given a {form.layout.name} with structSize {size}, which should be {right}")
    # The real library uses every field whatever the size claims.
    return form.padded.get(size, form.layout.end)


def _flag_private(call: Call, form: _Form, private: int) -> None:
    if private:
        call.flag(rules.PRIV_NOT_NULL, f"was given a {form.layout.name} with pPriv {private:#x}")


def _any_header(call: Call, form: _Form, size: int, private: int) -> int:
    covered = _covered(call, form, size)
    _flag_private(call, form, private)
    return covered


def _filled_header(call: Call, form: _Form, size: int, private: int) -> int:
    covered = _any_header(call, form, size, private)
    if private or not size:
        raise Answer(call.surface.fallbacks.bad_argument)
    return covered


def _exact_size(call: Call, form: _Form, size: int, private: int) -> int:
    _flag_private(call, form, private)
    if size not in form.known_sizes:
        right = " or ".join(map(str, sorted(form.known_sizes)))
        message = f"was given a {form.layout.name} with structSize {size}, which should be {right}"
        if size in form.sizes:
            message += f". {size} is its size in a later version"
        raise call.refuse(INEXACT_SIZE, call.surface.fallbacks.bad_argument, message)
    return size


def read_struct(call: Call, name: str, address: int, *, checks_header: bool = False) -> Params:
    """An input struct that begins with structSize, such as image options."""
    form = _form(call.surface.abi, name, call.memory.model)
    return form.params(_read(call, form, address, _filled_header if checks_header else _any_header)[0])


def read_ignoring_header(call: Call, name: str, address: int) -> Params:
    """An input struct whose structSize and pPriv the real library never looks at."""
    form = _form(call.surface.abi, name, call.memory.model)
    return form.params(form.unpack(call.memory.read(address, form.end)))


def read_structs(call: Call, name: str, address: int, count: int) -> list[dict[str, Any]]:
    """An input array of structs with the usual header, such as raw metric requests."""
    form = _form(call.surface.abi, name, call.memory.model)
    items = call.memory.read_structs(address, form.layout, count)
    for size in {item["structSize"] for item in items}:
        _covered(call, form, size)
    if any(item["pPriv"] for item in items):
        call.flag(rules.PRIV_NOT_NULL, f"was given a {name} whose pPriv is not null")
    return items


def _write_back(memory: Memory, form: _Form, address: int, covered: int, old: tuple[Any, ...], params: Params) -> None:
    fields = form.layout.fields.values()
    runs: list[tuple[int, bytes]] = []
    for field, before, after in compress(zip(fields, old, params, strict=True), map(is_not, old, params)):
        if after != before and field.offset + field.size <= covered:
            if runs and runs[-1][0] + len(runs[-1][1]) == field.offset:
                runs[-1] = (runs[-1][0], runs[-1][1] + field.codec.pack(after))
            else:
                runs.append((field.offset, field.codec.pack(after)))
    for offset, data in runs:
        memory.write(address + offset, data)


def _with_params(handler: Handler, site: Site, *, check: _HeaderCheck) -> Serve:
    """Decodes the function's struct for `handler`, and writes back its changes even on failure."""
    forms: dict[DataModel, _Form] = {}
    is_exact = check is _exact_size

    def form_for(model: DataModel) -> _Form:
        assert site.abi.table
        every = site.abi.table.merged
        served = [site.function, *filter(every.functions.__contains__, site.siblings)]
        name, *siblings = (every.signature(function).arguments[0].type.removesuffix("*") for function in served)
        return forms.setdefault(model, _form(site.abi, name, model, tuple(siblings)))

    def run(library: Any, call: Call, arguments: Sequence[Any]) -> int | None:
        memory, address = call.memory, arguments[0]
        form = forms.get(memory.model) or form_for(memory.model)
        covered, data = form.end, memory.prefetched.get(address, b"")
        # The usual call brings the newest struct along, with a clean header.
        usual = len(data) == covered and (values := form.unpack(data))[0] == covered and not values[1]
        if not usual or (is_exact and covered not in form.known_sizes):
            values, covered = _read(call, form, address, check)
        params = form.params(values)
        params.is_assigned = False
        try:
            return handler(library, call, params)
        finally:
            if params.is_assigned:
                _write_back(memory, form, address, covered, values, params)

    return run


PARAMS = (Kind(enclose=partial(_with_params, check=_filled_header)),)
"""The argument of a newer function, which refuses structSize 0 and a pPriv."""
OLDER_PARAMS = (Kind(enclose=partial(_with_params, check=_any_header)),)
"""The argument of an older function, which lets them pass. They are violations all the same."""
EXACT_PARAMS = (Kind(enclose=partial(_with_params, check=_exact_size)),)
"""The argument of CUPTI's newer functions, which refuse any structSize that they do not know, and let a pPriv pass."""


def require_handles(call: Call, p: Params, *names: str) -> None:
    """End the call if one of these graphics handles is null. They are never dereferenced."""
    for name in names:
        if not getattr(p, name):
            raise call.refuse(HANDLE_NULL, call.surface.fallbacks.bad_argument, f"was given a null {name}")
