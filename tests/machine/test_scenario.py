import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fakeperf import Machine, SettingError
from fakeperf.cli import main
from tests.support import FIXTURES

SCENARIOS = FIXTURES / "scenarios"
PIN = '[[pin]]\nrange = "a"\nmetric = "smsp__inst_executed.sum"\n'


@pytest.mark.parametrize(
    ("name", "command", "shown"),
    [
        ("frame", ["nvpw_frame"], "frame/shadow 20000000 5000000000"),
        ("no-permission", ["nvpw_frame"], "permission"),
        ("slow-amd", ["gpa_session", "FetchSize"], "1 FetchSize 5000000000"),
        ("ten-frames-a-second", ["nvpm_frame"], "sample/4|vertex_count|3000|169500000"),
    ],
)
@pytest.mark.parametrize("windows", [False, True], ids=["plain", "windows"])
def test_the_examples_steer_a_child(tmp_path, capfd, build_client, name, command, shown, windows):
    path = SCENARIOS / f"{name}.toml"
    if windows:
        path, text = tmp_path / "saved.toml", path.read_text()
        path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    main(["run", "--scenario", str(path), "--", str(build_client(command[0])), *command[1:]])
    printed = "".join(capfd.readouterr())
    assert shown in printed
    assert "SCENARIO-UNMATCHED" not in printed


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("sede = 1", ['"sede"', '"seed"']),
        ('devices = ["rtx3090i"]', ["devices", '"rtx3090i"', '"rtx3090"']),
        ('[[fault]]\ncall = "NVPMInt"\nstatus = 1', ["fault 1", '"NVPMInit"']),
        ('[[fault]]\ncall = "NVPMInit"\nstatus = "NVPM_FAIL"', ["fault 1", '"NVPM_FAILURE"']),
        ('[[fault]]\npreset = "no-permision"', ["fault 1", '"no-permission"']),
        ('[[fault]]\npreset = "mig"\nnth = 0', ["fault 1", "nth"]),
        (PIN.replace("executed", "execute") + "value = 1", ["pin 1", "metric", '"smsp__inst_executed.sum"']),
        (PIN + "valu = 1", ["pin 1", '"valu"', '"value"']),
        (PIN + "value = 1\nseed = 2", ["seed belongs at the top"]),
        (PIN, ["value is missing"]),
        ('[[work]]\nrange = "a"\nl2_hit_rate = 75', ["work 1", "from 0 to 1"]),
        ("format = 2", ["reads format 1"]),
        ("seed = ", ["not valid TOML"]),
    ],
)
def test_a_mistake_exits_with_2_before_the_client_starts(tmp_path, capfd, text, named):
    (path := tmp_path / "bad.toml").write_text(text)
    assert main(["run", "--scenario", str(path), "--", sys.executable, "-c", "print('started')"]) == 2
    out, err = capfd.readouterr()
    assert out == ""
    assert [part for part in (str(path), *named) if part not in err] == []


def test_flags_override_the_file():
    with Machine(scenario=SCENARIOS / "no-permission.toml", devices="a100", violations="ignore") as machine:
        assert machine.settings.devices == ("a100",)


KEYS = {
    "": "seed devices nvpw gpa cupti catalogs format work pin fault clock",
    "[[work]]": "range shape duration instructions l1_hit_rate",
    "[[pin]]": "range metric value",
    "[[fault]]": "call status nth times chance",
    "[[fault]] ": "preset device polls metric function nth",
    "[clock]": "poll_step",
}
GOOD = {
    "range": '"a"', "metric": '"gpu_idle"', "value": "1", "call": '"NVPMInit"', "status": "1", "preset": '"mig"',
}  # fmt: skip
VALUES = (
    "0", "-1", "1.5", "nan", "inf", "1e400", "9" * 400, "true", "[]", "[1]", "[[]]", "{}", "{a=1}", "[{}]",
    "1979-05-27", '["none"]', '""', '"*"', '"["', '"\\u0000"', '"rtx3090"', '"draw"', '"results-late"',
    '"missing-symbol"', '"GPUTime"', '"gpu__time_duration.sum"',
)  # fmt: skip


@st.composite
def scenarios(draw):
    table = draw(st.sampled_from(list(KEYS)))
    keys = KEYS[table].split()
    entry = {key: GOOD[key] for key in keys[: 1 if "preset" in keys else 3] if key in GOOD}
    entry |= draw(st.dictionaries(st.sampled_from(keys), st.sampled_from(VALUES), max_size=2))
    return "\n".join([table, *(f"{key} = {value}" for key, value in entry.items())]).encode()


@pytest.mark.exhaustive
@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(content=scenarios() | st.binary(max_size=40))
def test_any_file_loads_or_is_refused_by_name(tmp_path_factory, content):
    (path := tmp_path_factory.getbasetemp() / "any.toml").write_bytes(content)
    refusal = str(path)
    try:
        Machine(scenario=path).close()
    except SettingError as error:
        refusal = str(error)
    assert refusal.startswith(str(path))
