"""Both NVPM generations behind one face, through the C boundary."""

import ctypes
from ctypes import c_double, c_uint32, c_uint64
from uuid import UUID

from fakeperf import Binding
from fakeperf.binding import buffer
from fakeperf.nvpm.tables import nvpm_abi
from tests.support import native

SONAMES = {"flat": "libNVPerfSDK.so", "table": "libNvPmApi.Core.so"}
TABLE_ID = UUID("243e8da1-4bf8-44b9-98c4-f984d06bdf46").bytes_le
TABLE_NAMES = {
    "EnumCounters": "EnumCountersByContext",
    "GetCounterIndex": "GetCounterIDByContext",
    "GetCounterClockRate": "GetCounterClockRateByContext",
    "AllocObjects": "ReserveObjects",
}
EnumFunc = ctypes.CFUNCTYPE(ctypes.c_int, c_uint32, ctypes.c_char_p)


class Client:
    """Methods have the flat names, pass the context where one is due, and return the result without its prefix."""

    def __init__(self, generation, load=ctypes.CDLL):
        self.generation, self.context = generation, 0
        self.binding = Binding(load(native(SONAMES[generation])), nvpm_abi(generation), check=False)
        if generation == "table":
            address = ctypes.c_void_p()
            assert self.binding.NVPMGetExportTable(buffer(TABLE_ID), address) == "NVPM_OK"
            self.table = self.binding.type("NvPmApi").from_address(address.value)

    def __getattr__(self, name):
        if self.generation == "flat":
            function, context = getattr(self.binding, f"NVPM{name}"), ()
        else:
            name = TABLE_NAMES.get(name, name)
            function = self.binding.wrap(f"NVPM{name}", getattr(self.table, name))
            arguments = self.binding.abi.signature(f"NVPM{name}").arguments
            context = [self.context for argument in arguments[:1] if argument.type == "NVPMContext"]
        return lambda *arguments: function(*context, *arguments).removeprefix("NVPM_").removeprefix("ERROR_")

    def start(self, gl_context=1):
        """The first result that is not OK, if any."""
        result = self.Init()
        return self.create(gl_context) if result == "OK" and self.generation == "table" else result

    def create(self, gl_context):
        handle = c_uint64()
        result = self.CreateContextFromOGLContext(gl_context, handle)
        self.context = handle.value
        return result

    def add(self, *names):
        assert [self.AddCounterByName(name) for name in names] == ["OK"] * len(names)

    def number(self, name):
        number = c_uint32()
        assert self.GetCounterIndex(name, number) == "OK"
        return number.value

    def names(self):
        found = []
        assert self.EnumCounters(EnumFunc(lambda _, name: found.append(name.decode()) or 0)) == "OK"
        return found

    def begin(self):
        passes = c_uint32()
        assert self.BeginExperiment(passes) == "OK"
        return passes.value

    def experiment(self, objects=()):
        passes = self.begin()
        for index in range(passes):
            assert self.BeginPass(index) == "OK"
            for number in objects:
                assert (self.BeginObject(number), self.EndObject(number)) == ("OK", "OK")
            assert self.EndPass(index) == "OK"
        assert self.EndExperiment() == "OK"
        return passes

    def read(self, name, number=0):
        """Value and cycles, or the result where it is not OK."""
        value, cycles = c_uint64(), c_uint64()
        result = self.GetCounterValueByName(name, number, value, cycles)
        return (value.value, cycles.value) if result == "OK" else result

    def read_as_its_type(self, name, number=0):
        if self.generation == "flat" or "hitrate" not in name:
            return self.read(name, number)
        value, cycles = c_double(), c_uint64()
        assert self.GetCounterValueFloat64(self.number(name), number, value, cycles, None) == "OK"
        return value.value, cycles.value

    def sample(self, room=8):
        samples, count = (self.binding.type("NVPMSampleValue") * room)(), c_uint32(room)
        result = self.Sample(samples, count)
        return [(entry.ulValue, entry.ulCycles) for entry in samples[: count.value]] if result == "OK" else result
