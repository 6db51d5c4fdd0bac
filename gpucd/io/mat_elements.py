"""Validation of the elements of a version 5 to 7 .mat file.

SciPy indexes a table with unchecked type codes, so a corrupt file can crash the interpreter.
"""

import math
import struct
import zlib
from collections.abc import Iterator

from gpucd._backend.memory import MIN_CHECKED_BYTES, check_host_memory

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15  # element types
_PRIMITIVE_TYPES = frozenset((1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18))
_CELL, _STRUCT, _OBJECT, _CHAR, _SPARSE, _FUNCTION, _OPAQUE = 1, 2, 3, 4, 5, 16, 17  # array classes
_COMPLEX_FLAG = 0x800


def decompress_and_validate(data: bytes) -> bytes:
    """Return the file with its variables decompressed. Raise ValueError if its structure is invalid."""
    if 0 in data[:4]:  # version 4, which SciPy parses in Python
        return data
    byte_order = "<" if data[_HEADER_BYTES - 2 : _HEADER_BYTES] == b"IM" else ">"
    parts, byte_count = [data[:_HEADER_BYTES]], 0
    for element_type, body in _split_elements(memoryview(data)[_HEADER_BYTES:], byte_order, alignment=1):
        if element_type == _COMPRESSED:
            element_type, body = next(_split_elements(_decompress(body), byte_order), (0, body))
        if element_type != _MATRIX:
            raise ValueError(f"a variable has the element type {element_type}")
        _check_array(body, byte_order)
        check_host_memory(2 * (byte_count := byte_count + len(body)), "the variables")
        parts += struct.pack(f"{byte_order}II", _MATRIX, len(body)), body.tobytes()
    return b"".join(parts)


def _decompress(compressed: memoryview) -> memoryview:
    decompressor, result = zlib.decompressobj(), bytearray()
    remaining = compressed.tobytes()
    while block := decompressor.decompress(remaining, max(len(result), MIN_CHECKED_BYTES)):
        result += block
        remaining = decompressor.unconsumed_tail
        check_host_memory(2 * len(result), "the variables")
    return memoryview(result)


def _split_elements(
    data: memoryview, byte_order: str, alignment: int = 8
) -> Iterator[tuple[int, memoryview]]:
    """Yield the type and the body of each element."""
    offset = 0
    while offset < len(data):
        element_type, size = struct.unpack_from(f"{byte_order}II", data, offset)
        if small_size := element_type >> 16:  # the body is in the second half of the tag
            yield element_type & 0xFFFF, data[offset + 4 : offset + 4 + small_size]
            size = 0
        elif offset + 8 + size > len(data):
            raise ValueError("an element is longer than the data that contains it")
        else:
            yield element_type, data[offset + 8 : offset + 8 + size]
        offset += 8 + size + -size % alignment


def _check_array(body: memoryview, byte_order: str) -> None:
    """Check an array, whose elements are its flags, its shape, its name and its contents."""
    if not (elements := list(_split_elements(body, byte_order))):
        return
    flags, _ = struct.unpack(f"{byte_order}II", elements[0][1])
    array_class = flags & 0xFF
    children = [child for element_type, child in elements if element_type == _MATRIX]
    primitive_count = sum(element_type in _PRIMITIVE_TYPES for element_type, _ in elements)
    is_valid = primitive_count + len(children) == len(elements)
    if array_class in (_CELL, _STRUCT, _OBJECT):
        shape = struct.unpack(f"{byte_order}{len(elements[1][1]) // 4}I", elements[1][1])
        is_valid &= math.prod(shape) <= max(len(children), len(body))  # a struct may have no fields
    elif array_class not in (_FUNCTION, _OPAQUE):
        is_complex = array_class != _CHAR and bool(flags & _COMPLEX_FLAG)
        is_valid &= len(elements[1][1]) >= 4  # SciPy crashes on a string without dimensions
        is_valid &= not children and primitive_count == (6 if array_class == _SPARSE else 4) + is_complex
    if not is_valid:
        raise ValueError(f"an array of class {array_class} has invalid elements")
    for child in children:
        _check_array(child, byte_order)
