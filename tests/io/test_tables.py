import csv
import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sslspec.errors import InputError
from sslspec.io import text
from sslspec.io.tables import read_table, write_table


def saved(tmp_path, content):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "content",
    [
        "cluster,name,level_db\n0,Küche,1.5\n1,a b,\n",
        "\ufeffCluster,Name,Level (dB)\r\n0,Küche,1.5\r\n1,a b,\r\n",
        "sep=;\nMy names;;\n\ncluster;name;level db\n0;Küche;1,5\n;;\n1;a b",
        "name\tlevel_db\tcluster\t\nKüche\t1,5\t0.0\t\na b\tN/A\t1\t\n",
        ' cluster , name , level_db\r"0", "Küche", "1,5"\r1 , a b ,\r',
        "cluster,name,level_db\n0,\x1b[32mKüche\x1b[0m,1.5\n1,a b\0,\n",
        gzip.compress("cluster|name|level_db\n0|Küche|1.5\n1|a b|\n".encode()),
    ],
)
def test_spellings_of_one_table(tmp_path, content):
    table = read_table(saved(tmp_path, content), ["cluster", "name"])
    assert table.integers("cluster").tolist() == [0, 1]
    assert table.text("name") == ["Küche", "a b"]
    np.testing.assert_array_equal(table.numbers("level_db"), [1.5, np.nan])


@pytest.mark.parametrize(
    ("content", "header"),
    [
        ("-1,0.5,2\n1,3\n", ()),
        ("A title\n\n-1;0,5;2\n1;3;\n", ()),
        ("y\ta\tb\n-1\t0,5\t2\n1\t3\t?\n", ("y", "a", "b")),
        ("  -1.0e+00   5.0e-01  2\n   1.0e+00   3  NaN\n", ()),
    ],
)
def test_a_table_of_numbers_needs_no_header(tmp_path, content, header):
    table = read_table(saved(tmp_path, content))
    assert table.header == header
    np.testing.assert_array_equal(table.numbers(slice(None)), [[-1, 0.5, 2], [1, 3, np.nan]])


@pytest.mark.parametrize("rows", ["15.505;1,5\n1.234.567;-2", "15,505;1.5\n1,234,567;−2", "15 505;1,5\n1'234'567;-2"])
def test_the_rest_of_a_table_tells_thousands_from_decimals(tmp_path, rows):
    table = read_table(saved(tmp_path, f"a;b\n{rows}"), ["a"])
    assert table.numbers(slice(None)).tolist() == [[15505, 1.5], [1234567, -2]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a;b\n1,234;2\n", "line 2: a '1,234' may have a decimal comma"),
        ("a,b\n\n1,2\nx,2\n", "line 4: a 'x' is not a number"),
        ("a,b\n1.5,2\n", "line 2: a must be a whole number"),
        ("a,b\n1,2,3\n", "line 2: more cells than headings"),
        ("c,d\n1,2\n", "needs a header with the columns a, b"),
        ("", "needs a header"),
        ("a,b\n1,é\n".encode("cp1252"), "not UTF-8"),
        (gzip.compress(b"a,b\n1,2\n")[:-6], "cut off"),
    ],
)
def test_what_cannot_be_read_names_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_table(saved(tmp_path, content), ["a", "b"]).integers("a")


def test_limits_on_lines_and_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 1000)
    with pytest.raises(InputError, match="line of more than"):
        read_table(saved(tmp_path, "1" * 2000))
    monkeypatch.setattr(text, "_ALWAYS_ALLOWED_BYTES", 1000)
    with pytest.raises(InputError, match="200 times"):
        read_table(saved(tmp_path, gzip.compress(b"\n" * 10**6)))


def test_writer_disarms_formulas_and_leaves_numbers(tmp_path):
    path = tmp_path / "out.csv"
    first = {"name": ["=1+1", "-1", "@x"], "value": [np.nan, -1.5, 2], "flag": np.array([True, False, True])}
    write_table(path, [first, {"name": np.array(["-1+2"]), "value": [None], "flag": [False]}])
    assert path.read_text() == "name,value,flag\n'=1+1,,1\n-1,-1.5,0\n'@x,2.0,1\n'-1+2,,0\n"


def test_only_a_table_that_users_edit_has_a_byte_order_mark(tmp_path):
    for editable, start in (True, b"\xef\xbb\xbfname"), (False, b"name"):
        write_table(tmp_path / "a.csv", {"name": ["500 µs – door"]}, editable=editable)
        assert (tmp_path / "a.csv").read_bytes().startswith(start)
        assert read_table(tmp_path / "a.csv", ["name"]).text("name") == ["500 µs – door"]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def chunks():
        yield {"a": [1]}
        raise RuntimeError

    path = saved(tmp_path, "old")
    with pytest.raises(RuntimeError):
        write_table(path, chunks())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@given(st.lists(st.text("=+-@'\",;\t\n 1.aé<>").map(str.strip), min_size=1), st.floats(allow_infinity=False))
def test_any_name_and_number_survive_the_round_trip(tmp_path_factory, names, number):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    write_table(path, {"row": range(len(names)), "name": names, "number": [number] * len(names)})
    table = read_table(path, ["row", "name"])
    assert table.text("name") == names
    np.testing.assert_array_equal(table.numbers("number"), number)
    with path.open(newline="", encoding="utf-8") as file:
        assert not any(row["name"].startswith(("=", "@")) for row in csv.DictReader(file))
