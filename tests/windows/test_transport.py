"""The emulator's own port, against peers that lack its secret."""

import socket
import subprocess
from contextlib import ExitStack, suppress

import pytest

from fakeperf import Machine
from fakeperf.abi.layout import LLP64
from fakeperf.machine.apis import surfaces
from fakeperf.model.settings import Settings
from fakeperf.native.protocol import CALL, HEADER, HELLO, Op, wire_id
from fakeperf.native.windows.transport import HALF_SECRET, MOST_STRANGERS
from tests.support import only_linux

NVPW = surfaces(Settings())[0]


def message(op, body):
    return HEADER.pack(op, len(body)) + body


GREETING = message(Op.HELLO, HELLO.pack(5, 32, 8, 4))
NULL_PARAMS = message(Op.CALL, CALL.pack(0, 0, 0, wire_id(NVPW, "NVPW_InitializeHost", LLP64), 0, 32, 8) + bytes(8))


@pytest.fixture
def environment(machine):
    return machine.env()


def connect(environment):
    return socket.create_connection(("127.0.0.1", int(environment["FAKEPERF_PORT"])), timeout=60)


def heard_after(environment, data):
    with connect(environment) as peer, suppress(ConnectionError):
        peer.sendall(data)
        with suppress(OSError):
            peer.shutdown(socket.SHUT_WR)
        return peer.makefile("rb").read()
    return b""


@only_linux("clients that need no TCP")
def test_no_port_is_given_out_without_the_setting():
    with Machine() as machine:
        assert {"FAKEPERF_PORT", "FAKEPERF_SECRET"}.isdisjoint(machine.env())


def test_it_listens_on_the_loopback_only_until_the_machine_ends(machine, environment):
    listening = [each for server in machine._doors._servers.values() for each in server.listener.sockets()]
    [tcp] = [each for each in listening if each.family == socket.AF_INET]
    assert tcp.getsockname() == ("127.0.0.1", int(environment["FAKEPERF_PORT"]))
    with Machine(windows=True) as other:
        assert other.env()["FAKEPERF_SECRET"] != environment["FAKEPERF_SECRET"]
    machine.close()
    assert tcp.fileno() == -1


def test_only_the_secret_gets_an_answer(machine, environment):
    secret = environment["FAKEPERF_SECRET"].encode()
    password, proof = secret[:HALF_SECRET], secret[HALF_SECRET:]
    module = message(Op.DATA, bytes(8))
    for wrong in (b"", password[:-1], password[:-1] + b"!", b"!" + password[1:], proof, b"GET / HTTP/1.1\r\n" * 9):
        assert heard_after(environment, wrong + GREETING + NULL_PARAMS + module) == b""
    assert heard_after(environment, password[:-1]) == b""
    assert (machine.calls, machine.violations, machine.crash) == ({}, [], None)
    assert heard_after(environment, password + GREETING + NULL_PARAMS + module).startswith(proof)
    assert machine.calls == {"NVPW_InitializeHost": 1}


def test_strangers_who_stay_silent_hold_nobody_up(machine, environment, wine, build_exe):
    with ExitStack() as stack:
        strangers = [stack.enter_context(connect(environment)) for _ in range(MOST_STRANGERS + 50)]
        strangers[-1].sendall(b"0")
        machine.run([*wine, build_exe("gpa_session"), "GPUTime"], capture_output=True, check=True, timeout=120)
        assert (machine.calls["GPA_GetSampleResult"], machine.violations) == (3, [])
        with suppress(ConnectionError):
            assert strangers[0].recv(1) == b""
        machine.close()


def test_a_dll_obeys_no_listener_that_lacks_the_secret(environment, wine, build_exe):
    with socket.create_server(("127.0.0.1", 0)) as mock:
        mock.settimeout(60)
        misled = environment | {"FAKEPERF_PORT": str(mock.getsockname()[1])}
        with subprocess.Popen([*wine, build_exe("gpa_session")], env=misled, stderr=subprocess.PIPE) as client:
            with mock.accept()[0] as peer, peer.makefile("rb") as said:
                mock.close()
                peer.sendall(said.read(HALF_SECRET))
                assert said.read() == b""
            assert b"no emulator answers" in client.stderr.read()
