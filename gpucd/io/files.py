"""File reading, decompression and format detection."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import Any

from gpucd._backend.memory import MIN_CHECKED_BYTES, check_host_memory
from gpucd._utils.errors import Argument, InputError, OutOfMemoryError
from gpucd.io.workbook import convert_workbook, is_workbook

NATIVE_MAGIC = b"\x89GPUCD\r\n"
FORMAT_BY_SUFFIX = {
    ".gpucd": "native",
    ".parquet": "Parquet",
    ".pq": "Parquet",
    ".npz": "npz",
    ".mtx": "Matrix Market",
    ".graph": "METIS",
    ".mgraph": "METIS",
    ".metis": "METIS",
    ".gml": "GML",
    ".graphml": "GraphML",
    ".net": "Pajek",
    ".mat": "MAT",
    ".adjlist": "adjacency list",
    ".sif": "SIF",
}
BINARY_FORMATS = ("native", "Parquet", "npz", "MAT")
EDGE_LIST = "edge list"

_BOM = b"\xef\xbb\xbf"
_HEAD_BYTES = 2**16
_AFTER_COMMENTS = rb"(?:\s*+[#%][^\r\n]*+[\r\n])*+\s*+"
_PAJEK_SECTION = rb"\*(?:vertices|nodes|network|partition|vector|permutation|cluster|edges|arcs|links)\s"
_SIGNATURES = {
    "native": re.escape(NATIVE_MAGIC[:6]),
    "Parquet": rb"PAR1[\x00-\x08\x15]",
    "npz": rb"PK\x03\x04",
    "MAT": rb"MATLAB [57]\.[03] MAT-file",
    "JSON": rb'\s*\{\s*"',
    "Matrix Market": rb"(?i)\s*%+\s*MatrixMarket",
    "GraphML": rb"(?s)\s*(?:<[?!].*?)?<graphml",
    "GEXF": rb"(?s)\s*(?:<[?!].*?)?<gexf",
    "GML": _AFTER_COMMENTS + rb'(?:(?:Creator\s+"|Version\s)[^\r\n]*+\s++)*+graph\s*\[',
    "Pajek": rb"(?i)" + _AFTER_COMMENTS + _PAJEK_SECTION,
}
_UNSUPPORTED_SIGNATURES = {
    "compressed with bzip2, xz or zstd. Recompress it with gzip": rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd",
    "XML, but not GraphML or GEXF. Export it as GraphML or CSV": rb"\s*<(?:\?xml|!)",
    "a JSON list, not a node-link graph. Export it as GraphML or CSV": rb"\s*\[\s*[\[{]",
}


def get_suffix(path: Path) -> str:
    """Return the lowercase suffix, ignoring a final .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def prefix_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    """Put `path` before the message of a ValueError or MemoryError that the block raises."""
    try:
        yield
    except (InputError, OutOfMemoryError) as error:
        # Python-only remedies refer to in-memory arguments, which do not apply to a file.
        error.remedies = [remedy for remedy in error.remedies if not remedy.is_python_only]
        error.add_prefix(f"{path}: ")
        raise
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    except MemoryError as error:
        raise OutOfMemoryError(f"{path}: {error}") from None


def open_input(path: Path) -> Any:
    """Open a file for `read_stream`. A directory is opened as the concatenation of its Parquet parts."""
    if not path.is_dir():
        return path.open("rb")
    from gpucd.io.parquet import concatenate_parts  # imports pyarrow

    return BufferedReader(concatenate_parts(path))


def read_stream(file: Any, encoding: str | None = None) -> bytes:
    """Return the contents: decompressed, a workbook as CSV, and text as UTF-8 without byte-order marks."""
    if file.seekable():  # reading `file.raw` avoids the buffered reader's copy after a peek
        check_host_memory(file.raw.seek(0, os.SEEK_END), "the contents")
        file.raw.seek(0)
        file = file.raw
    data = _decompress(file.read()).removeprefix(_BOM)
    head = data[:_HEAD_BYTES]
    formats = [name for name in (*BINARY_FORMATS, "GraphML", "GEXF") if re.match(_SIGNATURES[name], head)]
    if formats and encoding is not None:
        raise InputError(Argument("encoding"), " does not apply to binary or XML formats.", remedy="Omit it.")
    if is_workbook(data):
        return convert_workbook(data)
    if formats:
        return data
    if encoding is not None:
        data = _transcode(data, encoding)
    if _BOM[:1] in data:  # each of several concatenated files may start with one
        data = re.sub(b"(?:%s)(?<![^\r\n]...)(?:%s)*" % (_BOM, _BOM), b"", data)
    return data


def read_file(path: Path, encoding: str | None = None) -> bytes:
    with open_input(path) as file:
        return read_stream(file, encoding)


def _transcode(data: bytes, encoding: str) -> bytes:
    try:
        return data.decode(encoding).encode()
    except LookupError:
        raise InputError(Argument("encoding"), f" must name a text encoding; got {encoding!r}.") from None
    except UnicodeError as error:
        problem = f"the text is not valid {encoding} ({error})."
        raise InputError(problem, remedy=("Pass another ", Argument("encoding"), ".")) from None


def _decompress(data: bytes) -> bytes:
    if data.startswith(b"\x1f\x8b"):
        compressed, decompressed = gzip.GzipFile(fileobj=BytesIO(data)), BytesIO()
        try:
            while decompressed.write(compressed.read(MIN_CHECKED_BYTES)):
                check_host_memory(decompressed.tell(), "parsing the contents")  # a lower bound
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"the gzip data is truncated or corrupt ({error}).") from None
        data = decompressed.getvalue()
    return data


def detect_format(data: bytes, path: Path) -> str:
    """Return the format that the first bytes identify, or else the one that the suffix does."""
    head = data[:_HEAD_BYTES]
    for name, signature in _SIGNATURES.items():
        if re.match(signature, head):
            return name
    for description, signature in _UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, head):
            raise InputError(f"the file is {description}.")
    file_format = FORMAT_BY_SUFFIX.get(get_suffix(path), EDGE_LIST)
    return EDGE_LIST if file_format == "Pajek" else file_format  # edge lists use the suffix .net too


def check_utf8(data: bytes) -> None:
    try:
        if not data.isascii():
            data.decode()
        invalid_offset = data.find(b"\0")
    except UnicodeDecodeError as decode_error:
        invalid_offset = decode_error.start
    if invalid_offset >= 0:
        line_number = len(data[: invalid_offset + 1].splitlines())
        problem = f"line {line_number}: the byte {data[invalid_offset]:#04x} is not UTF-8 text."
        error = InputError(problem, remedy="Save the file as UTF-8.")
        raise error.add_remedy(
            "Or name its encoding, such as cp1252 or utf-16, with ", Argument("encoding"), "."
        )


def read_text_file(path: Path, encoding: str | None = None) -> bytes:
    """Return a plain text file as valid UTF-8, decompressed and without a byte-order mark."""
    data = read_file(path, encoding)
    check_plain_text(data, detect_format(data, path))
    return data


def check_plain_text(data: bytes, file_format: str) -> None:
    if file_format != EDGE_LIST:
        raise InputError(f"the file must be plain text; got {file_format}.", remedy="Save it as CSV.")
    check_utf8(data)
