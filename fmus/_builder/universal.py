"""Joins macOS libraries for several processors into one universal binary."""

import struct
from collections.abc import Sequence

_FAT_MAGIC = 0xCAFEBABE
# A slice starts on a page, and Apple silicon's pages have 2¹⁴ bytes.
_PAGE_BITS = 14


def universal_binary(libraries: Sequence[bytes]) -> bytes:
    """Each Mach-O library goes in unchanged, so its code signature stays valid."""
    page = 1 << _PAGE_BITS
    header, slices = struct.pack(">2I", _FAT_MAGIC, len(libraries)), b""
    for library in libraries:
        slices += bytes(-len(slices) % page)
        processor = struct.unpack_from("<2I", library, 4)
        header += struct.pack(">5I", *processor, page + len(slices), len(library), _PAGE_BITS)
        slices += library
    return header.ljust(page, b"\0") + slices
