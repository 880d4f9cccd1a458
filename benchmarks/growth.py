"""Jobs that take a size. `growth.py JOB SIZE seconds|megabytes` prints what one costs, after a small one as a warm-up.

A job runs the part that counts inside `measured()`, and checks what it has collected.
"""

import contextlib
import csv
import ctypes
import io
import os
import resource
import sys
import tempfile
import tracemalloc
from pathlib import Path

from fakeperf import Machine
from fakeperf.binding import buffer
from fakeperf.cli import main
from fakeperf.nvpw import client

INSTRUCTIONS = "smsp__inst_executed.sum"
METRICS = [INSTRUCTIONS, "gpu__time_duration.sum", "sm__cycles_elapsed.sum"]
AUTO_RANGE, KERNEL_REPLAY = 1, 2
WARM_UP = 3


def in_a_fork(check):
    if not (pid := os.fork()):
        passed = False
        try:
            passed = check()
        finally:
            os._exit(not passed)
    assert os.waitpid(pid, 0)[1] == 0


def profile_ranges(nv, names):
    return list(client.profile(nv, METRICS, {name: {} for name in names}).values())


def profile_launches(machine, kernels):
    """The instructions of each launch, which is an auto range of CUPTI's range profiler."""
    cuda, cupti, count = machine.binding("libcuda.so.1"), machine.binding("libcupti.so.13"), len(kernels)
    cuda.cuInit(0)
    cuda.cuDevicePrimaryCtxRetain(context := ctypes.c_void_p(), 0)
    cuda.cuCtxSetCurrent(context.value)
    functions = {kernel: ctypes.c_void_p() for kernel in kernels}
    code = "".join(f".entry {kernel}() {{ ret; }}\n" for kernel in functions)
    cuda.cuModuleLoadData(module := ctypes.c_void_p(), f".version 7.0\n.target sm_70\n{code}")
    for kernel, function in functions.items():
        cuda.cuModuleGetFunction(function, module.value, kernel)

    host = {"pHostObject": cupti.cuptiProfilerHostInitialize(pChipName="GH100").pHostObject}
    cupti.cuptiProfilerHostConfigAddMetrics(**host, ppMetricNames=METRICS, numMetrics=len(METRICS))
    config = buffer(cupti.cuptiProfilerHostGetConfigImageSize(**host).configImageSize)
    cupti.cuptiProfilerHostGetConfigImage(**host, pConfigImage=config, configImageSize=len(config))
    profiler = {"pRangeProfilerObject": cupti.cuptiRangeProfilerEnable(ctx=context.value).pRangeProfilerObject}
    room = {"pMetricNames": METRICS, "numMetrics": len(METRICS), "maxNumOfRanges": count, "maxNumRangeTreeNodes": count}
    data = buffer(cupti.cuptiRangeProfilerGetCounterDataSize(**profiler, **room).counterDataSize)
    cupti.cuptiRangeProfilerCounterDataImageInitialize(**profiler, pCounterData=data, counterDataSize=len(data))
    image = {"pCounterDataImage": data, "counterDataImageSize": len(data)}
    levels = {"minNestingLevel": 1, "numNestingLevels": 1, "targetNestingLevel": 1}
    mode = {"range": AUTO_RANGE, "replayMode": KERNEL_REPLAY, "maxRangesPerPass": count}
    cupti.cuptiRangeProfilerSetConfig(**profiler, pConfig=config, configSize=len(config), **image, **levels, **mode)

    cupti.cuptiRangeProfilerStart(**profiler)
    for kernel in kernels:
        cuda.cuLaunchKernel(functions[kernel].value, 64, 1, 1, 128, 1, 1, 0, None, None, None)
    cupti.cuptiRangeProfilerStop(**profiler)
    cupti.cuptiRangeProfilerDecodeData(**profiler)

    value, values = ctypes.c_double(), []
    for index in range(count):
        asked = {"rangeIndex": index, "ppMetricNames": [INSTRUCTIONS], "numMetrics": 1, "pMetricValues": value}
        cupti.cuptiProfilerHostEvaluateToGpuValues(**host, **image, **asked)
        values.append(value.value)
    cupti.cuptiRangeProfilerDisable(**profiler)
    cupti.cuptiProfilerHostDeinitialize(**host)
    return values


