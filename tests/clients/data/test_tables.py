import numpy as np
import openpyxl
import pandas as pd
import pytest

from cogserve.data.reading import ROW_NAMES, read_table
from cogserve_specs.base import InputError

CLEAN = "name,deck,net\nZoë,A,1.5\n007,B,-1250\nAl,C,50\n"
SAVED = {
    "clean": CLEAN.encode(),
    "byte order mark": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "old mac line ends": CLEAN.replace("\n", "\r").encode(),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ",").replace("1250", "1.250").encode(),
    "aligned with spaces": "name  deck  net\nZoë   A     1.5\n007   B   -1250\nAl    C      50\n".encode(),
    "title and empty rows": ("Study 2, by deck\n\n" + CLEAN.replace("\n", "\n,,\n\n")).encode(),
    "header spelling": CLEAN.replace("name,deck,net", " NAME , Deck ,Net ($)").encode(),
    "trailing separator": CLEAN.replace("\n", ",\n").encode(),
    "accountant's numbers": CLEAN.replace("-1250", '"($1,250.00)"').encode(),
    "a true minus sign": CLEAN.replace("-", "\u2212").encode(),
    "joined files": CLEAN.replace("Al", "name,deck,net\n# second session\nAl").encode(),
    "row names from R": '"name" "deck" "net"\n1 "Zoë" "A" 1.5\n2 "007" "B" -1250\n3 "Al" "C" 50\n'.encode(),
}


def read(tmp_path, content, name="table.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(tmp_path / name, ["deck", "net"])


def assert_clean(table):
    assert table.text("name").tolist() == ["Zoë", "007", "Al"]
    assert table.text("choice", "deck").tolist() == ["A", "B", "C"]
    assert table.numbers("net").tolist() == [1.5, -1250, 50]


@pytest.mark.parametrize("saved", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    assert_clean(read(tmp_path, SAVED[saved]))


def test_a_workbook_gives_the_sheet_with_the_expected_columns(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "on the study"])
    book.active.append(["run in", "March"])
    sheet = book.create_sheet("Data")
    for row in [
        ["Study 2"],
        [],
        ["name", "deck", "net"],
        ["Zoë", "A", 1.5],
        ["007", "B", -1250],
        ["Al", "C", 50],
    ]:
        sheet.append(row)
    book.save(tmp_path / "table.XLSX")
    assert_clean(read_table(tmp_path / "table.XLSX", ["deck", "net"]))


def test_parquet_keeps_its_types(tmp_path):
    columns = {"name": ["Zoë", "007", "Al"], "deck": pd.Categorical(list("ABC")), "net": [1.5, -1250, 50]}
    pd.DataFrame({**columns, "done": [False, False, True]}).to_parquet(tmp_path / "table.parquet")
    table = read_table(tmp_path / "table.parquet")
    assert_clean(table)
    assert table.flags("done").tolist() == [False, False, True]


def test_row_names_are_a_column(tmp_path):
    assert read(tmp_path, SAVED["row names from R"]).text(ROW_NAMES).tolist() == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["50", "-1,250"], [50, -1250]),
        (["50", "-1.250"], [50, -1250]),
        (["0,5", "1,250"], [0.5, 1.25]),
        (["0.125", "1.250"], [0.125, 1.25]),
        (["\u22121\u00a0250", "۲۰۰", "50-"], [-1250, 200, -50]),
        (["NA", "", "2"], [np.nan, np.nan, 2]),
    ],
)
def test_a_column_settles_how_its_numbers_are_spelled(tmp_path, cells, values):
    table = read(tmp_path, "deck;net\n" + "".join(f"A;{cell}\n" for cell in cells))
    np.testing.assert_array_equal(table.numbers("net", blanks=True), values)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\ndeck,net\nA,1\n\nB,oops\n", "row 6, column net: expected a number, found 'oops'"),
        ("deck,net\nA,1\nB,\n", "row 3, column net: expected a number, found an empty cell"),
        ("deck,net\nA,1\nB,inf\n", "row 3, column net: expected a number"),
        ("deck;net\nA;1,255\nB;2\n", "row 2, column net: 1,255 could be 1255 or 1.255"),
        ("deck,net\nA,1\nA,2\nB,2,5\nA,1\n", "row 4: it has more cells than the header"),
        ("deck,gain\nA,1\n", "no column named net: its columns are deck, gain"),
        ("deck,Net,NET\nA,1,2\n", "2 columns named net"),
        ("deck,net\n", "no rows of data"),
        ("", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is not a text table"),
    ],
)
def test_a_fault_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content).numbers("net")


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet"])
def test_a_missing_or_broken_file_is_bad_input(tmp_path, name):
    with pytest.raises(InputError, match="cannot be read"):
        read_table(tmp_path / name)
    with pytest.raises(InputError, match="cannot be read"):
        read(tmp_path, CLEAN, name)
