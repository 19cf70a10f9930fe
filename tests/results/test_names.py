import dataclasses
import json
import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from sslspec.errors import InputError
from sslspec.results.names import Names, names_in, read_names, write_emitter_names, write_names

TYPED = st.text(st.characters(exclude_categories=["C", "Zl", "Zp"]))
DEFAULTS = Names(("idle", "868.1 MHz, 2 kHz", "c"), (False, True, True), (False, True, True))


def read(folder, text):
    (folder / "names.csv").write_bytes(text.encode())
    return read_names(folder / "names.csv", DEFAULTS)


@given(TYPED.map(lambda text: unicodedata.normalize("NFC", text).strip()).filter(bool))
@example("=1+1")
@example("'=1+1")
@example("-1")
@example("007")
@example("433,92")
@example('<b>x</b>; "é"')
def test_a_name_survives_the_file_and_json(tmp_path_factory, name):
    names = Names((name, name, "1.5"), (True, False, True), DEFAULTS.found_occupied)
    path = tmp_path_factory.mktemp("names") / "names.csv"
    write_names(path, names)
    assert read_names(path, DEFAULTS) == names
    assert Names.from_json(json.loads(json.dumps(names.to_json()))) == names


@pytest.mark.parametrize(
    "text",
    [
        "cluster,name,occupied\n2,Zähler,0\n",
        "\ufeffMy roof;;\r\n\r\nCluster;Name;Occupied\r\n2,0;Zähler;FALSE\r\n;;\r\n1;;TRUE\r\n",
        "name\toccupied\tcluster\tnotes\nZähler\tno\t2\tseen on Monday\n",
        "cluster,name,occupied\n2,Zähler,0\n1,,\n",
    ],
)
def test_files_as_spreadsheets_save_them(tmp_path, text):
    assert read(tmp_path, text) == Names(("idle", DEFAULTS.name[1], "Zähler"), (False, True, False), DEFAULTS.occupied)


def test_occupied_may_be_left_out(tmp_path):
    assert read(tmp_path, "cluster,name\n2,meter\n").occupied == DEFAULTS.occupied


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cluster,name,occupied\n3,x,1\n", "line 2: there is no cluster 3; this run has clusters 0 to 2"),
        ("cluster,name,occupied\n1,x,1\n1,y,1\n", "line 3: cluster 1 is on line 2 too"),
        ("cluster,name,occupied\n1,x,maybe\n", "line 2: occupied must be 0 or 1"),
        ("cluster,name,occupied\n1,door, front,1\n", "line 2: more cells than headings"),
        ("cluster,name,occupied\n1,door, front\n", "line 2: occupied must be 0 or 1"),
        ("cluster,name,occupied\none,x,1\n", "line 2: cluster"),
        ("cluster,name,occupied,format\n1,x,1,2\n", "has format 2"),
        ("1,x,1\n", "needs a header"),
    ],
)
def test_a_bad_edit_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize("file", ["names.csv", "emitter_names.csv"])
def test_another_models_names_are_refused_and_those_that_do_not_say_are_taken(tmp_path, file):
    def write(model):
        names = dataclasses.replace(own, name=("x", "y", "z"), emitter_name=("x",), model=model)
        write_names(path, names) if file == "names.csv" else write_emitter_names(path, names, [0], [""])

    own, path = dataclasses.replace(DEFAULTS.with_emitters({0: ""}), model="m1"), tmp_path / file
    write("m2")
    with pytest.raises(InputError, match=r"another model \(m2\)"):
        names_in(tmp_path, own)
    for model in "m1", "":
        write(model)
        taken = names_in(tmp_path, own)
        assert "x" in (taken.name[0], taken.emitter_name[0])
