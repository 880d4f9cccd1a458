import math

import pytest

from fakeperf.binding import buffer
from fakeperf.nvpw import client
from tests.support import errors, status

INSTRUCTIONS = "smsp__inst_executed.sum"
A, B = range(2)


@pytest.fixture
def combine(nv, evaluator, image):
    """Applies steps to a new range in a roomier copy of the image, and gives the instructions there."""
    extract = {"pCounterDataSrc": image, "counterDataSrcSize": len(image)}
    prefix = buffer(nv.CounterData_ExtractCounterDataPrefix(**extract).counterDataPrefixSize)
    described = {"pCounterDataPrefix": prefix, "counterDataPrefixSize": len(prefix)}
    nv.CounterData_ExtractCounterDataPrefix(**extract, **described)
    shape = {"maxNumRanges": 1, "maxNumRangeTreeNodes": 2, "maxRangeNameLength": 8, "pCounterDataSrc": image}
    copy = buffer(nv.CounterData_CalculateCounterDataImageCopySize(**described, **shape).copyDataImageCounterSize)
    nv.CounterData_InitializeCounterDataImageCopy(pCounterDataDst=copy, **described, **shape)
    own = {"pCounterDataCombiner": nv.CounterDataCombiner_Create(pCounterDataDst=copy).pCounterDataCombiner}

    def create(name):
        return status(nv.CounterDataCombiner_CreateRange(numDescriptions=1, ppDescriptions=[name], **own))

    def apply(*steps):
        for verb, source, *weights in steps:
            fields = dict(zip(("dstMultiplier", "srcMultiplier"), weights, strict=False))
            function = getattr(nv, f"CounterDataCombiner_{verb}IntoRange")
            apply.status = status(function(pCounterDataSrc=image, rangeIndexSrc=source, **own, **fields))
        return evaluator.read(copy, [INSTRUCTIONS])["new"][INSTRUCTIONS]

    assert create("new") == "SUCCESS"
    apply.create = create
    yield apply
    assert status(nv.CounterDataCombiner_Destroy(**own)) == "SUCCESS"


@pytest.mark.parametrize(
    ("steps", "result"),
    [
        ([("Sum", A), ("Sum", B)], 400),
        ([("Accumulate", A, 1, 1), ("Accumulate", B, 1, 1)], 200),
        ([("Accumulate", A, 1, 1), ("Accumulate", B, 2, 3)], (2 * 100 + 3 * 300) / 2),
        ([("Accumulate", A, 1, 1), ("Accumulate", B, 1, 1), ("Sum", A)], 300),
        ([("Sum", A), ("WeightedSum", B, 0.5, 0.25)], 125),
    ],
)
def test_arithmetic(machine, combine, steps, result):
    assert (combine(*steps), errors(machine)) == (result, [])


def test_a_new_range_is_nan_and_copying_is_not_implemented(combine):
    assert math.isnan(combine(("Copy", A)))
    assert combine.status == "NOT_IMPLEMENTED"


def test_a_missing_range_and_a_full_image_are_named(machine, combine):
    assert math.isnan(combine(("Sum", 7)))
    assert (combine.status, combine.create("more")) == ("SUCCESS", "ERROR")
    assert errors(machine) == ["NVPW-NO-SUCH-RANGE", "NVPW-IMAGE-FULL"]


def test_indices_are_those_that_create_range_gives(machine, nv, evaluator, image):
    target = client.new_image(nv, client.configure(nv, evaluator, [INSTRUCTIONS]).prefix)["pCounterDataImage"]
    own = {"pCounterDataCombiner": nv.CounterDataCombiner_Create(pCounterDataDst=target).pCounterDataCombiner}
    node = nv.CounterDataCombiner_CreateRange(numDescriptions=2, ppDescriptions=["a", "b"], **own).rangeIndexDst
    nv.CounterDataCombiner_SumIntoRange(rangeIndexDst=node, pCounterDataSrc=image, rangeIndexSrc=A, **own)
    assert (node, evaluator.read(target, [INSTRUCTIONS]), errors(machine)) == (1, {"a/b": {INSTRUCTIONS: 100}}, [])
    nv.CounterDataCombiner_SumIntoRange(rangeIndexDst=0, pCounterDataSrc=image, rangeIndexSrc=B, **own)
    assert evaluator.read(target, [INSTRUCTIONS])["a"] == {INSTRUCTIONS: 300}
    assert errors(machine) == ["NVPW-NO-SUCH-RANGE"]
