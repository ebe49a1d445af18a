"""Getting the most from the hardware at hand."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import torch

from hojae.data.errors import InputError

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4  # mallopt's names for them


def best_precision(device: torch.device) -> str:
    """Emulated bf16 is slower than fp32, so only native support counts."""
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
    return "bf16" if device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16") else "fp32"


def can_compile(device: torch.device) -> bool:
    """The compiler's GPU kernels need Triton, which torch for Windows lacks, and which needs Ampere or later."""
    has_triton = find_spec("triton") is not None
    return device.type == "cuda" and has_triton and torch.cuda.get_device_capability(device) >= (8, 0)


def use_threads(threads: int | None, device: torch.device) -> None:
    """`accelerate launch` leaves each process one thread unless told otherwise, which suits only a GPU."""
    launched = "ACCELERATE_MIXED_PRECISION" in os.environ
    if threads is None and device.type == "cpu" and launched and os.environ.get("OMP_NUM_THREADS") == "1":
        import psutil  # comes with Accelerate

        allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        cores = min(allowed, psutil.cpu_count(logical=False) or allowed)
        threads = max(1, cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
    if threads:
        torch.set_num_threads(threads)


@contextmanager
def within_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise InputError("a batch does not fit in the GPU's memory; halve batch_size and double accumulate") from None


@contextmanager
def reusing_memory(device: torch.device) -> Iterator[None]:
    """Keep freed tensors' memory for the next step.

    glibc hands large blocks back to the system, and faulting them in again takes a third of a tiny model's step.
    """
    if device.type != "cpu" or platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_MAX, 0)
    libc.mallopt(_TRIM_THRESHOLD, 2**31 - 1)
    try:
        yield
    finally:
        # The values at which glibc's own tuning settles.
        for option, value in ((_MMAP_MAX, 65_536), (_MMAP_THRESHOLD, 2**25), (_TRIM_THRESHOLD, 2**26)):
            libc.mallopt(option, value)
        libc.malloc_trim(0)