def depth(levels, measured):
    """Fifty chains of ranges, evaluated at every level. Their paths are not read, since those grow as the square."""
    chain, count = {}, 50 * levels
    for level in range(levels - 1):
        chain = {f"level {level}": chain}
    with Machine() as machine, client.Evaluator(nv := machine.binding(), client.start_vulkan(nv)[1]) as evaluator:
        configuration, requests = client.configure(nv, evaluator, METRICS), evaluator.requests(METRICS)
        values = (ctypes.c_double * len(METRICS))()
        with measured():
            data = client.collect(nv, configuration, {f"chain {index}": chain for index in range(50)})
            image = {"pCounterDataImage": data, "counterDataImageSize": len(data)}
            nv.MetricsEvaluator_SetDeviceAttributes(pMetricsEvaluator=evaluator.handle, **image)
            for index in range(count):
                nv.MetricsEvaluator_EvaluateToGpuValues(rangeIndex=index, pMetricValues=values, **requests, **image)
        assert nv.CounterData_GetNumRanges(pCounterDataImage=data).numRanges == count


def handles(count, measured):
    with Machine() as machine:
        nv = machine.binding()
        nv.InitializeHost()
        builders = [nv.CounterDataBuilder_Create(pChipName="GA102").pCounterDataBuilder for _ in range(count)]

        def destroy_all():
            return [nv.CounterDataBuilder_Destroy(pCounterDataBuilder=builder) for builder in builders]

        with measured():
            in_a_fork(destroy_all)
        destroy_all()


def declarations(count, measured):
    """The fork collects one range in ten."""
    with Machine(violations="ignore") as machine:
        nv, wanted = machine.binding(), range(1, count, 10)
        client.start_vulkan(nv)
        with measured():
            for index in range(count):
                machine.work(f"draw {index}", instructions=1000 + index)
            names, expected = [f"draw {index}" for index in wanted], [1000 + index for index in wanted]
            in_a_fork(lambda: [row[INSTRUCTIONS] for row in profile_ranges(nv, names)] == expected)


def brackets(count, measured):
    names = [f"draw[{index}]" for index in range(count)]
    with Machine() as machine, measured():
        for index, name in enumerate(names):
            machine.work(name, instructions=1000 + index)
        rows = profile_ranges(machine.binding(), names)
    assert [row[INSTRUCTIONS] for row in rows] == [*range(1000, 1000 + count)]


def pins(count, measured):
    names = [f"draw {index}" for index in range(count)]
    with Machine() as machine, measured():
        for index, name in enumerate(names):
            machine.pin(name, INSTRUCTIONS, 1000 + index)
        rows = profile_ranges(machine.binding(), names)
    assert [row[INSTRUCTIONS] for row in rows] == [*range(1000, 1000 + count)]


def launches(count, measured):
    with Machine("h100", cuda=True) as machine, measured():
        machine.work(kernel="kernel_*", instructions=70_000)
        values = profile_launches(machine, [f"kernel_{index % 10}" for index in range(count)])
    assert values == [70_000] * count


def imported(count, measured):
    """Import and load them all, and launch one in twenty."""
    kernels = [f"kernel_{index}" for index in range(count)]
    with tempfile.TemporaryDirectory() as folder:
        profile, scenario = Path(folder, "profile.csv"), Path(folder, "scenario.toml")
        with profile.open("w") as file:
            rows = csv.writer(file, quoting=csv.QUOTE_ALL)
            rows.writerow(["ID", "Kernel Name", "Block Size", "Grid Size", "Device", "CC", *METRICS])
            rows.writerow([*[""] * 6, "inst", "ns", "cycle"])
            for index, kernel in enumerate(kernels):
                rows.writerow(
                    [index, kernel, "(128, 1, 1)", "(64, 1, 1)", 0, "9.0", 70_000 + index, 9000, 2_000_000 + index]
                )
        with measured(), contextlib.redirect_stdout(io.StringIO()):
            assert main(["import", str(profile), "--output", str(scenario)]) == 0
            with Machine(scenario=scenario, cuda=True) as machine:
                values = profile_launches(machine, kernels[::20])
    assert values == [*range(70_000, 70_000 + count, 20)]


def processor_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


@contextlib.contextmanager
def seconds():
    start = processor_seconds()
    yield
    print(processor_seconds() - start)


@contextlib.contextmanager
def megabytes():
    # Not resident memory, which hides what a small job takes from the blocks that imports left free.
    tracemalloc.start()
    yield
    print(tracemalloc.get_traced_memory()[1] / 2**20)


if __name__ == "__main__":
    job, size, meter = sys.argv[1:]
    globals()[job](WARM_UP, contextlib.nullcontext)
    globals()[job](int(size), globals()[meter])
