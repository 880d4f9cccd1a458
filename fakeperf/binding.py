"""A thin Python binding, made from the ABI tables, that drives fakeperf and a real library alike."""

import ctypes
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any

from fakeperf.abi.ctypes_view import ctype, prototype
from fakeperf.abi.layout import NATIVE
from fakeperf.abi.table import Abi

_NUMBER = (int, float)
_STORAGE = (ctypes.Array, ctypes.Structure, ctypes._SimpleCData)


class StatusError(Exception):
    """A call answered with a status other than success."""

    def __init__(self, function: str, status: str) -> None:
        super().__init__(f"{function} answered {status}")
        self.function = function
        self.status = status


class Binding:
    """Each C function of `library` as a method under its C name; `NVPW_` may be left off.

    A function that takes a params struct takes its fields as keywords and returns the struct, with the name of the
    status as `.status`. Any other takes its C arguments and returns the name of the status. A failure raises
    StatusError, except through `unchecked`.

    Pointers read as integers. Where one is expected, give an integer, None, str, bytes, a list of str, or a ctypes
    object. What you give lives as long as the struct that points to it.
    """

    def __init__(self, library: Any, abi: Abi, *, check: bool = True) -> None:
        self.library = library
        self.abi = abi
        self._check = check

    @cached_property
    def unchecked(self) -> "Binding":
        """The same library, with failures returned instead of raised."""
        return Binding(self.library, self.abi, check=False)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        function = self.full_name(name)
        if function is None:
            raise AttributeError(f"{name} is not a function of ABI version {self.abi.version}")
        method = self.wrap(function, _pointer_value(getattr(self.library, function)))
        setattr(self, name, method)
        return method

    def full_name(self, name: str) -> str | None:
        return next((full for full in (name, "NVPW_" + name) if full in self.abi.functions), None)

    def wrap(self, function: str, address: int) -> Callable[..., Any]:
        """A method like the others, for a function pointer found in a table or by name."""
        native = prototype(self.abi, function, ctypes.c_void_p)(address)
        signature = self.abi.signature(function)
        names = {code: name for name, code in reversed(self.abi.enums.get(signature.returns, {}).items())}
        params_type = self.abi.pointee(signature.arguments[0].type) if len(signature.arguments) == 1 else None

        def status_of(result: Any) -> Any:
            if not names:
                return result
            status = names.get(result) or str(result)
            if result and self._check:
                raise StatusError(function, status)
            return status

        def with_arguments(*arguments: Any) -> Any:
            return status_of(native(*map(_as_argument, native.argtypes, arguments), *arguments[len(native.argtypes) :]))

        if params_type is None or not params_type.endswith("_Params"):
            return with_arguments

        def with_fields(**fields: Any) -> Any:
            params = _filled(self.abi, params_type, fields)
            params.status = status_of(native(ctypes.byref(params)))
            return params

        return with_fields

    def type(self, name: str) -> Any:
        """The ctypes type of a struct, enum or typedef."""
        return ctype(self.abi, name)

    def size(self, name: str) -> int:
        """A struct's size without tail padding, as the STRUCT_SIZE macros give it."""
        return self.abi.layout(name, NATIVE).end

    def struct(self, name: str, /, **fields: Any) -> Any:
        """A zeroed struct with `structSize` and the given fields set."""
        return _filled(self.abi, name, fields)

    def array(self, name: str, items: Sequence[Any]) -> Any:
        """A C array of structs or numbers, which keeps alive what they point to."""
        made = _array_type(self.type(name), len(items))(*items)
        made.referents = list(items)
        return made


def _filled(abi: Abi, name: str, fields: dict[str, Any]) -> Any:
    struct_type, size, is_pointer = _described(abi, name)
    made = struct_type()
    made.referents = []
    if "structSize" in is_pointer:
        made.structSize = size
    for key, value in fields.items():
        if key not in is_pointer:
            raise TypeError(f"{name} has no field {key!r}; it has {', '.join(is_pointer)}")
        if is_pointer[key] and not isinstance(value, _NUMBER):
            made.referents.append(target := value if isinstance(value, _STORAGE) else _as_c_object(value))
            value = ctypes.addressof(target) if isinstance(target, _STORAGE) else _pointer_value(target)
        setattr(made, key, value)
    return made


@cache
def _described(abi: Abi, struct: str) -> tuple[Any, int, dict[str, bool]]:
    """Its ctypes type, its size without tail padding, and whether each field is a pointer."""
    layout = abi.layout(struct, NATIVE)
    return ctype(abi, struct), layout.end, {name: abi.is_pointer(field.type) for name, field in layout.fields.items()}


@lru_cache(maxsize=256)
def _array_type(item: Any, length: int) -> Any:
    """Kept, since ctypes would make it again after each garbage collection."""
    return item * length


def _pointer_value(pointer: Any) -> int:
    return ctypes.cast(pointer, ctypes.c_void_p).value or 0


def _as_c_object(value: Any) -> Any:
    if isinstance(value, str):
        data = value.encode() + b"\0"
        return _array_type(ctypes.c_char, len(data)).from_buffer_copy(data)
    if isinstance(value, bytes):
        return buffer(value + b"\0")
    if isinstance(value, list | tuple):
        return (ctypes.c_char_p * len(value))(*(item.encode() if isinstance(item, str) else item for item in value))
    return value


def _as_argument(expected: Any, value: Any) -> Any:
    if expected is not ctypes.c_void_p:
        return value
    value = _as_c_object(value)
    return ctypes.byref(value) if isinstance(value, ctypes.Structure | ctypes._SimpleCData) else value


def buffer(content: int | bytes) -> Any:
    """An 8-aligned C byte array: `content` zeros, or a copy of `content`."""
    size = content if isinstance(content, int) else len(content)
    block = _array_type(ctypes.c_uint8, size).from_buffer(_array_type(ctypes.c_uint64, size // 8 + 1)())
    if isinstance(content, bytes):
        ctypes.memmove(block, content, size)
    return block


def text(address: int) -> str | None:
    """The C string at `address`, or None for a null pointer."""
    return ctypes.string_at(address).decode() if address else None


def texts(address: int, count: int) -> list[str | None]:
    """An array of C strings."""
    return [text(item) for item in numbers(ctypes.c_size_t, address, count)]


def numbers(type_: Any, address: int, count: int) -> list[Any]:
    """An array of `count` values of a ctypes type."""
    return list((type_ * count).from_address(address)) if count else []
