"""Refusing jobs that would not fit in memory."""

from pathlib import Path

import psutil

from kernelopt.core.errors import TooLargeError

# Asking the system costs more than a small job does.
ALWAYS_FITS = 64e6


def available_memory() -> float:
    """Bytes that this process can still take, within its container's and its own limits."""
    limits = [float(psutil.virtual_memory().available)]
    process = psutil.Process()
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        path = Path("/sys/fs/cgroup", name)
        if path.exists() and (limit := path.read_text().strip()).isdigit():
            limits.append(int(limit) - process.memory_info().rss)
    if hasattr(psutil, "RLIMIT_AS"):
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            limits.append(address_space - process.memory_info().vms)
    return max(min(limits), 0.0)


def require_memory(needed: float, job: str, remedy: str = "") -> None:
    """Raise `TooLargeError` unless `needed` more bytes are available."""
    if needed > ALWAYS_FITS and needed > (available := available_memory()):
        raise TooLargeError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB "
            f"is available. {remedy}".strip()
        )
