"""Capture is run on fakeperf's own drop-in, whose catalog says what it must find."""

import argparse
import ctypes
import itertools

import pytest

from fakeperf import Binding, Machine
from fakeperf.contract.capture import command, domains
from fakeperf.contract.capture.constraints import capture_constraints, fingerprint, schedule_alike
from fakeperf.contract.capture.pass_probe import PassProbe
from fakeperf.machine.apis import surfaces
from fakeperf.native.platforms import HOST
from fakeperf.nvidia.catalog import PLACEHOLDER, Activity, Catalogs, Domains, Family, MetricType, files
from fakeperf.nvidia.catalog.scheduler import Constraints, mask_of
from fakeperf.nvpw.tables import nvpw_abi
from tests.support import NVPW_NAME

NAMES = [PLACEHOLDER, *(f"0x{number:016x}" for number in range(1, 24))]
CONFLICTS = [(1, 2), (1, 3), (12, 13), *((23, other) for other in range(1, 22))]
BANKS = [(4, mask_of(range(1, 11))), (2, mask_of(range(11, 17)))]
ENGINES = [mask_of([*range(1, 11), *range(17, 22)]), mask_of(range(11, 17))]


def capture(*arguments):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return command.run(parser.parse_args(map(str, arguments)))


@pytest.fixture
def library(machine):
    """The path of the drop-in."""
    return HOST.loader.toolchain.folder(surfaces(machine.settings)) / NVPW_NAME


@pytest.fixture
def small_chip(tmp_path):
    """A probe of a chip with 24 raw counters and known constraints, and that chip."""
    rows = [mask_of(a + b - own for a, b in CONFLICTS if own in (a, b)) for own in range(len(NAMES))]
    schedule = {
        "conflict_rows": [f"{row:x}" for row in rows],
        "conflict_row": list(range(len(rows))),
        "spans": {0: 0, 22: 2},
        "banks": [(slots, f"{mask:x}") for slots, mask in BANKS],
        "engines": [f"{mask:x}" for mask in ENGINES],
    }
    raw = {"names": NAMES, "pipelined": [0] * len(NAMES)}
    parts = {kind: files.write_part(tmp_path, kind, part) for kind, part in (("raw", raw), ("schedule", schedule))}
    entry = {"builder": True, "instances": {}, "compute": parts, "graphics": parts}
    files.write_index(tmp_path, {"XY100": entry}, ["XY100"])
    with Machine(catalogs=tmp_path, violations="ignore"):
        nv = Binding(ctypes.CDLL(NVPW_NAME), nvpw_abi())
        yield (
            PassProbe(nv, "XY100", Family.COMPUTE, Activity.PROFILER, NAMES),
            Catalogs(extra_folder=tmp_path).chip("XY100"),
        )


def test_constraints_are_found_from_the_answers_alone(small_chip):
    probe, chip = small_chip
    part = capture_constraints(probe, chip.raw_counters(Family.COMPUTE), {})
    found, true = Constraints(part), chip.constraints(Family.COMPUTE)
    assert part["spans"] == {0: 0, 22: 2}
    assert sorted((slots, int(mask, 16)) for slots, mask, *_ in part["banks"]) == sorted(BANKS)
    for first, second in itertools.permutations(range(1, 22), 2):
        assert found.conflicts[first] >> second & 1 == true.conflicts[first] >> second & 1
    assert sorted(engine & ~(1 << 23) for engine in found.engines) == sorted(ENGINES)


def test_the_fingerprint_joins_siblings_and_tells_activities_apart(machine, nv):
    names = Catalogs().chip("GA102").raw_counters(Family.GRAPHICS).names[:150]
    kinds = (("GA102", Activity.PROFILER), ("GA104", Activity.PROFILER), ("GA102", Activity.REALTIME_SAMPLED))
    first, sibling, sampled = (fingerprint(PassProbe(nv, chip, Family.GRAPHICS, kind, names)) for chip, kind in kinds)
    assert schedule_alike(first, sibling, len(names))
    assert not schedule_alike(first, sampled, len(names))


def test_domains_and_sample_sizes_survive_a_capture(machine):
    nv, chip = Binding(ctypes.CDLL(NVPW_NAME), nvpw_abi()), Catalogs().chip("TU102")
    raw, constraints = chip.raw_counters(Family.COMPUTE), chip.constraints(Family.COMPUTE)
    found, true = Domains(domains.capture_domains(nv, "TU102", "CUDA", raw, constraints)), chip.domains(Family.COMPUTE)
    assert (found.singular, found.groups, found.supported) == (true.singular, true.groups, true.supported)
    sizes, lts = dict(domains.capture_sample_bytes(nv, "TU102")), 23
    assert sizes[0] + sizes[lts] == chip.sample_bytes[0] + chip.sample_bytes[lts]


def test_captured_chips_add_up_in_a_folder_that_loads(library, tmp_path):
    for chip in ("gm200", "T210"):
        assert capture("--library", library, "--chip", chip, "--output", tmp_path / "new") == 0
    assert list(files.read(tmp_path / "new" / files.INDEX)["chips"]) == ["GM200", "T210"]
    catalogs = Catalogs(extra_folder=tmp_path / "new")
    found, true = catalogs.chip("GM200").metrics(Family.GRAPHICS), Catalogs().chip("GM200").metrics(Family.GRAPHICS)
    request = true.parse("gpu__time_duration.sum.per_second")
    assert found is not true
    assert found.names(MetricType.COUNTER) == true.names(MetricType.COUNTER)
    assert (found.dependencies(request), found.units(request)) == (true.dependencies(request), true.units(request))
    assert not catalogs.chip("T210").has_builder


def test_an_unknown_chip_is_named_before_anything_is_written(library, tmp_path, capsys):
    assert capture("--library", library, "--chip", "GM200", "--chip", "GA1O2", "--output", tmp_path / "new") == 2
    assert 'unknown chip "GA1O2"; the nearest is "GA102"' in capsys.readouterr().err
    assert not (tmp_path / "new").exists()


def test_a_file_that_is_no_library_is_explained(tmp_path, capsys):
    assert capture("--library", tmp_path / "missing.so", "--output", tmp_path) == 2
    assert "cannot load" in capsys.readouterr().err
