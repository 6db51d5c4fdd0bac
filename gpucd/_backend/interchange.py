"""Import of other libraries' arrays through DLPack or the CUDA array interface."""

import sys
from typing import Any

import numpy as np

from gpucd._backend import parse_device, select_backend
from gpucd._backend.arrays import download, is_cuda_array
from gpucd._utils.errors import InputError

_DLPACK_CUDA_DEVICE_TYPES = (2, 13)  # kDLCUDA and kDLCUDAManaged


def is_foreign_array(value: object) -> bool:
    """Return whether `value` implements one of the protocols and is neither a NumPy nor a CuPy array."""
    if isinstance(value, np.ndarray) or is_cuda_array(value):
        return False
    if hasattr(value, "__dlpack__"):
        return hasattr(value, "shape")  # Arrow's arrays have none, and export only numbers without nulls
    return hasattr(value, "__cuda_array_interface__")


def is_cudf_object(value: object) -> bool:
    cudf = sys.modules.get("cudf")
    return cudf is not None and isinstance(value, (cudf.Series, cudf.Index, cudf.DataFrame))


def to_pandas(value: Any) -> Any:
    """Return a host copy of a cuDF object, or any other value unchanged."""
    return value.to_pandas() if is_cudf_object(value) else value


def import_array(value: Any, device: str = "auto") -> Any:
    """Convert any library's array to a NumPy or CuPy array for use on `device`. Other values pass through.

    An array on a GPU is viewed without a copy, unless `device` is the CPU.
    """
    if is_cuda_array(value):
        # Under "auto" a CuPy array keeps the work on its GPU, unless gpucd cannot use CUDA.
        is_for_cpu = device == "cpu" or (parse_device(device) == "auto" and select_backend().device == "cpu")
        return download(value) if is_for_cpu else value
    if not is_foreign_array(value):
        return to_pandas(value)  # cuDF strings or categories
    if hasattr(value, "__dlpack__"):
        return _import_dlpack(_to_plain_tensor(value), device)
    interface = value.__cuda_array_interface__
    if interface.get("mask") is not None or np.dtype(interface["typestr"]).kind not in "biufc":
        if not hasattr(value, "to_pandas"):
            raise InputError("A CUDA array must be numeric and unmasked.", remedy="Fill its missing values.")
        return value.to_pandas()  # host-side validation reports the missing value
    backend = select_backend(device)
    if backend.device == "cpu" and hasattr(value, "to_pandas"):
        return np.asarray(value.to_pandas())
    cuda_backend: Any = select_backend("cuda") if backend.device == "cpu" else backend
    view = cuda_backend.import_cuda_array(value)
    return download(view) if backend.device == "cpu" else view


def _to_plain_tensor(value: Any) -> Any:
    """Convert a torch tensor to a form that DLPack exports correctly."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(value, torch.Tensor):
        return value
    # PyTorch Geometric's EdgeIndex and Index wrap a tensor, and would export a pointer to other memory.
    tensor = (value.as_tensor() if hasattr(value, "as_tensor") else value).detach()
    return tensor.float() if tensor.dtype == torch.bfloat16 else tensor


def _import_dlpack(value: Any, device: str) -> Any:
    try:
        device_type, ordinal = value.__dlpack_device__()
    except BufferError:  # JAX exports no array that is sharded over several devices
        return np.asarray(value)
    if device_type not in _DLPACK_CUDA_DEVICE_TYPES:
        return np.asarray(value) if hasattr(value, "__array__") else np.from_dlpack(value)
    if select_backend(device).device == "cpu":
        return np.from_dlpack(value, device="cpu")
    cuda_backend: Any = select_backend(f"cuda:{ordinal}")
    return cuda_backend.import_dlpack(value)
