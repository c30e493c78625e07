"""Copying a fork's memory while it waits, which spares its hook thousands of page faults."""

# ruff: noqa: PTH123
import ctypes
import select

_POPULATE_WRITE = 23  # Linux before 5.14 refuses it, and copies each page when it is written.
_STEP_BYTES = 1 << 20
_MAX_BYTES = 64 << 20  # A library may have reserved far more than it uses.

_madvise = ctypes.CDLL(None).madvise
_madvise.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)


def copy_pages(until_readable: int) -> None:
    with open("/proc/self/maps", "rb") as maps:
        spans = [line.split()[0].split(b"-") for line in maps if b" rw-p " in line]
    left = _MAX_BYTES
    for start, end in ((int(start, 16), int(end, 16)) for start, end in spans):
        for address in range(start, end, _STEP_BYTES):
            if left <= 0 or select.select([until_readable], [], [], 0)[0]:
                return
            _madvise(address, size := min(_STEP_BYTES, end - address), _POPULATE_WRITE)
            left -= size
