"""What a profiler's own test suite can look like."""

import json
import math
import subprocess
import sys
from pathlib import Path

import frame_profiler
import pytest
from frame_profiler import ProfilerError, profile, render_demo
from freezegun import freeze_time
from gpu_monitor import monitor

import fakeperf

TIME, INSTRUCTIONS, HIT_RATE = "gpu__time_duration.sum", "smsp__inst_executed.sum", "lts__t_sector_hit_rate.pct"
PROGRAM = [sys.executable, frame_profiler.__file__, INSTRUCTIONS]
SCENARIO = Path(__file__).with_name("busy-frame.toml")


def test_reports_declared_work(fake_gpu):
    fake_gpu.work("frame", "idle")
    fake_gpu.work("frame/shadow", "draw", instructions=5_000_000_000, l2_hit_rate=0.75)
    fake_gpu.work("frame/lighting", "compute-bound", instructions=1_000)
    report = profile(render_demo, [INSTRUCTIONS, HIT_RATE])
    assert report["frame/shadow"] == {INSTRUCTIONS: 5_000_000_000, HIT_RATE: 75}
    assert report["frame"][INSTRUCTIONS] == 5_000_001_000


@pytest.mark.parametrize(("pinned", "shown"), [(0, 0), (2**31, 2**31), (2**60, 2**60), (math.nan, None)])
def test_reports_awkward_values(fake_gpu, pinned, shown):
    fake_gpu.pin("frame/s*", INSTRUCTIONS, pinned)
    assert profile(render_demo, [INSTRUCTIONS])["frame/shadow"][INSTRUCTIONS] == shown


@pytest.mark.parametrize(
    ("preset", "message"),
    [("no-permission", "permission"), ("counters-busy", "DCGM"), ("old-driver", "too old"), ("dropped-ranges", "drop")],
)
def test_says_what_went_wrong(fake_gpu, preset, message):
    fake_gpu.fault(preset)
    with pytest.raises(ProfilerError, match=message):
        profile(render_demo, [TIME])


def test_works_again_after_a_failure_in_mid_session(fake_gpu):
    fake_gpu.fail("NVPW_VK_Profiler_Queue_BeginPass", "NVPA_STATUS_OUT_OF_MEMORY", nth=2)
    with pytest.raises(ProfilerError, match="OUT_OF_MEMORY"):
        profile(render_demo, [TIME])
    assert profile(render_demo, [TIME])["frame"][TIME] == fake_gpu.expected("frame", TIME)


def test_gives_up_on_results_that_never_come(fake_gpu):
    fake_gpu.fault("results-late", polls=1000)
    with pytest.raises(ProfilerError, match="did not finish"):
        profile(render_demo, [TIME])


def test_the_monitor_follows_frozen_time(fake_gpu):
    fake_gpu.work("sample/2", instructions=1234)
    with freeze_time("2030-01-01") as frozen, monitor(INSTRUCTIONS, interval_ms=10) as read:
        assert read() == []
        frozen.tick(0.035)
        assert read() == [
            fake_gpu.expected("sample/1", INSTRUCTIONS),
            1234,
            fake_gpu.expected("sample/3", INSTRUCTIONS),
        ]


def test_the_monitor_follows_the_virtual_clock(fake_gpu):
    with monitor(TIME, interval_ms=10) as read:
        fake_gpu.clock.advance(1)
        assert read() == [10e6] * 100


@pytest.mark.parametrize("faker_seed", range(3))
def test_any_frame_with_any_metrics(gpu_faker, faker_seed):
    def render(commands, node):
        with commands.range(node.name):
            for child in node.children:
                render(commands, child)

    device, frame = gpu_faker.gpu_device("nvidia", graphics=True), gpu_faker.gpu_range_tree(awkward=True)
    metrics = gpu_faker.gpu_metrics(3, device)
    with fakeperf.Machine(device) as machine:
        machine.work("frame", **gpu_faker.gpu_work())
        report = profile(lambda commands: render(commands, frame), metrics, levels=3)
        assert report == {path: {name: machine.expected(path, name) for name in metrics} for path in frame.paths()}


@pytest.mark.fakeperf(scenario=SCENARIO)
def test_the_program_under_a_scenario(fake_gpu):
    report = json.loads(fake_gpu.run(PROGRAM, stdout=subprocess.PIPE, check=True).stdout)
    assert report["frame/shadow"][INSTRUCTIONS] == 5e9


def test_no_failing_call_in_a_session_crashes_hangs_or_leaks():
    results = fakeperf.sweep(PROGRAM, calls="*_Queue_*", timeout=60)
    assert len(results) == 6
    assert [result for result in results if result.is_problem] == []


def test_the_programs_calls_and_metrics_can_be_looked_up(tmp_path):
    def cli(*arguments):
        return subprocess.run([sys.executable, "-m", "fakeperf", *arguments], stdout=subprocess.PIPE, check=True).stdout

    cli("run", "--trace", tmp_path / "calls.jsonl", "--", *PROGRAM)
    functions = [json.loads(line)["function"] for line in (tmp_path / "calls.jsonl").read_text().splitlines()]
    (metric,) = json.loads(cli("metrics", INSTRUCTIONS, "--json"))["metrics"]
    assert functions.count("NVPW_VK_Profiler_Queue_BeginPass") == 2 * metric["passes"]
