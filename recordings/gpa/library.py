"""A GPUPerfAPI library as the cases see it, with the same spelling in every version.

g.Foo(...)       set-up call: must succeed; returns its output
g.see.Foo(...)   observed call: records the status, or [status, outputs...]
g.OUT            stands for an output pointer; g.note(label, value) records a value
"""

import ctypes as C
import re

from recordings.memory import UNSIGNED

FILL = 0xCD  # outputs start out as this byte, so that "not written" is visible
LOG_CALLBACK = C.CFUNCTYPE(None, C.c_int, C.c_char_p)


def plain(name):
    """Spell a name the same way in every version: GPA_Foo_Bar, kGpaFooBar -> foobar."""
    return re.sub(r"^k?gpa(counterlib)?", "", name.replace("_", "").lower())


class SetupFailed(Exception):
    pass


class Named:
    """An argument that shows up in labels by name, never by address."""

    def __init__(self, name, value):
        self.name, self.value = name, value

    def __repr__(self):
        return self.name


class Observed:
    def __init__(self, probe):
        self._probe = probe

    def __getattr__(self, name):
        return lambda *args: self._probe.call(name, args, observe=True)


class Gpa:
    OUT = Named("&out", None)
    NONE, PRIMARY, SECONDARY = 0, 1, 2  # command list types
    VENDOR, DEVICE, REVISION = 0x1002, 0x73BF, 0xC1

    def __init__(self, abi, api, emit):
        self.abi, self.api, self._emit = abi, api, emit
        self.version = abi["version"]
        self.part = abi["counter_lib" if api == "counters" else "api"]
        self.see = Observed(self)
        self.log = []
        self._step, self._serial, self._keep = 0, {}, []
        self._names = {plain(n): n for n in self.part["functions"]}
        self._enums = {plain(k): v for e in abi["enums"].values() for k, v in e["values"].items()}
        self._structs = {plain(k): v for k, v in abi["structs"].items()}
        self.dll = C.CDLL(abi["libraries"][api])
        table = self.table()
        get_table = getattr(self.dll, self.part["get_table"])
        if get_table(table.value) != 0:
            raise SetupFailed("GetFuncTable")
        self._address = dict(zip(self.part["table"]["order"], self.slots(table), strict=False))

    # ---- recording

    def _label(self, text):
        self._step += 1
        return f"{self._step:02d} {text}"

    def note(self, label, value):
        self._emit(self._label(label), value)

    def call(self, name, args, observe=False):
        full = self._names[plain(name)]
        spec = self.part["functions"][full]
        types = [a["type"].replace("const ", "") for a in spec["args"]]
        outs, raw = [], []
        for ctype, arg in zip(types, args, strict=True):
            if arg is self.OUT:
                arg = self._out_buffer(ctype[:-1])
                outs.append((ctype[:-1], arg))
            arg = arg.value if isinstance(arg, Named) else arg
            raw.append(arg.encode() if isinstance(arg, str) else arg)
        text = spec["returns"].endswith("char*")
        proto = C.CFUNCTYPE(C.c_char_p if text else C.c_int, *map(self._ctype, types, raw))
        shown = ", ".join("NULL" if a is None else repr(a) for a in args)
        label = self._label(f"{name}({shown})") if observe else f"set-up {name}"
        self._emit(label)
        result = proto(self._address[full])(*raw)
        if text:
            self._emit(None)
            return result
        status = self.enum_name(spec["returns"], result)
        values = [self._read(ctype, buf) for ctype, buf in outs]
        if observe:
            seen = ["handle" if isinstance(v, Named) else v for v in values]
            self._emit(label, [status, *seen] if outs else status)
        elif result != 0:
            raise SetupFailed(f"{name}: {status}")
        else:
            self._emit(None)
        return values[0] if len(values) == 1 else values

    def __getattr__(self, name):
        if not name[0].isupper():
            raise AttributeError(name)
        return lambda *args: self.call(name, args)

    # ---- types

    def _size(self, ctype):
        if ctype.endswith("*") or ctype == "size_t" or ctype in self.abi["handles"]:
            return 8
        return next(self.abi[k][ctype]["size"] for k in ("typedefs", "enums", "structs") if ctype in self.abi[k])

    def _ctype(self, ctype, value):
        if ctype in self.abi["structs"]:
            return type(value)
        if ctype.endswith("*") or ctype in self.abi["handles"] or ctype in self.abi["callbacks"]:
            return C.c_void_p
        return UNSIGNED[self._size(ctype)]

    def _out_buffer(self, ctype):
        size = self._size(ctype)
        return C.create_string_buffer(bytes([0 if ctype in self.abi["handles"] else FILL]) * size, size)

    def _read(self, ctype, buf):
        number = int.from_bytes(buf.raw, "little")
        if ctype in self.abi["handles"]:
            kind = plain(ctype).replace("id", "")
            return self.named(kind, number) if number else None
        if set(buf.raw) == {FILL}:
            return "untouched"
        if ctype == "char*":
            return C.string_at(number).decode("utf-8", "replace") if number else None
        if ctype in self.abi["enums"]:
            return self.enum_name(ctype, number)
        if plain(ctype) == "uuid":
            return "written"  # on Linux the real library returns uninitialised bytes here
        return number

    def enum_name(self, enum, number):
        return next((k for k, v in self.abi["enums"][enum]["values"].items() if v == number), number)

    def const(self, *names):
        """The value of the first of these enumerators that this version has."""
        return next(self._enums[plain(n)] for n in names if plain(n) in self._enums)

    def named(self, kind, value):
        self._serial[kind] = self._serial.get(kind, 0) + 1
        return Named(f"{kind}{self._serial[kind]}", value)

    def buffer(self, size, name=None):
        buf = C.create_string_buffer(bytes([FILL]) * size, size)
        self._keep.append(buf)
        return Named(name or f"buffer[{size}]", buf)

    def written(self, buffer, unit=8):
        """For each unit-sized slot of a buffer: did the library write to it?"""
        raw = buffer.value.raw
        return [set(raw[i : i + unit]) != {FILL} for i in range(0, len(raw), unit)]

    def u32s(self, *numbers):
        return Named(repr(list(numbers)), (C.c_uint32 * max(1, len(numbers)))(*numbers))

    def cell(self, handle):
        """A pointer to a variable that already holds this handle."""
        return Named(f"&{handle}", (C.c_void_p * 1)(handle.value))

    def pack(self, struct, name, **fields):
        layout = self._structs[plain(struct)]
        data = bytearray(layout["size"])
        for f in layout["fields"]:
            if f["name"] in fields:
                value = fields[f["name"]]
                if isinstance(value, str):
                    self._keep.append(C.create_string_buffer(value.encode()))
                    value = C.addressof(self._keep[-1])
                data[f["offset"] : f["offset"] + f["size"]] = value.to_bytes(f["size"], "little")
        return Named(name, C.create_string_buffer(bytes(data), len(data)))

    def unpack(self, struct, address):
        fields = self._structs[plain(struct)]["fields"]
        return {f["name"]: int.from_bytes(C.string_at(address + f["offset"], f["size"]), "little") for f in fields}

    def sizeof(self, struct):
        return self._structs[plain(struct)]["size"]

    def table(self, major=None, minor=None):
        """A zeroed function table, with room to spare, asking for this version."""
        spec = self.part["table"]
        major = spec["major"] if major is None else major
        minor = spec["minor"] if minor is None else minor
        return Named(f"table({major}, {minor})", (C.c_uint32 * (spec["minor"] // 4 + 16))(major, minor))

    def slots(self, table):
        return list((C.c_uint64 * (len(table.value) // 2)).from_buffer(table.value))[1:]

    def note_table(self, table):
        self.note("major, minor, slots filled", [*table.value[:2], sum(map(bool, self.slots(table)))])

    # ---- stand-ins for the client's side

    def bogus(self):
        """A readable, zero-filled address that the library never handed out."""
        self._keep.append(C.create_string_buffer(256))
        return Named("bogus", C.addressof(self._keep[-1]))

    def device(self, instance=0x1000, physical=0x2000, logical=0x3000):
        """The first argument of OpenContext. `physical` is the device's identity."""
        if self.api == "gl":
            return Named(f"gl({physical:#x})", physical)
        name = f"vk({instance:#x}, {physical:#x}, {logical:#x})"
        return Named(name, (C.c_void_p * 5)(instance, physical, logical))

    def native(self, kind=PRIMARY):
        """The command list and type arguments of BeginCommandList."""
        if self.api == "gl":
            return None, self.NONE
        return self.named("native", self.bogus().value), kind

    def logger(self):
        callback = LOG_CALLBACK(lambda kind, text: self.log.append(kind))
        self._keep.append(callback)
        return Named("callback", C.cast(callback, C.c_void_p))

    def note_log(self):
        """Record which kinds of message arrived since the last look; never their text."""
        self.note("log types", sorted(set(self.log)))
        self.log.clear()

    # ---- common set-up

    def context(self, flags=0):
        self.Initialize(0)
        return self.OpenContext(self.device(), flags, self.OUT)

    def catalog(self, context):
        """The handle that counter queries take: the context before 4.0, then a session."""
        return context if self.version.startswith("3.") else self.session(context)

    def session(self, context=None, *counters):
        session = self.CreateSession(context or self.context(), 0, self.OUT)
        for name in counters:
            self.EnableCounterByName(session, name)
        return session

    def running(self, passes=1, context=None):
        """A begun session that needs one or two passes."""
        session = self.session(context, *("GPUBusy", "GPUTime")[:passes])
        self.BeginSession(session)
        return session

    def commands(self, session, index=0, kind=PRIMARY, samples=(), end=False):
        commands = self.BeginCommandList(session, index, *self.native(kind), self.OUT)
        for sample in samples:
            self.BeginSample(sample, commands)
            self.EndSample(commands)
        if end:
            self.EndCommandList(commands)
        return commands

    def play(self, session, samples=(1,)):
        """Record the samples in every pass of a begun session."""
        for index in range(self.GetPassCount(session, self.OUT)):
            self.commands(session, index, samples=samples, end=True)

    def ended(self, passes=1, samples=(1,), context=None):
        session = self.running(passes, context)
        self.play(session, samples)
        self.EndSession(session)
        return session

    def open_args(self, api="vulkan", vendor=VENDOR, device=DEVICE, revision=REVISION, flags=0):
        """All but the last argument of the counter library's OpenCounterContext."""
        packed = self.pack("CounterContextHardwareInfo", "", vendor_id=vendor, device_id=device, revision_id=revision)
        fields = [(f"word{i}", C.c_uint64) for i in range(len(packed.value) // 8)]
        by_value = type("HardwareInfo", (C.Structure,), {"_fields_": fields}).from_buffer_copy(packed.value)
        info = Named(f"hardware({vendor:#x}, {device:#x}, {revision:#x})", by_value)
        api = Named(api, self.const("api" + api))
        return (api, info, flags, 1) if self.version.startswith("3.") else (api, 0, info, flags)

    def counter_context(self, **kwargs):
        return self.OpenCounterContext(*self.open_args(**kwargs), self.OUT)

    def by_name(self, name):
        return self.pack("CounterParam", f"param({name!r})", is_derived_counter=1, derived_counter_name=name)
