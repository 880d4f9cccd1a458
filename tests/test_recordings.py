"""The judge of `tox -e recordings` tells a difference from an allowance, and a regression from the stated figure."""

import json

import pytest

from recordings.comparison import PROBE_ERROR, agrees
from recordings.h100.tabulate import table
from recordings.scores import PAGE, Score, score_calls, stated_scores
from recordings.suites import SUITES, ProbeFailed, Suite


@pytest.mark.parametrize(
    ("case", "real", "replayed", "expected"),
    [
        ("config.a", {"status": "ERROR"}, {"status": "ERROR"}, True),
        ("config.a", {"status": "ERROR"}, {"status": "SUCCESS"}, False),
        ("config.a", {"status": "ERROR"}, None, False),
        ("config.a", {"count": 7}, {"count": 6}, False),
        ("params.a", "crash", {"status": "ERROR"}, True),
        ("params.a", "crash", "crash", False),
        ("params.a", "crash", {PROBE_ERROR: "KeyError()"}, False),
        ("params.a", {"first": 1, "second": "crash"}, {"first": 1, "second": "ERROR"}, True),
        ("params.a", {"first": 1, "second": "crash"}, {"first": 2, "second": "ERROR"}, False),
        ("params.a", {"first": 1, "second": "crash"}, {"first": 1, "second": "timeout"}, False),
        ("passes.a", {"GA102": [2, 100]}, {"GA102": [3, 85]}, True),
        ("passes.a", {"GA102": [2, 100]}, {"GA102": [4, 100]}, False),
        ("passes.a", {"GA102": [2, 100]}, {"GA102": [2, 84]}, False),
        ("vk/passes.a", {"count": 7}, {"count": 6}, False),
    ],
)
def test_only_crashes_and_nvidias_pass_counts_have_an_allowance(case, real, replayed, expected):
    assert agrees(case, real, replayed) is expected


def test_a_score_tells_identical_from_allowed_and_names_what_differs():
    score = score_calls({"a": {"x": 1}, "b": "crash", "c": {"x": 1}}, {"a": {"x": 1}, "b": {"x": 1}, "c": {"x": 2}})
    assert score[:3] == (2, 3, 1)
    assert [difference.split()[0] for difference in score.differences] == ["c"]


def test_a_case_with_no_recording_is_refused():
    with pytest.raises(ProbeFailed, match="no recording of b"):
        score_calls({"a": {}}, {"a": {}, "b": {}})


@pytest.mark.parametrize(
    ("score", "falls_short"),
    [
        (Score(1000, 1200, 990), False),
        (Score(1001, 1200, 995), False),
        (Score(999, 1200, 990), True),
        (Score(999, 999, 990), True),
        (Score(1000, 1201, 990), True),
        (Score(1000, 1200, 989), True),
    ],
)
def test_a_figure_below_the_stated_one_falls_short(score, falls_short):
    stated = stated_scores("| Suite | Of | Agree | Identical |\n| `a` | Calls | 1,000 of 1,200 | 990 |\n")
    assert score.falls_short_of(stated["a"]) is falls_short


@pytest.mark.parametrize("name", SUITES)
def test_each_recording_has_an_origin_and_the_stated_size(name):
    recording = json.loads(SUITES[name].recording.read_text())
    assert "Linux" in recording["origin"]
    assert len(recording["cases"]) == stated_scores(PAGE.read_text(encoding="utf-8"))[name].tried


def test_a_probe_that_breaks_off_leaves_the_recording_as_it_was(tmp_path):
    path = tmp_path / "recorded.json"
    Suite(path, lambda run: {"a": {"x": 1}}, "").record("A library")
    with pytest.raises(ProbeFailed, match="OSError"):
        Suite(path, lambda run: {"a": {PROBE_ERROR: "OSError()"}}, "").record("No library")
    assert json.loads(path.read_text()) == {"origin": "A library", "cases": {"a": {"x": 1}}}


def test_the_output_of_ncu_becomes_a_column_for_each_kernel():
    printed = [
        "==PROF== Connected to process 7 (./kernels)",
        '"Kernel Name","Metric Name","Metric Value"',
        '"copy(const float4 *, float4 *)","dram__bytes.sum","2,560"',
        '"copy(const float4 *, float4 *)","dram__bytes.sum.peak_sustained","1,280"',
        '"void fused<float>(T1 *, int)","dram__bytes.sum","0"',
        '"void fused<float>(T1 *, int)","a__hit_rate.ratio","0.50"',
    ]
    assert list(table(printed)) == [
        ["metric", "copy", "fused_float", "peak_sustained"],
        ["a__hit_rate.ratio", "", "0.50", ""],
        ["dram__bytes.sum", "2560", "0", "1280"],
    ]
