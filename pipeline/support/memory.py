"""Two hints to the C library's allocator. They do nothing except with glibc."""

import ctypes
import platform

import pyarrow as pa

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory() -> None:
    """For a process that only parses: each chunk reuses the last one's pages, which saves up to a tenth."""
    if libc := _glibc():
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 128 << 20)


def release_freed_memory() -> None:
    """Each step and each thread leaves freed blocks behind, which the next cannot reuse."""
    pa.default_memory_pool().release_unused()
    if libc := _glibc():
        libc.malloc_trim(0)
