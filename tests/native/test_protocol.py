"""The server, against a peer that is not the shim."""

import socket
from contextlib import suppress

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fakeperf.abi.layout import LP64
from fakeperf.machine.apis import surfaces
from fakeperf.model.settings import Settings
from fakeperf.native.protocol import CALL, HEADER, HELLO, REGION, Op, regions_in, wire_id
from tests.native.children import output
from tests.support import only_linux

NVPW = surfaces(Settings())[0]


def call_body(id_, arguments, regions):
    fetched = b"".join(REGION.pack(address, len(data)) + data for address, data in regions.items())
    return CALL.pack(1, 2, 3, id_, 4, 5, len(arguments)) + arguments + fetched


REGIONS = st.dictionaries(st.sampled_from([0, 0x1000, 2**64 - 1]), st.binary(max_size=80))
IDS = st.sampled_from([wire_id(NVPW, name, LP64) for name in NVPW.functions]) | st.integers(0, 2**64 - 1)
CALLS = st.builds(call_body, IDS, st.just((0x1000).to_bytes(8, "little")) | st.binary(max_size=9), REGIONS)
MESSAGES = st.tuples(st.just(Op.CALL), CALLS) | st.tuples(st.integers(0, 18), st.binary(max_size=40))


@settings(derandomize=True, deadline=None)
@given(IDS, st.binary(max_size=30), REGIONS)
def test_the_memory_that_comes_with_a_call_is_found(id_, arguments, regions):
    assert regions_in(call_body(id_, arguments, regions), CALL.size + len(arguments)) == regions


@only_linux("Unix sockets")
def test_no_conversation_breaks_the_server(machine):
    @settings(derandomize=True, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck))
    @given(st.booleans(), st.lists(MESSAGES, max_size=5), st.binary(max_size=12))
    def converse(greets, messages, tail):
        framed = [(Op.HELLO, HELLO.pack(5, 6, 8, 8))] * greets + messages
        with socket.socket(socket.AF_UNIX) as peer, suppress(ConnectionError):
            peer.settimeout(60)
            peer.connect(path)
            peer.sendall(b"".join(HEADER.pack(op, len(body)) + body for op, body in framed) + tail)
            peer.shutdown(socket.SHUT_WR)
            while peer.recv(1 << 16):
                pass
        assert machine.crash is None

    path = machine.env()["FAKEPERF_SOCKET"]
    converse()
    assert output(machine, "say(call('InitializeHost')[0])") == ["0"]
