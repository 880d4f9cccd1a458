import pytest

from fakeperf import Machine
from tests.support import rules


@pytest.mark.parametrize("flags", [(), ("-m32",)], ids=["64-bit", "32-bit"])
@pytest.mark.parametrize("version", ["3.7", "3.17"])
def test_a_c_client_profiles_several_passes(build_client, version, flags):
    with Machine(gpa=version, drop_ins=False) as machine:
        machine.work(1, bytes_read=5_000_000_000)
        machine.fault("results-late", polls=3)
        command = [build_client("gpa_session", *flags), "GPUTime", "FetchSize"]
        heading, *lines = machine.run(command, text=True, capture_output=True, check=True).stdout.splitlines()
        assert heading == "AMD Radeon RX 6800 XT: 2 passes, ready after 3 polls"
        read = {(sample, name): float(value) for sample, name, value in map(str.split, lines)}
        assert read == {(sample, name): machine.expected(sample, name) for sample in "012" for name in command[1:]}
        assert read["1", "FetchSize"] == 5_000_000_000
    assert rules(machine) == []


@pytest.mark.parametrize("flags", [(), ("-m32",)], ids=["64-bit", "32-bit"])
def test_a_c_client_gets_the_log_and_the_status(build_client, machine, flags):
    done = machine.run([build_client("gpa_session", *flags), "NoSuchCounter"], text=True, capture_output=True)
    assert done.stderr.splitlines() == [
        "log 1: GPA_EnableCounterByName failed for NoSuchCounter: Counter Not Found.",
        "EnableCounterByName: -5 GPA Error: Counter Not Found.",
    ]
