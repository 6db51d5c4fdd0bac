"""A fallback that lets CuPy start and compile when its disk cache is not writable."""

import os
from importlib.util import find_spec
from pathlib import Path


def configure_kernel_cache() -> None:
    """Select CuPy's in-memory cache if the cache directory is unusable. Call this before importing CuPy."""
    directory = os.environ.get("CUPY_CACHE_DIR", os.path.expanduser("~/.cupy/kernel_cache"))
    if find_spec("cupy") is None or _is_writable(Path(directory).absolute()):
        return
    os.environ["CUPY_CACHE_IN_MEMORY"] = "1"
    if not os.path.isdir(directory):
        # `import cupy` creates the directory even for the in-memory cache, which never accesses it.
        os.environ["CUPY_CACHE_DIR"] = str(Path(__file__).parent)


def _is_writable(directory: Path) -> bool:
    """Return whether `directory` is writable, or is missing and can be created."""
    ancestor = next((path for path in (directory, *directory.parents) if os.path.lexists(path)), directory)
    return os.path.isdir(ancestor) and os.access(ancestor, os.W_OK | os.X_OK)
