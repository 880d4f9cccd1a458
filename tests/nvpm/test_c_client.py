import pytest

from fakeperf import Machine
from tests.support import rules


@pytest.mark.parametrize("bits", [(), ("-m32",)], ids=["64-bit", "32-bit"])
@pytest.mark.parametrize("generation", ["flat", "table"])
def test_a_c_client_runs_an_experiment_and_a_sampling_loop(build_client, generation, bits):
    client = build_client("nvpm_frame", f"-D{generation.upper()}", *bits)
    with Machine(drop_ins=False) as machine:
        machine.work(1, "memory-bound", vertices=6_000_000_000, duration=10)
        done = machine.run([client], text=True, capture_output=True, check=True)
        rows = [line.split("|") for line in done.stdout.splitlines()]
        assert len(rows) == 3 * 6 + 4 * 3
        for what, name, value, _ in rows:
            assert int(value) == machine.expected(what, name, catalog=f"nvpm-{generation}")
        assert ["1", "vertex_count", "6000000000", "16950000000"] in rows
        assert "object 1 is limited by FB" in done.stderr
    assert rules(machine) == []
