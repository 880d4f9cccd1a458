"""A small GPA client that spells each call for the machine's version and goes through C function pointers."""

import ctypes
import itertools
import struct

from fakeperf import Binding
from fakeperf.binding import buffer, text
from fakeperf.gpa import Status
from fakeperf.gpa.dialect import DIALECTS, unprefixed

OUT = object()
"""Stands for an output pointer."""
PRIMARY, SECONDARY = 1, 2
HARDWARE_COUNTERS = 0x80
LOG_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p)


class Client:
    """`client.Name(...)` must succeed, and gives its outputs. `client.status("Name", ...)` gives the status."""

    def __init__(self, machine, api="vk", *, old_names=False):
        self.machine, self.api = machine, api
        self.dialect = DIALECTS[machine.settings.gpa]
        self.library = machine.cdll(f"libGPUPerfAPI{'Counters' if api == 'counters' else api.upper()}.so")
        self.binding = Binding(self.library, self.dialect.abi, check=False)
        self.names = {
            unprefixed(name): name
            for name in sorted(self.dialect.abi.functions, reverse=old_names)
            if name.lower().startswith("gpacounterlib") == (api == "counters")
        }
        self._natives = itertools.count(0x10000, 16)

    def __getattr__(self, name):
        if not name[0].isupper():
            raise AttributeError(name)

        def succeed(*arguments):
            status, outputs = self._call(name, arguments)
            assert status == Status.OK, f"{name}: {status.name}"
            return outputs[0] if len(outputs) == 1 else outputs

        return succeed

    def status(self, name, *arguments):
        return self._call(name, arguments)[0]

    def _call(self, name, arguments):
        abi, function = self.dialect.abi, self.names[name]
        signature = abi.signature(function)
        cells = {
            place: self.binding.type(abi.pointee(declared.type))()
            for place, declared in enumerate(signature.arguments)
            if arguments[place] is OUT
        }
        answer = getattr(self.binding, function)(*(cells.get(place, item) for place, item in enumerate(arguments)))
        outputs = [
            text(cell.value) if signature.arguments[place].type == "const char**" else getattr(cell, "value", cell)
            for place, cell in cells.items()
        ]
        return Status(abi.enums[signature.returns][answer]), outputs

    def device(self, physical=0x2000):
        return (ctypes.c_void_p * 3)(0x1000, physical, 0x3000) if self.api == "vk" else physical

    def native(self, type_=PRIMARY):
        return (next(self._natives), type_) if self.api in ("vk", "dx12") else (None, 0)

    def log(self, kinds=1):
        """The list that the messages will go to, as (kind, text)."""
        messages = []
        self._callback = LOG_CALLBACK(lambda kind, message: messages.append((kind, message.decode())))
        self.RegisterLoggingCallback(kinds, self._callback)
        return messages

    def open(self, flags=0):
        self.Initialize(0)
        self.context = self.OpenContext(self.device(), flags, OUT)
        return self

    def close(self):
        self.CloseContext(self.context)
        self.Destroy()

    def session(self, *counters):
        session = self.CreateSession(self.context, 0, OUT)
        for name in counters:
            self.EnableCounterByName(session, name)
        return session

    def running(self, passes=1):
        session = self.session(*("GPUBusy", "GPUTime")[:passes])
        self.BeginSession(session)
        return session

    def commands(self, session, *samples, pass_=0, type_=PRIMARY, end=False):
        commands = self.BeginCommandList(session, pass_, *self.native(type_), OUT)
        for sample in samples:
            self.BeginSample(sample, commands)
            self.EndSample(commands)
        if end:
            self.EndCommandList(commands)
        return commands

    def finish(self, session, samples=(1,)):
        for index in range(self.GetPassCount(session, OUT)):
            self.commands(session, *samples, pass_=index, end=True)
        self.EndSession(session)
        return session

    def owner(self, session):
        """The handle that counter queries take."""
        return session if self.dialect.major >= 4 else self.context

    def read(self, session, sample=1):
        size, owner = self.GetSampleResultSize(session, sample, OUT), self.owner(session)
        self.GetSampleResult(session, sample, size, results := buffer(size))
        indices = [self.GetEnabledIndex(session, number, OUT) for number in range(size // 8)]
        codes = "".join("dQ"[self.GetCounterDataType(owner, index, OUT)] for index in indices)
        names = (self.GetCounterName(owner, index, OUT) for index in indices)
        return dict(zip(names, struct.unpack(codes, results), strict=True))

    def profile(self, *counters, samples=(1,)):
        """The results of each sample, for these counters or for all."""
        session = self.session(*counters)
        if not counters:
            self.EnableAllCounters(session)
        self.BeginSession(session)
        self.finish(session, samples)
        results = [self.read(session, sample) for sample in samples]
        self.DeleteSession(session)
        return results
