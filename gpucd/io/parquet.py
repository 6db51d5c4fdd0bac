"""Loading of Parquet files and directories, within the free memory."""

from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from gpucd._backend.memory import check_host_memory
from gpucd._utils.errors import InputError
from gpucd.graph.tables import select_edge_columns
from gpucd.io.arrow_input import run_arrow_reader
from gpucd.io.layout import ColumnOptions
from gpucd.io.parsed_graph import ParsedGraph
from gpucd.io.sides import find_edge_titles

_MIN_BYTES_PER_ROW = 8  # of an edge or a label
_TEXT_COPIES = 2  # Arrow's strings, and Python's


def parse_parquet(data: bytes, options: ColumnOptions) -> ParsedGraph:
    table, selection = read_parquet(data), (options.source, options.target)
    if (side_titles := find_edge_titles(table.column_names)) and options.source is None:
        selection = side_titles
    try:
        return ParsedGraph(
            *select_edge_columns(table, *selection, options.weight), has_sides=side_titles is not None
        )
    except pa.ArrowException as error:
        raise InputError(f"the columns do not contain ids and weights ({error}).") from None


def read_parquet(data: bytes) -> Any:
    try:
        return _decode_dictionaries(run_arrow_reader(_read_encoded, data))
    except MemoryError:  # Arrow's is an ArrowException too
        raise
    except (pa.ArrowException, OSError, KeyError) as error:  # pyarrow 17 raises the last for column names
        raise InputError(f"the Parquet data is truncated or corrupt ({error}).") from None


def _read_encoded(stream: Any) -> Any:
    """Read text columns as dictionaries, whose size does not grow when a long value repeats."""
    from pyarrow import parquet

    metadata = parquet.ParquetFile(stream).metadata
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
    page_bytes = sum(chunk.total_uncompressed_size for chunk in chunks)
    check_host_memory(max(metadata.num_rows * _MIN_BYTES_PER_ROW, page_bytes), "the table")
    text_columns = {chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}
    # Arrow cannot read delta-encoded text as a dictionary.
    text_columns -= {chunk.path_in_schema for chunk in chunks if "DELTA" in "".join(chunk.encodings)}
    options = {"read_dictionary": sorted(text_columns), "page_checksum_verification": True}
    table = parquet.ParquetFile(stream, **options).read()
    table.validate(full=True)
    return table


def _decode_dictionaries(table: Any) -> Any:
    fields, byte_count = list(table.schema), 0
    for index, field in enumerate(fields):
        if not pa.types.is_dictionary(field.type):
            continue
        value_type = field.type.value_type
        if value_type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
            value_type = pa.large_string() if "string" in str(value_type) else pa.large_binary()
            for chunk in table.column(index).chunks:
                byte_count += pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
        fields[index] = field.with_type(value_type)
    check_host_memory(_TEXT_COPIES * byte_count, "the text of the table")
    return table.cast(pa.schema(fields))


def concatenate_parts(directory: Path) -> Any:
    """Return a stream of one Parquet file with the rows of the parts that Spark, Dask or Arrow wrote."""
    from pyarrow import parquet

    tables = []
    for path in sorted(directory.rglob("*")):
        relative_path = path.relative_to(directory)
        if not path.is_file() or any(name.startswith(("_", ".")) for name in relative_path.parts):
            continue
        check_host_memory(path.stat().st_size, "the contents")
        try:
            table = read_parquet(path.read_bytes())
        except InputError as error:
            raise error.add_prefix(f"{relative_path}: ").add_remedy("Keep only Parquet parts here.") from None
        for key, separator, value in (name.partition("=") for name in relative_path.parts[:-1]):
            if separator and key not in table.column_names:  # a column that partitions the rows
                parsed = int(value) if value.isdecimal() and len(value) < 19 else unquote(value)
                table = table.append_column(key, pa.repeat(parsed, len(table)))
        tables.append(table)
    if not tables:
        raise InputError("the directory has no Parquet parts.")
    if any(set(table.column_names) != set(tables[0].column_names) for table in tables):
        raise InputError("the Parquet parts have different columns.", remedy="Keep one table per directory.")
    try:
        table = pa.concat_tables(tables, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise InputError(f"the Parquet parts have different column types ({error}).") from None
    parquet.write_table(table, stream := BytesIO(), compression="none")
    stream.seek(0)
    return stream
