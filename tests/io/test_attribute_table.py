"""Tables of vertex attributes, as people save them."""

import json

import numpy as np
import pandas as pd
import pytest

import gpucd
from gpucd.io.attribute_table import read_attribute_table

NAMES = np.array(["ann", "bob", "cy", "007"], object)
FRAME = pd.DataFrame(
    {
        "city": ["Oslo", 'São "P", SP', "NA", "Oslo", "Rome"],
        "person": ["bob", "ann", "007", "cy", "other"],
        "height": [1.5, np.nan, 1.75, 2.0, 1.0],
        "zip": ["0150", "1000", "2000", "0150", "3000"],
    }
)
EXPECTED = FRAME.set_index("person").drop("other")
WRITERS = {
    "plain.csv": lambda path: FRAME.to_csv(path, index=False),
    "indexed.csv": FRAME.to_csv,
    "zipped.csv.gz": lambda path: FRAME.to_csv(path, index=False),
    "tabs.tsv": lambda path: FRAME.to_csv(path, sep="\t", index=False, na_rep="NA"),
    "spaces.txt": lambda path: FRAME.to_csv(path, sep=" ", index=False, na_rep="NA"),
    "european.csv": lambda path: FRAME.to_csv(
        path, sep=";", decimal=",", index=False, encoding="utf-8-sig", lineterminator="\r\n"
    ),
    "titled.csv": lambda path: path.write_text("# note\nStaff,,,\n\n" + FRAME.to_csv(index=False), "utf-8"),
    "commented.csv": lambda path: path.write_text("# " + FRAME.to_csv(index=False), "utf-8"),
    "columns.parquet": FRAME.to_parquet,
    "indexed.parquet": FRAME.set_index("person").to_parquet,
    "sheet.xlsx": lambda path: pytest.importorskip("openpyxl") and FRAME.to_excel(path, index=False),
}


@pytest.fixture
def read_text(tmp_path):
    def read(text, names=NAMES, **options):
        (tmp_path / "nodes.csv").write_text(text, encoding="utf-8")
        return read_attribute_table(tmp_path / "nodes.csv", names, **options)

    return read


@pytest.mark.parametrize("name", WRITERS)
def test_saved_tables(tmp_path, name):
    WRITERS[name](tmp_path / name)
    table = read_attribute_table(tmp_path / name, NAMES)
    assert table[EXPECTED.columns].to_csv(index_label="") == EXPECTED.to_csv(index_label="")


@pytest.mark.parametrize("first_row", range(5))
def test_a_table_without_a_header(read_text, first_row):
    text = FRAME.iloc[np.roll(range(5), -first_row)].to_csv(index=False, header=False, na_rep=r"\N")
    assert list(read_text(text).columns) == ["column 0", "column 2", "column 3"]
    table = read_text(text, titles=list(FRAME.columns))
    assert table.sort_index().to_csv(index_label="") == EXPECTED.sort_index().to_csv(index_label="")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("who,color\nann,red\nbob,red\n", {"color": {"ann": "red", "bob": "red"}}),
        ("zed,red\nann,red\n", {"column 1": {"ann": "red"}}),
        ("id,2019,2020\nann,1,2\n", {"2019": {"ann": 1}, "2020": {"ann": 2}}),
        ('id,note\nann,"two\nlines"\nbob\n', {"note": {"ann": "two\nlines", "bob": None}}),
        ('"age"\t"x"\n"ann"\t3\t4\n"bob"\t5\t6\n', {"age": {"ann": 3, "bob": 5}, "x": {"ann": 4, "bob": 6}}),
        ("id,x,x\nann,'=1,2\n", {"x": {"ann": "=1"}, "x column 2": {"ann": 2}}),
        ('id,pay\nann,"1,000"\n', {"pay": {"ann": "1,000"}}),
        ("ann\t\t3\nbob\t1\t2\n", {"column 1": {"ann": None, "bob": 1}, "column 2": {"ann": 3, "bob": 2}}),
        ("ann,red\n", {"column 1": {"ann": "red"}}),
    ],
)
def test_headers_and_values(read_text, text, expected):
    assert json.loads(read_text(text).to_json()) == expected


def test_the_id_column_among_integers(read_text):
    text, names = ",id,boss\n0,2,1\n1,0,2\n2,1,0\n", np.arange(3)
    assert read_text(text, names)["boss"].to_dict() == {2: 1, 0: 2, 1: 0}
    assert read_text(text, names, id_column="boss")["id"].to_dict() == {1: 2, 2: 0, 0: 1}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "there are no attributes"),
        ("id,x\n", {}, "no column has any of the vertex names, such as 'ann'"),
        ("id,x\nann,1\n", {"id_column": "x"}, "the column 'x' does not have any"),
        ("id,x\nann,1\n", {"id_column": "y"}, "there is no column 'y'"),
        ("id,x\nann,1\n", {"titles": list("abc")}, "3 titles for 2 columns"),
        ("id,x\nann,a,b\nbob,c\ncy,d\n", {}, "more fields than the 2 of the header"),
        ('id,x\nann,1\nbob,"a\ncy,b\n', {}, "line 4: unexpected end"),
    ],
)
def test_invalid_tables(read_text, text, options, message):
    with pytest.raises(gpucd.InputError, match=f"nodes.csv: .*{message}"):
        read_text(text, **options)
