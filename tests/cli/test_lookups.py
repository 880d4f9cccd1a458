import json
import math

import pytest

from fakeperf.cli import main
from fakeperf.core.rules import RULES
from fakeperf.nvpw import client
from tests.nvpw.sampler.rig import Sampler

TIME, INSTRUCTIONS = "gpu__time_duration.sum", "smsp__inst_executed.sum"


@pytest.fixture
def cli(capsys):
    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in arguments else printed.out + printed.err

    return run


def test_devices(cli):
    devices = {device["name"]: device for device in cli("devices", "--json")}
    assert (devices["rtx3090"]["units"]["sm"], devices["rx6800xt"]["pci_id"]) == (82, "1002:73bf")
    assert [line.split()[0] for line in cli("devices").splitlines() if "default" in line] == ["rtx3090", "rx6800xt"]


def test_metrics_are_found_by_part_glob_or_full_name(cli):
    def found(*arguments):
        return {(row["catalog"], row["name"]) for row in cli("metrics", *arguments, "--json")["metrics"]}

    assert {("gpa-vk", "L2CacheHit"), ("nvpm-flat", "l2_hitrate")} <= found("l2*HIT")
    assert found("sm__cycles_elapsed.max.per_second") == {("nvpw-graphics", "sm__cycles_elapsed.max.per_second")}
    assert found("FB SOL", "--catalog", "nvpm-table") == {("nvpm-table", "FB SOL")}
    assert f"{INSTRUCTIONS}  instructions  1" in cli("metrics", INSTRUCTIONS)
    assert 'nearest is "gpu__time_duration.sum"' in cli("metrics", "gpu__time_duraton.sum", status=1)
    assert 'nearest is "nvpw-compute"' in cli("metrics", "--catalog", "nvpw-comp", status=2)
    assert "profiles these devices" in cli("metrics", "--device", "none", status=2)


def test_the_passes_shown_are_those_that_a_client_needs(cli, fake_gpu):
    metrics = ["lts__t_sector_hit_rate.pct", "sm__throughput.avg.pct_of_peak_sustained_elapsed"]
    shown = cli("metrics", *metrics, "--catalog", "nvpw-graphics", "--json")
    nv = fake_gpu.binding()
    nv.InitializeHost()
    with client.Evaluator(nv, "GA102") as evaluator:
        needed = [client.configure(nv, evaluator, group).passes for group in (metrics[:1], metrics[1:], metrics)]
    assert [row["passes"] for row in shown["metrics"] + shown["together"]] == needed


def test_explain(cli):
    assert {entry.get("rule") for entry in cli("explain", "--json")} >= RULES.keys()
    assert "NVPM-IN-PASS" in cli("explain")
    assert cli("explain", "nvpw-range-open-at-end-pass:", "--json")["evidence"] == "measured"
    assert "likwid" in cli("explain", "no-permission")
    assert 'nearest is "HANDLE-LEAKED"' in cli("explain", "HANDLE-LEAK", status=2)


@pytest.fixture
def images(fake_gpu, tmp_path):
    fake_gpu.work("frame/b", instructions=5_000_000_000)
    fake_gpu.pin("frame/a/*", INSTRUCTIONS, math.nan)
    nv = fake_gpu.binding()
    with client.Evaluator(nv, client.start_vulkan(nv)[1]) as evaluator:
        configuration = client.configure(nv, evaluator, [TIME, INSTRUCTIONS])
        image = client.collect(nv, configuration, {"frame": {"a": {"\x1b[2J": {}}, "b": {}}})
    for name, data in (("data", image), ("config", configuration.config), ("prefix", configuration.prefix)):
        (tmp_path / name).write_bytes(data)
    return tmp_path


def test_inspect_shows_the_tree_with_values(cli, images, fake_gpu):
    ranges = cli("inspect", images / "data", "--json")["ranges"]
    assert [entry["path"][-1] for entry in ranges] == ["frame", "a", "b", "\x1b[2J"]
    assert ranges[0]["values"][TIME] == fake_gpu.expected("frame", TIME)
    assert [entry["values"][INSTRUCTIONS] for entry in ranges[2:]] == [5e9, None]
    shown = cli("inspect", images / "data", "--metric", INSTRUCTIONS)
    assert shown.index('    "frame/a/\\u001b[2J"') < shown.index(f"  frame/b\n    {INSTRUCTIONS}  5,000,000,000")
    assert "\x1b" not in shown
    assert len(cli("inspect", images / "config", "--json")["passes"]) == 1
    assert "kind: counter data prefix" in cli("inspect", images / "prefix")


def test_inspect_names_what_is_wrong(cli, images):
    data = (images / "data").read_bytes()
    for name, content in {"cut": data[:-8], "short": data[:50], "foreign": b"LOP" * 99, "empty": b""}.items():
        (images / name).write_bytes(content)
    causes = {"cut": "is cut", "short": "is cut", "foreign": "NVIDIA", "empty": "uninitialised", "absent": "No such"}
    for name, cause in causes.items():
        message = cli("inspect", images / name, status=2)
        assert cause in message
        assert str(images / name) in message
    assert f'nearest is "{TIME}"' in cli("inspect", images / "data", "--metric", "gpu__time_duration", status=2)


def test_inspect_shows_samples(cli, fake_gpu, tmp_path):
    sampler = Sampler(fake_gpu).start()
    fake_gpu.clock.advance(0.002)
    sampler.decode()
    sampler.call("EndSession")
    (tmp_path / "image").write_bytes(sampler.image["pCounterDataImage"])
    ranges = cli("inspect", tmp_path / "image", "--json")["ranges"]
    assert [(entry["path"], entry["values"][TIME]) for entry in ranges] == [(["sample/1"], 1e6), (["sample/2"], 1e6)]


def test_the_trace_has_each_call_with_its_arguments(cli, tmp_path, build_client):
    cli("run", "--trace", tmp_path / "trace", "--", build_client("nvpw_frame"))
    calls = [json.loads(line) for line in (tmp_path / "trace").read_text().splitlines()]
    assert sorted(call["call"] for call in calls) == list(range(1, len(calls) + 1))
    push = next(call for call in calls if call["function"].endswith("PushRange"))
    assert (push["arguments"]["pRangeName"], push["status"]) == ("frame", "NVPA_STATUS_SUCCESS")
