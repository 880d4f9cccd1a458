import os
import stat
import subprocess

import pytest

from fakeperf import Machine
from tests.native.children import output, python
from tests.support import FAKEPERF, ON_WINDOWS, only_linux

CLIENT = python("say(call('InitializeHost')[0])")
NO_COMPILER = dict.fromkeys(("CC", "FAKEPERF_WINDOWS_CC"), "no-such-cc")


def fakeperf(*arguments, **environment):
    return subprocess.run([*FAKEPERF, *arguments], env=os.environ | environment, text=True, capture_output=True)


def test_with_no_compiler_the_message_says_what_to_install_and_the_demo_runs(tmp_path):
    bare = {"FAKEPERF_CACHE": str(tmp_path), **NO_COMPILER}
    done = fakeperf("run", "--", *CLIENT, **bare)
    assert (done.returncode, "apt install gcc" in done.stderr) == (2, True)
    assert "frame/shadow" in fakeperf("demo", **bare).stdout


def test_workers_that_race_for_a_cold_cache_all_succeed(tmp_path, pytester, monkeypatch):
    cache = tmp_path / "cold cache é"
    monkeypatch.setenv("FAKEPERF_CACHE", str(cache))
    pytester.makepyfile(f"""
        import pytest
        @pytest.mark.parametrize("_", range(3))
        def test_child(fake_gpu, _):
            assert fake_gpu.run({CLIENT!r}, capture_output=True).stdout.split() == [b"0"]
    """)
    pytester.runpytest_subprocess("-n", "3").assert_outcomes(passed=3)
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700 or ON_WINDOWS
    assert not list(cache.glob("draft-*"))
    assert fakeperf("run", "--", *CLIENT, **NO_COMPILER).stdout == "0\n"


@only_linux("these modes and separators")
@pytest.mark.parametrize(
    ("name", "mode", "words"), [("open", 0o777, "other users can write"), ("a:b", 0o700, "cannot use")]
)
def test_an_unfit_cache_is_refused(tmp_path, name, mode, words):
    (tmp_path / name).mkdir()
    (tmp_path / name).chmod(mode)
    assert words in fakeperf("run", "--", "true", FAKEPERF_CACHE=str(tmp_path / name)).stderr


def test_a_damaged_cache_is_rebuilt(tmp_path):
    def damage_and_run(damage):
        for path in [path for path in tmp_path.rglob("*") if not path.is_symlink() and path.is_file()]:
            damage(path)
        done = fakeperf("run", "--", *CLIENT, FAKEPERF_CACHE=str(tmp_path))
        return done.stdout, done.stderr

    def cut_one(path):
        if "audit" in path.name or path.name == "fakeperf_shim.dll":
            os.truncate(path, 100)

    assert [damage_and_run(damage) for damage in (None, cut_one, os.unlink)] == [("0\n", "")] * 3


@only_linux("deleting a library that is loaded")
def test_a_library_that_is_deleted_between_two_machines_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("FAKEPERF_CACHE", str(tmp_path))
    for _ in range(2):
        with Machine(drop_ins=False) as machine:
            assert output(machine, "say(call('InitializeHost')[0])") == ["0"]
        for library in tmp_path.glob("*/libnvperf_host.so"):
            library.unlink()
