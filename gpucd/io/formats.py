"""Dispatch of a file's bytes to the parser of its format."""

from contextlib import suppress
from typing import Any

from gpucd._utils.errors import Argument, InputError
from gpucd.graph.kinds import BIPARTITE
from gpucd.io import metis
from gpucd.io.edgelist import parse_edge_list
from gpucd.io.files import BINARY_FORMATS, EDGE_LIST, check_utf8
from gpucd.io.gexf import parse_gexf
from gpucd.io.gml import parse_gml
from gpucd.io.graphml import parse_graphml
from gpucd.io.layout import ColumnOptions
from gpucd.io.matrix_archives import parse_mat, parse_npz
from gpucd.io.matrix_market import parse_matrix_market
from gpucd.io.neighbor_lists import parse_adjacency_list, parse_sif
from gpucd.io.node_link import parse_node_link
from gpucd.io.pajek import parse_pajek
from gpucd.io.parquet import parse_parquet
from gpucd.io.parsed_graph import ParsedGraph, SizeCheck
from gpucd.io.records import Records
from gpucd.io.remedies import SUFFIX_REMEDY, build_remedy

MARKUP_PARSERS = {"GEXF": parse_gexf, "GML": parse_gml, "GraphML": parse_graphml, "JSON": parse_node_link}
_MATRIX_PARSERS = {"npz": parse_npz, "Matrix Market": parse_matrix_market}
_NEIGHBOR_LIST_PARSERS = {"adjacency list": parse_adjacency_list, "SIF": parse_sif}


def check_options_apply(
    file_format: str,
    options: ColumnOptions,
    n: Any,
    vertices: Any,
    duplicates: str | None,
    network: str | int | None,
) -> None:
    has_columns = file_format in (EDGE_LIST, "Parquet")
    has_attributes = file_format in (*MARKUP_PARSERS, "Pajek") and isinstance(options.weight, str)
    is_inapplicable = {
        "sep": options.separator is not None and file_format not in (EDGE_LIST, *_NEIGHBOR_LIST_PARSERS),
        "source": options.source is not None and not has_columns,
        "n": n is not None and not has_columns,
        "vertices": vertices is not None and not has_columns,
        "weight": options.weight not in ("auto", None) and not (has_columns or has_attributes),
        "duplicates": duplicates is not None and file_format == "native",
        "network": network is not None and file_format not in ("Pajek", "MAT"),
        "bipartite": options.kind == BIPARTITE and file_format in ("METIS", *_NEIGHBOR_LIST_PARSERS),
    }
    for keyword in filter(is_inapplicable.get, is_inapplicable):
        error = InputError(Argument(keyword), f" does not apply to the {file_format} format. Omit it.")
        raise error.add_remedy(SUFFIX_REMEDY) if file_format in ("METIS", *_NEIGHBOR_LIST_PARSERS) else error


def parse_markup(file_format: str, data: bytes, records: Records, check_size: SizeCheck) -> ParsedGraph:
    if file_format not in ("GEXF", "GraphML"):  # XML declares its own encoding
        check_utf8(data)
    return MARKUP_PARSERS[file_format](data, records, check_size)


def parse_graph(
    file_format: str,
    data: bytes,
    options: ColumnOptions,
    n: Any,
    vertices: Any,
    check_size: SizeCheck,
    network: str | int | None,
) -> ParsedGraph:
    use_weights, is_bipartite = options.weight is not None, options.kind == BIPARTITE
    if file_format in MARKUP_PARSERS:
        return parse_markup(file_format, data, Records(options.weight, is_bipartite), check_size)
    if file_format not in BINARY_FORMATS:
        check_utf8(data)
    if file_format == "Pajek":
        return parse_pajek(data, options.weight, check_size, network, is_bipartite)
    if file_format == "MAT":
        return parse_mat(data, use_weights, check_size, network, is_bipartite)
    if file_format in _NEIGHBOR_LIST_PARSERS:
        return _NEIGHBOR_LIST_PARSERS[file_format](data, options.separator, check_size)
    if file_format == "Parquet":
        return parse_parquet(data, options)
    if file_format == "METIS":
        return metis.parse_metis(data, use_weights, check_size)
    if file_format != EDGE_LIST:
        return _MATRIX_PARSERS[file_format](data, use_weights, check_size, is_bipartite)

    def try_parse_metis() -> ParsedGraph | None:
        """Return None unless `data` is valid METIS, whose counts and symmetry rarely match by chance."""
        if options.source is None and options.separator is None:
            with suppress(ValueError, MemoryError):
                metis_graph = metis.parse_metis(data, use_weights, check_size)
                return metis_graph if len(metis_graph.sources) else None
        return None

    try:
        parsed = parse_edge_list(data, options, n, vertices)
    except ValueError:
        if (metis_graph := try_parse_metis()) is None:
            raise
        check_options_apply("METIS", options, n, vertices, None, None)
        return metis_graph
    if 1 < len(parsed.sources) <= metis.read_declared_vertex_count(data) + 1 and try_parse_metis():
        raise InputError(
            "this is a valid METIS file and a valid edge list. For METIS, change its suffix to .graph.",
            remedy=build_remedy("For an edge list", source=0, target=1),
        )
    return parsed
