"""Where in a native client a call was made."""

import os
import struct
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from fakeperf.core.errors import printable

if TYPE_CHECKING:
    from elftools.elf.elffile import ELFFile

_HEADER_BYTES = 4096


class Site(int):
    """A return address that knows its module, since the process may be gone when it is shown."""

    module = ""
    offset = 0

    @property
    def in_module(self) -> str:
        return f"{printable(Path(self.module).name)}+{self.offset:#x}" if self.module else ""

    @property
    def source(self) -> str:
        """The function, file and line, or else the module and offset. This runs a program, so it is for showing."""
        return self.module and (_look_up(self.module, self.offset, int(self)) or self.in_module)


class Sites(dict[int, Site]):
    """Of one process, by return address."""

    def __init__(self, module_at: Callable[[int], tuple[str, int]]) -> None:
        """`module_at` gives the path and base of the module that holds an address, or no path."""
        self._module_at = module_at

    def __missing__(self, address: int) -> Site:
        site = self[address] = Site(address)
        site.module, base = self._module_at(address)
        site.offset = address - base
        return site


@lru_cache(maxsize=1024)
def _look_up(module: str, offset: int, address: int) -> str:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    with suppress(OSError, ELFError, struct.error, subprocess.TimeoutExpired), Path(module).open("rb") as stream:
        start = stream.read(_HEADER_BYTES)
        elf = None if start.startswith(b"MZ") else ELFFile(stream)
        base = 0 if elf else _preferred_base(start)
        # The instruction before the return address is the call. Only ET_EXEC has addresses that are not relative.
        call = (address if elf and elf["e_type"] == "ET_EXEC" else base + offset) - 1
        command = ["addr2line", "-fCi", "-e", module, hex(call)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
        lines = done.stdout.decode(errors="replace").splitlines()
        if elf and len(lines) > 1 and (file_name := _file_of(elf, call)):
            lines[1] = f"{file_name}:{lines[1].rpartition(':')[2]}"
        frames = zip(lines[::2], (line.partition(" (discriminator")[0] for line in lines[1::2]), strict=False)
        known = [f"{function} ({place})" for function, place in frames if not place.endswith((":?", ":0"))]
        return printable(", inlined in ".join(known))
    return ""


def _preferred_base(header: bytes) -> int:
    """The ImageBase of a 64-bit Windows module."""
    return int(struct.unpack_from("<Q", header, struct.unpack_from("<I", header, 0x3C)[0] + 48)[0])


def _file_of(elf: "ELFFile", address: int) -> str | None:
    """From a DWARF 5 line table, where addr2line 2.40 takes the first header for the file that includes it."""
    from elftools.common.exceptions import DWARFError, ELFError

    with suppress(ELFError, DWARFError):
        dwarf = elf.get_dwarf_info(follow_links=False)
        ranges = dwarf.get_aranges()
        unit = ranges.cu_offset_at_addr(address) if ranges else None
        table = None if unit is None else dwarf.line_program_for_CU(dwarf.get_CU_at(unit))
        if table and table["version"] >= 5:
            for row, following in pairwise(entry.state for entry in table.get_entries() if entry.state):
                if not row.end_sequence and row.address <= address < following.address:
                    file, folders = table["file_entry"][row.file], table["include_directory"]
                    return str(Path(*map(os.fsdecode, (folders[0], folders[file.dir_index], file.name))))
    return None
