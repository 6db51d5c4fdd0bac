"""The .gpucd format, which stores a graph's arrays verbatim. docs/formats.md specifies the layout."""

import json
import os
import struct
import zlib
from typing import Any

import numpy as np

from gpucd._backend import Backend
from gpucd._backend.memory import check_host_memory
from gpucd._backend.threads import submit_task
from gpucd._utils.errors import InputError
from gpucd.graph import Csr, Graph
from gpucd.graph.csr import GraphData, are_positive_and_finite, check_vertex_count
from gpucd.graph.kinds import BIPARTITE, DIRECTED, UNDIRECTED, mark_columns
from gpucd.graph.merging import symmetrize_out_csr
from gpucd.graph.names import as_read_only, count_row_names
from gpucd.io.files import NATIVE_MAGIC

VERSION = 2  # undirected graphs are written as version 1, which every release opens
# Magic, version, has weights, has loops, name encoding, index into _KINDS, and three counts.
_HEADER = struct.Struct("<8sIBBBBQQQ")
_ROW_COUNT = struct.Struct("<Q")  # ends the header of version 2
_KINDS = UNDIRECTED, DIRECTED, BIPARTITE
_NO_NAMES, _INTEGERS, _JSON = range(3)
_BLOCK_BYTES = 2**22  # bytes per checksum; part of the format
_CORRUPT_MESSAGE = "the .gpucd file is truncated or corrupt ({})."


def write_native(graph: Graph, file: Any) -> None:
    data, kind = graph.to("cpu").data, _KINDS.index(graph.kind)
    csr = data.out_csr or data.csr
    name_encoding, names = _encode_names(graph.names)
    flags = csr.weights is not None, csr.loops is not None, name_encoding
    counts = graph.n_vertices, len(csr.indices), len(names)
    header = _HEADER.pack(NATIVE_MAGIC, VERSION if kind else 1, *flags, kind, *counts)
    header += _ROW_COUNT.pack(graph.n_rows or 0) if kind else b""
    file.write(header + struct.pack("<I", zlib.crc32(header)))
    checksums = []
    for array, (dtype, length) in zip((*csr, names), _list_sections(*flags[:2], *counts), strict=True):
        for block in _split_blocks(np.ascontiguousarray(array, dtype)) if length else ():
            checksums.append(zlib.crc32(block))
            file.write(block)
    file.write(np.array(checksums, "<u4").tobytes())


