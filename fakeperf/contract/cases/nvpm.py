"""NVPM. Its table needs a graphics context for anything more than loading."""

import ctypes
from ctypes import c_int, c_uint32, c_uint64

from fakeperf.binding import buffer
from fakeperf.contract.cases.registry import Needs, case
from fakeperf.contract.observer import Observer
from fakeperf.nvpm.calls.lifecycle import TABLE_ID

_COUNTER = "gpu_idle"


@case("nvpm-table")
def export_table(pm: Observer) -> None:
    address = ctypes.c_void_p()
    pm.unchecked.NVPMGetExportTable(buffer(len(TABLE_ID)), address)
    pm.NVPMGetExportTable(buffer(TABLE_ID), address)
    table = pm.type("NvPmApi").from_address(address.value)
    pm.note("NVPMGetExportTable", "struct_size", table.struct_size)
    pm.wrap("NVPMInit", table.Init)()
    pm.wrap("NVPMShutdown", table.Shutdown)()


@case("nvpm-flat")
def initialize(pm: Observer) -> None:
    pm.NVPMSetWarningLevel(0)
    pm.NVPMInit()
    pm.NVPMShutdown()


@case("nvpm-flat", Needs.NO_GPU_TO_HARM)
def before_init(pm: Observer) -> None:
    pm.unchecked.NVPMAddCounterByName(_COUNTER)
    pm.unchecked.NVPMBeginExperiment(c_int())
    pm.unchecked.NVPMShutdown()


@case("nvpm-flat", Needs.GPU)
def experiment_and_sample(pm: Observer) -> None:
    pm.NVPMInit()
    index, length, passes = c_uint32(), c_uint32(), c_int()
    pm.unchecked.NVPMGetCounterIndex("no such counter", index)
    pm.NVPMGetCounterIndex(_COUNTER, index)
    pm.NVPMGetCounterName(index.value, None, length)
    pm.note("NVPMGetCounterName", "length", length.value)
    pm.NVPMAddCounter(index.value)
    pm.NVPMAllocObjects(2)
    pm.NVPMBeginExperiment(passes)
    pm.note("NVPMBeginExperiment", "passes", passes.value)
    for number in range(passes.value):
        pm.NVPMBeginPass(number)
        pm.NVPMBeginObject(1)
        pm.NVPMEndObject(1)
        pm.NVPMEndPass(number)
    pm.NVPMEndExperiment()
    pm.NVPMGetCounterValue(index.value, 1, c_uint64(), c_uint64())
    pm.NVPMDeleteObjects()
    pm.NVPMSample((pm.type("NVPMSampleValue") * 2)(), count := c_uint32(2))
    pm.note("NVPMSample", "count", count.value)
    pm.NVPMRemoveAllCounters()
    pm.NVPMShutdown()
