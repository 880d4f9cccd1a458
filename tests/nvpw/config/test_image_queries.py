import ctypes

import pytest

from fakeperf.binding import buffer
from fakeperf.nvidia.catalog import PLACEHOLDER
from tests.nvpw.config.client import ERROR, INSTRUCTIONS, INVALID, L2, OK, PCIE, TIME, UNKNOWN, Config
from tests.support import rules, status


def sized(image):
    return {"pConfig": image, "configSize": len(image)}


@pytest.fixture
def two_passes(nv):
    return sized(Config(nv).group(INSTRUCTIONS + TIME).group(PCIE + TIME).image())


def test_an_image_tells_its_passes(nv, two_passes):
    passes = nv.Config_GetNumPasses(pConfig=two_passes["pConfig"])
    assert (passes.numPipelinedPasses, passes.numIsolatedPasses) == (0, 2)
    assert nv.Config_GetNumPasses_V2(pConfig=Config(nv).image()).numPasses == 1


def test_an_image_tells_the_counters_of_a_pass(machine, nv, two_passes):
    names = (ctypes.c_char_p * nv.Config_GetRawCounters(**two_passes).numRawCounters)()
    assert status(nv.Config_GetRawCounters(**two_passes, ppRawCounterNames=names, numRawCounters=len(names))) == OK
    assert {name.decode() for name in names} == {PLACEHOLDER, *INSTRUCTIONS, *TIME}
    assert nv.Config_GetRawCounters(**two_passes, ppRawCounterNames=names, numRawCounters=1).numRawCounters == 1
    assert rules(machine) == []


@pytest.mark.parametrize(("name", "expected"), [(PCIE[0], [1]), (TIME[0], [0, 1]), (L2[0], []), (UNKNOWN, INVALID)])
def test_an_image_tells_the_passes_of_a_counter(machine, nv, two_passes, name, expected):
    indices = (ctypes.c_size_t * 4)()
    got = nv.Config_GetRawCounterInfo(**two_passes, pRawCounterName=name, pPassIndices=indices, numPassIndices=4)
    assert (indices[: got.numPassIndices] if status(got) == OK else status(got)) == expected
    assert rules(machine) == []


def test_mistakes(machine, nv, two_passes):
    assert status(nv.Config_GetNumPasses_V2(pConfig=buffer(4096))) == ERROR
    assert status(nv.Config_GetRawCounters(**two_passes, passIndex=2)) == INVALID
    assert status(nv.Config_GetRawCounters(**two_passes, ppRawCounterNames=buffer(8))) == INVALID
    assert rules(machine) == ["NVPW-IMAGE-FOREIGN", "NVPW-CONFIG-INDEX", "NVPW-BUFFER-SHORT"]


@pytest.mark.parametrize(
    ("names", "size"), [(TIME, 32), (PCIE, 64), (INSTRUCTIONS, 2720), (L2, 1568), (INSTRUCTIONS + PCIE + L2[:1], 4288)]
)
def test_sample_sizes_are_those_of_the_real_library(nv, names, size):
    image = sized(Config(nv, "Device", activity=2).group(names).image())
    assert nv.PeriodicSampler_Config_GetGpuEstimatedSampleSize(**image).sampleSize == size
    assert nv.PeriodicSampler_Config_GetSocEstimatedSampleSize(**image).sampleSize == 32


def test_an_empty_config_has_no_sample_size(nv):
    image = sized(Config(nv, "Device", activity=2).image())
    assert status(nv.PeriodicSampler_Config_GetGpuEstimatedSampleSize(**image)) == INVALID