def read_native(file: Any, backend: Backend) -> Graph:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    header = file.read(_HEADER.size)
    if len(header) < _HEADER.size or not header.startswith(NATIVE_MAGIC):
        raise InputError(_CORRUPT_MESSAGE.format("it has no header"))
    _, version, has_weights, has_loops, name_encoding, kind, n, n_arcs, name_bytes = _HEADER.unpack(header)
    if version > VERSION:
        raise InputError(f"the .gpucd format version must be <= {VERSION}; got {version}. Upgrade gpucd.")
    row_count = file.read(_ROW_COUNT.size) if version > 1 else b""
    if struct.pack("<I", zlib.crc32(header + row_count)) != file.read(4):
        raise InputError(_CORRUPT_MESSAGE.format("the header's checksum is wrong"))
    if kind >= (len(_KINDS) if version > 1 else 1):
        raise InputError(_CORRUPT_MESSAGE.format(f"its kind of graph is {kind}"))
    n_rows = _ROW_COUNT.unpack(row_count)[0] if _KINDS[kind] == BIPARTITE else None
    check_vertex_count(backend, n)
    sections = _list_sections(has_weights, has_loops, n, n_arcs, name_bytes)
    lengths = [np.dtype(dtype).itemsize * length for dtype, length in sections]
    expected_size = file.tell() + sum(length + 4 * -(-length // _BLOCK_BYTES) for length in lengths)
    if size != expected_size:
        raise InputError(_CORRUPT_MESSAGE.format(f"it has {size:,} bytes, not {expected_size:,}"))
    check_host_memory(size, "the graph")

    arrays = [np.empty(length, dtype) for dtype, length in sections]
    checksums = []
    for block in (block for array in arrays for block in _split_blocks(array)):
        file.readinto(block)
        checksums.append((submit_task(zlib.crc32, block), block))  # while the next block is read
    actual = [zlib.crc32(block) if future.cancelled() else future.result() for future, block in checksums]
    if np.array(actual, "<u4").tobytes() != file.read():
        raise InputError(_CORRUPT_MESSAGE.format("a checksum is wrong"))
    indptr, indices, weights, loops, names = arrays
    csr = Csr(indptr, indices, weights if has_weights else None, loops if has_loops else None)
    if not _is_in_bounds(csr) or (n_rows is not None and not _is_bipartite(csr, n_rows)):
        raise InputError(_CORRUPT_MESSAGE.format("its arrays are not a graph"))
    vertex_names = _decode_names(name_encoding, names, n)
    if n_rows is not None and vertex_names is not None and n and not _have_sides(vertex_names, n_rows):
        raise InputError(_CORRUPT_MESSAGE.format("its names lack their sides"))
    with backend.activate():
        csr = csr.to_backend(backend)
        if _KINDS[kind] == DIRECTED:
            return Graph.from_data(symmetrize_out_csr(backend, csr, vertex_names), backend)
        return Graph.from_data(GraphData(csr, vertex_names, n_rows=n_rows), backend)


def _list_sections(
    has_weights: int, has_loops: int, n: int, n_arcs: int, name_bytes: int
) -> list[tuple[str, int]]:
    weights, loops = n_arcs if has_weights else 0, n if has_loops else 0
    return [("<i8", n + 1), ("<i4", n_arcs), ("<f8", weights), ("<f8", loops), ("u1", name_bytes)]


def _split_blocks(array: np.ndarray) -> list[memoryview]:
    raw = array.view(np.uint8).data
    return [raw[start : start + _BLOCK_BYTES] for start in range(0, len(raw), _BLOCK_BYTES)]


def _is_in_bounds(csr: Csr) -> bool:
    indptr, indices, weights, loops = csr
    return bool(
        (indptr[0], indptr[-1]) == (0, len(indices))
        and (indptr[1:] >= indptr[:-1]).all()
        and (len(indices) == 0 or indices.view(np.uint32).max() < len(indptr) - 1)
        and (weights is None or are_positive_and_finite(weights))
        and (loops is None or are_positive_and_finite(loops[loops != 0]))
    )


def _is_bipartite(csr: Csr, n_rows: int) -> bool:
    if n_rows >= len(csr.indptr) or csr.loops is not None:
        return False
    columns, rows = np.split(csr.indices, [csr.indptr[n_rows]])
    return bool(columns.min(initial=n_rows) >= n_rows > rows.max(initial=-1))


def _have_sides(names: np.ndarray, n_rows: int) -> bool:
    return count_row_names(names) == n_rows and not mark_columns(names[:n_rows]).any()


def _encode_names(names: np.ndarray | None) -> tuple[int, np.ndarray]:
    if names is None:
        return _NO_NAMES, np.empty(0, np.uint8)
    if names.dtype.kind in "iu" and names.max(initial=0) < 2**63:
        return _INTEGERS, np.ascontiguousarray(names, "<i8").view(np.uint8)

    def convert_scalar(name: Any) -> Any:
        if not isinstance(name, (np.integer, np.floating, np.bool_)):
            raise InputError(f"The name {name!r} cannot be saved. Use strings, numbers or tuples of them.")
        return name.item()

    text = json.dumps(list(names), default=convert_scalar, separators=(",", ":"))
    return _JSON, np.frombuffer(text.encode(), np.uint8)


def convert_lists_to_tuples(name: Any) -> Any:
    """Return a decoded JSON value as a vertex name. JSON stores a tuple as a list."""
    return tuple(map(convert_lists_to_tuples, name)) if isinstance(name, list) else name


def _decode_names(name_encoding: int, raw: np.ndarray, n: int) -> np.ndarray | None:
    if name_encoding == _NO_NAMES:
        return None
    try:
        if name_encoding == _INTEGERS:
            names = raw.view("<i8")
        else:
            values = json.loads(raw.tobytes())
            has_lists = list in set(map(type, values))
            names = np.fromiter(map(convert_lists_to_tuples, values) if has_lists else values, object)
            if not isinstance(values, list) or len(set(names)) < len(names):
                raise ValueError
    except (ValueError, TypeError, RecursionError):
        raise InputError(_CORRUPT_MESSAGE.format("its names are malformed")) from None
    if len(names) != n:
        raise InputError(_CORRUPT_MESSAGE.format(f"it has {len(names):,} names for {n:,} vertices"))
    return as_read_only(names)
