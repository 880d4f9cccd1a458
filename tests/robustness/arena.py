"""Memory for a client that lies about sizes: every block ends at an inaccessible page."""

import ctypes
import mmap

from tests.support import forbid_page

UNMAPPED = 0x5000


class Arena:
    def __init__(self):
        self._maps = []

    def close(self):
        """Left to the garbage collector, the blocks of many walks exceed the kernel's limit on mappings."""
        for block in self._maps:
            block.close()

    def block(self, content=b"", size=0):
        """The address of `content`, with room for at least `size` bytes."""
        size = -(-max(size, len(content), 1) // 8) * 8
        pages = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
        self._maps.append(mmap.mmap(-1, pages + mmap.PAGESIZE))
        edge = ctypes.addressof(ctypes.c_char.from_buffer(self._maps[-1])) + pages
        forbid_page(edge)
        ctypes.memmove(edge - size, bytes(content), len(content))
        return edge - size

    def text(self, text):
        return self.block((text.encode() if isinstance(text, str) else text) + b"\0")

    def pointers(self, *addresses):
        return self.block(bytes((ctypes.c_size_t * len(addresses))(*addresses)))
