import ctypes
import platform

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Call before starting threads. glibc would give each its own heap, which keeps its largest arrays."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
