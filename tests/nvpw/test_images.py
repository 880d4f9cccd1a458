import ctypes

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fakeperf import Machine, StatusError
from fakeperf.binding import buffer, text
from fakeperf.nvidia.images import Kind
from fakeperf.nvidia.images.header import seal
from fakeperf.nvpw import client
from tests.nvpw.profiler.rig import TIME, TREE, Rig
from tests.support import rules, status


@pytest.fixture
def rig(machine):
    made = Rig(machine, ranges=5, name_length=8).start(levels=3)
    for _ in range(3):
        made.one_pass(TREE)
    made.call("EndSession")
    return made


def test_an_image_can_be_moved(rig):
    before, original = rig.values(), rig.image["pCounterDataImage"]
    rig.image["pCounterDataImage"] = buffer(bytes(original))
    ctypes.memset(original, 0, len(original))
    assert rig.values() == before


def test_a_copy_has_the_chip_and_no_ranges(nv, rig):
    prefix = rig.configuration.prefix
    fields = {
        "pCounterDataPrefix": prefix,
        "counterDataPrefixSize": len(prefix),
        "pCounterDataSrc": rig.image["pCounterDataImage"],
    }
    fields |= {"maxNumRanges": 2, "maxNumRangeTreeNodes": 2, "maxRangeNameLength": 8}
    copy = buffer(nv.CounterData_CalculateCounterDataImageCopySize(**fields).copyDataImageCounterSize)
    nv.CounterData_InitializeCounterDataImageCopy(pCounterDataDst=copy, **fields)
    assert nv.CounterData_GetNumRanges(pCounterDataImage=copy, numRanges=9).numRanges == 0
    assert text(nv.CounterData_GetChipName(pCounterDataImage=copy, counterDataImageSize=len(copy)).pChipName) == "GA102"


def test_the_prefix_can_be_extracted(nv, rig):
    source = {
        "pCounterDataSrc": rig.image["pCounterDataImage"],
        "counterDataSrcSize": rig.image["counterDataImageSize"],
    }
    prefix = buffer(nv.CounterData_ExtractCounterDataPrefix(**source).counterDataPrefixSize)
    nv.CounterData_ExtractCounterDataPrefix(pCounterDataPrefix=prefix, counterDataPrefixSize=len(prefix), **source)
    assert bytes(prefix) == bytes(rig.configuration.prefix)


def test_too_few_slots_get_the_innermost_names(machine, nv, rig):
    names, image = (ctypes.c_char_p * 2)(), rig.image["pCounterDataImage"]
    got = nv.CounterData_GetRangeDescriptions(
        pCounterDataImage=image, rangeIndex=4, ppDescriptions=names, numDescriptions=2
    )
    assert (got.numDescriptions, list(names)) == (3, [b"b", b"c"])
    assert status(nv.CounterData_GetRangeDescriptions(pCounterDataImage=image, rangeIndex=5)) == "INVALID_ARGUMENT"
    assert rules(machine) == ["NVPW-DESCRIPTIONS-CUT", "NVPW-NO-SUCH-RANGE"]


@pytest.mark.parametrize(
    ("spoil", "rule", "words"),
    [
        (lambda image, prefix: bytes(len(image)), "NVPW-IMAGE-FOREIGN", "uninitialised"),
        (lambda image, prefix: b"\x01vendor" + image, "NVPW-IMAGE-FOREIGN", "made by NVIDIA's library"),
        (lambda image, prefix: prefix, "NVPW-IMAGE-WRONG-KIND", "prefix in place of a counter data image"),
        (lambda image, prefix: image[:-8], "NVPW-IMAGE-DAMAGED", "is cut to"),
        (lambda image, prefix: image[:8] + b"\x03" + image[9:], "NVPW-IMAGE-DAMAGED", "format 3"),
        (lambda image, prefix: seal(Kind.COUNTER_DATA, "GA102", b"[]"), "NVPW-IMAGE-DAMAGED", "cannot be understood"),
    ],
)
def test_a_bad_image_is_named(machine, nv, rig, spoil, rule, words):
    bad = buffer(spoil(bytes(rig.image["pCounterDataImage"]), bytes(rig.configuration.prefix)))
    answer = nv.VK_Profiler_CounterDataImage_CalculateScratchBufferSize(
        pCounterDataImage=bad, counterDataImageSize=len(bad)
    )
    assert (status(answer), rules(machine)) == ("INVALID_ARGUMENT", [rule])
    assert words in machine.violations[0].message


