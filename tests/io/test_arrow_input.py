"""Arrow's threads must release the input before a reader returns, since releasing it acquires the GIL."""

import sys
import threading
from contextlib import nullcontext
from io import BytesIO
from queue import SimpleQueue

import pyarrow as pa
import pytest
from pyarrow import parquet

from gpucd import InputError, read_graph
from gpucd.io import arrow_input


def serialize_parquet():
    table = pa.table({"source": ["a", "b"], "target": ["b", "c"], "weight": [1.5, 2.0]})
    parquet.write_table(table, stream := BytesIO(), compression="none", write_page_checksum=True)
    return stream.getvalue()


PARQUET = serialize_parquet()
MATRIX_HEADER = b"%%MatrixMarket matrix array real symmetric\n2 2\n"


@pytest.mark.parametrize("fails", [False, True])
def test_the_call_waits_for_a_thread_that_outlives_the_reader(fails):
    data = bytes(range(100))
    reference_count = sys.getrefcount(data)

    def read_prefix(stream):
        buffers = [stream.read_buffer(2)]
        prefix = buffers[0].to_pybytes()
        threading.Timer(0.1, buffers.clear).start()
        if fails:
            raise pa.ArrowInvalid("invalid row")
        return prefix

    with pytest.raises(pa.ArrowInvalid, match="invalid row") if fails else nullcontext():
        assert arrow_input.run_arrow_reader(read_prefix, data, 5) == b"\x05\x06"
    assert sys.getrefcount(data) == reference_count


@pytest.mark.parametrize(
    ("data", "is_valid"),
    [
        pytest.param(b"1 2\n2 3\n", True, id="integers"),
        pytest.param(b"a,b\nb,c\n", True, id="names"),
        pytest.param(b"1 2\n2 3\n4\n", False, id="short-row"),
        pytest.param(MATRIX_HEADER + b"0\n1\n0\n", True, id="matrix"),
        pytest.param(MATRIX_HEADER + b"0\n1 2\n0\n", False, id="long-row"),
        pytest.param(PARQUET, True, id="parquet"),
        pytest.param(PARQUET[:-9], False, id="truncated-footer"),
        pytest.param(PARQUET[:8] + bytes(40) + PARQUET[48:], False, id="corrupt-page"),
    ],
)
def test_every_reader_releases_its_input_before_the_timeout(monkeypatch, tmp_path, data, is_valid):
    waits = []

    class RecordingQueue(SimpleQueue):
        def get(self, timeout):
            waits.append("timed out")
            super().get(timeout=timeout)
            waits[-1] = "released"

    monkeypatch.setattr(arrow_input, "SimpleQueue", RecordingQueue)
    (path := tmp_path / "graph").write_bytes(data)
    with nullcontext() if is_valid else pytest.raises(InputError):
        read_graph(path)
    assert set(waits) == {"released"}
