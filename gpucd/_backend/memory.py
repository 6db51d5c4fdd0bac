"""Memory guards, which raise before an allocation that cannot succeed."""

import sys

from gpucd._backend import Backend, select_backend
from gpucd._utils.errors import OutOfMemoryError

MIN_CHECKED_BYTES = 1 << 24  # querying the free memory costs more than allocating less than this


def check_memory(backend: Backend, byte_count: float, description: str) -> None:
    """Raise if `byte_count` bytes do not fit on the device. `description` names their contents."""
    if byte_count > MIN_CHECKED_BYTES and not backend.can_allocate(int(min(byte_count, sys.maxsize))):
        raise OutOfMemoryError(
            f"{description} would take about {byte_count / 1e6:,.0f} MB, but {backend.device} has "
            f"{backend.get_free_bytes() / 1e6:,.0f} MB free.",
            remedy="Reduce the input, or use a device with more memory.",
        )


def check_host_memory(byte_count: float, description: str) -> None:
    """Like `check_memory`. A small request does not load the CPU backend, which a GPU run may never need."""
    if byte_count > MIN_CHECKED_BYTES:
        check_memory(select_backend("cpu"), byte_count, description)