def test_short_misaligned_and_huge_images(machine, nv, rig):
    prefix, room = rig.configuration.prefix, buffer(4096)

    def initialize(address, size, ranges=1):
        options = nv.struct(
            "NVPW_VK_Profiler_CounterDataImageOptions", pCounterDataPrefix=prefix, counterDataPrefixSize=len(prefix),
            maxNumRanges=ranges, maxNumRangeTreeNodes=ranges,
        )  # fmt: skip
        answer = nv.VK_Profiler_CounterDataImage_Initialize(
            pOptions=options, pCounterDataImage=address, counterDataImageSize=size
        )
        return status(answer), rules(machine)[-1]

    assert initialize(room, 64) == ("ERROR", "NVPW-BUFFER-SHORT")
    assert initialize(ctypes.addressof(room) + 4, 4000) == ("SUCCESS", "NVPW-BUFFER-MISALIGNED")
    assert initialize(room, 2**60, ranges=2**32 - 1) == ("INVALID_ARGUMENT", "ARG-TOO-LARGE")


@settings(
    derandomize=True, deadline=None, max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(data=st.data())
def test_a_changed_byte_is_refused_or_was_unused(rig, data):
    good, expected = bytes(rig.image["pCounterDataImage"]), rig.values()
    spoiled = buffer(good)
    spoiled[data.draw(st.integers(0, len(good) - 1))] ^= data.draw(st.integers(1, 255))
    with Machine(violations="ignore", drop_ins=False) as other, client.Evaluator(other.binding(), "GA102") as evaluator:
        try:
            assert evaluator.read(spoiled, [TIME]) == expected
        except StatusError:
            assert rules(other) in (["NVPW-IMAGE-DAMAGED"], ["NVPW-IMAGE-FOREIGN"])


@pytest.mark.parametrize("part", ["name", "row of another level"])
def test_damage_between_two_passes_is_refused_by_the_next_decode(machine, part):
    rig = Rig(machine, ranges=2).start(levels=2)
    for _ in range(2):
        rig.one_pass({"outer": {"inner": {}}})
    image, good = rig.image["pCounterDataImage"], rig.values()
    place = bytes(image).rindex(b"inner") if part == "name" else len(image) - 1
    image[place] ^= 1
    spoiled = bytes(image)
    rig.one_pass({"outer": {"inner": {}}})
    assert (status(rig.decoded), rules(machine), bytes(image)) == ("INVALID_ARGUMENT", ["NVPW-IMAGE-DAMAGED"], spoiled)
    image[place] ^= 1
    assert (status(rig.decode()), rig.values()) == ("SUCCESS", good)


def test_a_pass_adds_to_what_the_image_holds_now(machine):
    rig = Rig(machine).start()
    rig.one_pass(["a"])
    image = rig.image["pCounterDataImage"]
    saved = bytes(image)
    rig.one_pass(["b"])
    ctypes.memmove(image, saved, len(saved))
    rig.one_pass(["c"])
    assert rig.paths() == ["a", "c"]


def test_a_path_is_whole_when_its_nodes_lie_far_apart(machine):
    frame = {str(index): {"middle": {"inner": {}}} for index in range(5)}
    rig = Rig(machine, ranges=15, name_length=5000).start(levels=3)
    for _ in range(3):
        rig.one_pass(frame)
    assert rig.paths()[10:] == [f"{name}/middle/inner" for name in frame]


def test_the_struct_size_that_nvidias_utility_gives_is_no_violation(machine, nv, rig):
    image = client.new_image(nv, rig.configuration.prefix)["pCounterDataImage"]
    for size in (48, 40):
        assert rules(machine) == []
        assert status(nv.CounterData_GetNumRanges(structSize=size, pCounterDataImage=image)) == "SUCCESS"
    assert rules(machine) == ["NVPW-STRUCT-SIZE"]
