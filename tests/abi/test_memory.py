import ctypes
import mmap

import pytest

from fakeperf.abi.local_memory import LocalMemory
from fakeperf.abi.memory import MAX_BYTES, MAX_STRING, BadPointer, NotText, TooLarge
from fakeperf.binding import buffer, texts
from tests.support import C_LIBRARY, forbid_page


@pytest.fixture
def memory():
    return LocalMemory(lambda function: 0)


@pytest.fixture
def edge():
    """The address where a page of "x" ends and an inaccessible one begins."""
    pages = mmap.mmap(-1, 2 * mmap.PAGESIZE)
    pages.write(b"x" * mmap.PAGESIZE)
    address = ctypes.addressof(ctypes.c_char.from_buffer(pages)) + mmap.PAGESIZE
    forbid_page(address)
    yield address
    pages.close()


def test_reads_stop_where_the_mapping_ends(memory, edge):
    assert memory.read_up_to(edge - 3, 100) == b"xxx"
    with pytest.raises(BadPointer) as raised:
        memory.read(edge - 3, 100)
    assert raised.value.address == edge


def test_a_string_may_end_at_the_edge_but_not_run_over_it(memory, edge):
    with pytest.raises(BadPointer):
        memory.string(edge - 3)
    memory.write(edge - 1, b"\0")
    assert memory.text(edge - 3) == "xx"


@pytest.mark.parametrize("address", [0, 8, 2**47, 2**64 - 1])
def test_wild_addresses_are_refused(memory, address):
    for access in (lambda: memory.read(address, 8), lambda: memory.write(address, b"12"), lambda: memory.call(address)):
        with pytest.raises(BadPointer):
            access()


def test_code_is_not_writable(memory):
    with pytest.raises(BadPointer):
        memory.write(ctypes.cast(C_LIBRARY.strlen, ctypes.c_void_p).value, b"\0")


def test_limits(memory, edge):
    long_name = buffer(b"n" * (MAX_STRING + 1) + b"\0")
    for access in (
        lambda: memory.read(edge - 8, MAX_BYTES + 1),
        lambda: memory.read_array(edge - 8, "P", 2**60),
        lambda: memory.string(ctypes.addressof(long_name)),
    ):
        with pytest.raises(TooLarge):
            access()


def test_names_must_be_utf8(memory):
    with pytest.raises(NotText):
        memory.text(memory.constant(b"caf\xe9\0"))


def test_constants_are_stored_once(memory):
    address = memory.constant_texts(["a", "né"])
    assert texts(address, 3) == ["a", "né", None]
    assert memory.constant_texts(["a", "né"]) == address
