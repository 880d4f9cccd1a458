"""The header that every image begins with."""

import struct
import zlib
from enum import IntEnum
from typing import NamedTuple, Protocol

from fakeperf.core.rules import Misuse
from fakeperf.nvidia import rules

MAGIC = b"FAKEPERF"
VERSION = 2
MAX_DESCRIPTION = 1 << 22
HEADER = struct.Struct("<8sHHI16sII")
"""Magic, format version, kind, the size of the description, chip, the description's CRC, and the CRC of all these."""


class Kind(IntEnum):
    CONFIG = 1
    PREFIX = 2
    AVAILABILITY = 3
    COUNTER_DATA = 4

    def __str__(self) -> str:
        return ("config image", "counter data prefix", "counter availability image", "counter data image")[self - 1]


class Buffer(Protocol):
    """A client's memory, or a file's bytes."""

    def read(self, address: int, size: int) -> bytes: ...
    def read_up_to(self, address: int, size: int) -> bytes: ...
    def write(self, address: int, data: bytes) -> None: ...


class BadImage(Misuse):
    """An image cannot be read."""


def damaged(kind: Kind, how: str) -> BadImage:
    return BadImage(rules.IMAGE_DAMAGED, f"a {kind} that {how}")


class Header(NamedTuple):
    version: int
    kind: Kind
    chip: str
    description_size: int
    description_crc: int
    data: bytes
    """The header itself."""


def seal(kind: Kind, chip: str, description: bytes) -> bytes:
    """The header and the description, padded to 8 bytes."""
    description += b" " * (-len(description) % 8)
    header = HEADER.pack(MAGIC, VERSION, kind, len(description), chip.encode(), zlib.crc32(description), 0)[:-4]
    return header + zlib.crc32(header).to_bytes(4, "little") + description


def parse_header(data: bytes, expected: Kind | None) -> Header:
    wanted = expected or "image"
    if not data.startswith(MAGIC):
        found = "zeros" if not any(data) else "no fakeperf magic number; images made by NVIDIA's library cannot be read"
        raise BadImage(rules.IMAGE_FOREIGN, f"a {wanted} that is uninitialised or vendor-made: it has {found}")
    if len(data) < HEADER.size:
        raise BadImage(rules.IMAGE_DAMAGED, f"a {wanted} of only {len(data)} bytes")
    _, version, kind, size, chip, description_crc, crc = HEADER.unpack_from(data)
    if not 1 <= version <= VERSION:
        raise BadImage(rules.IMAGE_DAMAGED, f"a {wanted} of format {version}, and this fakeperf reads up to {VERSION}")
    if crc != zlib.crc32(data[: HEADER.size - 4]) or kind not in list(Kind) or size > MAX_DESCRIPTION:
        raise BadImage(rules.IMAGE_DAMAGED, f"a {wanted} whose header was overwritten")
    if expected not in (None, kind):
        raise BadImage(rules.IMAGE_WRONG_KIND, f"a {Kind(kind)} in place of a {expected}")
    return Header(
        version, Kind(kind), chip.rstrip(b"\0").decode(errors="replace"), size, description_crc, data[: HEADER.size]
    )


def read_header(buffer: Buffer, address: int, size: int | None, expected: Kind | None) -> Header:
    """`size` is what the client says the buffer holds, in the calls that take one."""
    wanted = HEADER.size if size is None else max(len(MAGIC), min(size, HEADER.size))
    return parse_header(buffer.read_up_to(address, wanted) or buffer.read(address, wanted), expected)


def read_sealed(buffer: Buffer, address: int, size: int | None, kind: Kind) -> tuple[Header, bytes]:
    header = read_header(buffer, address, size, kind)
    if size is not None and size < HEADER.size + header.description_size:
        raise damaged(kind, f"is cut to {size} bytes")
    description = buffer.read_up_to(address + HEADER.size, header.description_size)
    if zlib.crc32(description) != header.description_crc:
        raise damaged(kind, "is cut short or was overwritten")
    return header, description
