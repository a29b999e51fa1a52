"""The little of 64-bit ELF that bundling reads and changes itself."""

import mmap
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

_DYNAMIC, _DYNAMIC_SYMBOLS = 6, 11
_NEEDED = 1
_WEAK, _UNIQUE = 2, 10
_SYMBOL_SIZE, _SYMBOL_INFO = 24, 4


class _Section(NamedTuple):
    kind: int
    start: int
    end: int
    link: int


@contextmanager
def mapped(file: Path, writes: bool = False) -> Iterator[mmap.mmap]:
    access = mmap.ACCESS_WRITE if writes else mmap.ACCESS_READ
    with file.open("r+b" if writes else "rb") as handle, mmap.mmap(handle.fileno(), 0, access=access) as image:
        yield image


def _sections(image: mmap.mmap) -> list[_Section]:
    table, size, count = struct.unpack_from("<Q10xHH", image, 0x28)
    headers = (struct.unpack_from("<4xI16xQQI", image, table + index * size) for index in range(count))
    return [_Section(kind, start, start + length, link) for kind, start, length, link in headers]


def _dynamic(file: Path) -> tuple[bytes, bytes]:
    """The dynamic section, and the strings that it points into."""
    with mapped(file) as image:
        sections = _sections(image)
        [dynamic] = [section for section in sections if section.kind == _DYNAMIC]
        strings = sections[dynamic.link]
        return image[dynamic.start : dynamic.end], image[strings.start : strings.end]


def needed(file: Path) -> list[str]:
    entries, strings = _dynamic(file)
    starts = [value for tag, value in struct.iter_unpack("<qQ", entries) if tag == _NEEDED]
    return [strings[start : strings.index(0, start)].decode() for start in starts]


def glibc_minor_version(file: Path) -> int:
    """The x of the oldest glibc 2.x that can load the file."""
    return max(map(int, re.findall(rb"GLIBC_2\.(\d+)", _dynamic(file)[1])), default=0)


def weaken_unique_symbols(image: mmap.mmap) -> None:
    """The loader shares such symbols among all libraries, which would tie two copies of libstdc++ together."""
    weakened = bytes(_WEAK << 4 | info & 0xF if info >> 4 == _UNIQUE else info for info in range(256))
    for section in _sections(image):
        if section.kind == _DYNAMIC_SYMBOLS:
            infos = slice(section.start + _SYMBOL_INFO, section.end, _SYMBOL_SIZE)
            image[infos] = image[infos].translate(weakened)
