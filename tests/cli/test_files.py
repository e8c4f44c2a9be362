"""Encodings, workbooks and Parquet give what they show, and limits come before any long work."""

import decimal
import gzip
import io
import re
import warnings
import zipfile

import pytest

from klucb._tables import sources
from tests.cli.tables import AB, VISITS, visitors

LOG = visitors("user_id,group,converted", lambda i, a, x: f"{i},{a},{x}")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("label", ["A", "é", "Größe", "5 €", "“new” \u2013 ñ"])
def test_encodings(rank, encoding, label):
    assert list(rank(f"arm,clicks,views\n{label},3,40\n".encode(encoding))[0]) == [label]


def test_utf_8_is_never_taken_for_another_encoding(rank):
    content = "Visitors\tname\tsuccess\n2216\tñ\t1625\n2253\t日本語\t496\n"
    content += "936\t日本語\t554\n2647\tñ\t2332\n"
    assert set(rank(content)[0]) == {"ñ", "日本語"}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("rows", [2, 3])
def test_a_header_may_be_full_of_accents(rank, encoding, rows):
    content = "Café,Été,Señal\r\n" + "1,0,1\r\n" * rows
    assert set(rank(content.encode(encoding), "--wide")[0]) == {"Café", "Été", "Señal"}


def test_utf_16_without_its_mark_must_be_named(rank):
    content = "arm,clicks,views\nA,3,40\nB,9,50".encode("utf-16-le")
    assert "give --encoding" in rank(content, status=2)[1]
    assert rank(content, "--encoding", "utf-16-le")[0] == AB


def workbook(form="0.0%", cells=(), **sheets):
    book, content = pytest.importorskip("openpyxl").Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for (cell,) in sheet["C2:C3"]:
            cell.number_format = form
        for place, value in dict(cells).items():
            sheet[place].value, sheet[place].number_format = value, "0.0"
    book.save(content)
    return content.getvalue()


def parquet(**columns):
    arrow, content = pytest.importorskip("pyarrow"), io.BytesIO()
    pytest.importorskip("pyarrow.parquet").write_table(arrow.table(columns), content)
    return content.getvalue()


def test_other_kinds_of_file(rank, offers):
    assert rank(gzip.compress(LOG.encode()))[0] == AB
    rows = [["arm", "users", "Clicks (%)"], ["A", 40, 0.075], ["B", 50, 0.18]]
    assert rank(workbook(data=rows))[0] == AB
    assert offers(workbook(notes=[["see"]], data=rows)) == [AB]
    arms, outcomes = zip(*VISITS, strict=True)
    assert rank(parquet(variant=arms, converted=list(map(bool, outcomes))))[0] == AB


@pytest.mark.parametrize(
    "pack",
    [
        lambda n: gzip.compress(b"arm,clicked\n" + b"A,1\n" * n),
        lambda n: workbook(data=[["arm", "clicked"]] + [["A", 1]] * (n // 10)),
        lambda n: parquet(arm=["A" * 50] * (n // 10), clicked=[1] * (n // 10)),
    ],
    ids=["gz", "xlsx", "Parquet"],
)
def test_the_size_limit_applies_after_decompression(rank, pack, monkeypatch):
    monkeypatch.setitem(sources.LIMITS, "bytes", 50_000)
    content = pack(20_000)
    assert len(content) < 50_000
    assert "too large" in rank(content, status=2)[1]


@pytest.mark.parametrize("label", ["Ação", "ÀÉÎÕÜ"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_text_need_not_look_like_prose(rank, label, encoding):
    totals, notes = rank(("arm,views,clicks\n" + f"{label},24,9\nB,23,1\n" * 50).encode(encoding))
    assert totals == {label: (450, 1200), "B": (50, 1150)}
    assert ("Windows-1252" in notes) == (encoding == "cp1252")


@pytest.mark.parametrize("header", ["Conversion rate", "Conversion rate (%)"])
@pytest.mark.parametrize(
    ("form", "scale"),
    [("0.00\\%", 100), ('0.00"%"', 100), ("0.0%_)", 1), ("[Red]0.0%;-0.0%", 1), ('0.0 %" up"', 1)],
)
def test_a_workbook_gives_the_per_cent_that_it_shows(rank, header, form, scale):
    rows = [["arm", "users", header], ["A", 40, 0.075 * scale], ["B", 50, 0.18 * scale]]
    assert rank(workbook(form, data=rows))[0] == AB


def test_a_workbooks_rows_may_be_ragged(rank):
    rows = [["arm", "users", "clicks"], ["A", 40, 3], ["B", 40, 9, None, "see"], [], ["B", 10]]
    totals, notes = rank(workbook("0", {"L14": "stray", "XFD2": None}, data=rows))
    assert (totals, "taken as 0, in 1 rows from line 5" in notes) == (AB, True)


@pytest.mark.parametrize(
    ("flag", "rows"),
    [
        ("--transpose", [["Test", "Results"], ["of", "A", "B"], ["views", 4, 5], ["clicks", 3, 1]]),
        ("--wide", [["A", "B"], [1, 0, 1], [0, 1, 1]]),
    ],
)
def test_no_arm_is_lost_to_the_right_of_a_header(rank, flag, rows):
    assert "column 3 has numbers but no header" in rank(workbook("0", x=rows), flag, status=2)[1]


def edited(content, name, pattern, replacement):
    source, target = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(target, "w") as file:
        for part in source.namelist():
            data, count = re.subn(pattern, replacement, source.read(part), flags=re.DOTALL)
            assert count or part != name
            file.writestr(part, data if part == name else source.read(part))
    return target.getvalue()


def test_merged_labels_are_filled_down(rank):
    def book(rows, *ranges):
        marks = "".join(f'<mergeCell ref="{x}"/>' for x in ranges)
        added = f"</sheetData><mergeCells>{marks}</mergeCells>".encode()
        return edited(workbook("0", data=rows), "xl/worksheets/sheet2.xml", b"</sheetData>", added)

    rows = [["arm", "users", "clicks"], ["A", 30, 1], [None, 10, 2], ["B", 25, 4], [None, 25, 5]]
    assert rank(book(rows, "A2:A3", "A4:A5"))[0] == AB
    assert "fill that down" in rank(book(rows, "A2:A3"), status=2)[1]
    assert "users has numbers in merged" in rank(book(rows, "A2:A3", "A4:A5", "B4:B5"), status=2)[1]


@pytest.mark.parametrize(
    ("stored", "read"), [(b"<v/>", False), (b"<v>0</v>", False), (b"<v>9</v>", True)]
)
def test_a_formula_needs_its_value(rank, stored, read):
    book = workbook("0", data=[["arm", "users", "clicks"], ["A", 40, 3], ["B", 50, "=4+5"]])
    book = edited(book, "xl/worksheets/sheet2.xml", rb"(?<=</f>)<v ?(/>|></v>)", stored)
    totals, notes = rank(book, status=0 if read else 2)
    assert totals == AB if read else "line 3: clicks is a formula that was never" in notes


def test_a_formula_that_was_calculated_may_be_0(rank):
    book = workbook("0", data=[["arm", "users", "clicks"], ["A", 40, "=0"]])
    book = edited(book, "xl/worksheets/sheet2.xml", rb"(?<=</f>)<v ?(/>|></v>)", b"<v>0</v>")
    assert rank(edited(book, "xl/workbook.xml", rb'fullCalcOnLoad="1"', b""))[0] == {"A": (0, 40)}


def test_only_text_in_a_workbook_can_be_thousands(rank, offers):
    rows = [["arm", "users", "clicks"], ["A", "3.000", 1.125], ["B", "2.000", 1]]
    assert {"A": (1.125, 3000), "B": (1, 2000)} in offers(workbook("0", data=rows))
    rows[1][1], rows[2][1] = 3000, "20,000"
    assert rank(workbook("0", data=rows))[0] == {"A": (1.125, 3000), "B": (1, 20_000)}


def test_openpyxls_warnings_are_not_shown(rank):
    book = workbook("0", data=[["arm", "users", "clicks"], ["A", 40, 3], ["B", 50, 9]])
    with warnings.catch_warnings(action="error"):
        assert rank(edited(book, "xl/styles.xml", rb"<cellStyles.*</cellStyles>", b""))[0] == AB


def test_parquets_types(rank):
    arrow, (arms, outcomes) = pytest.importorskip("pyarrow"), zip(*VISITS, strict=True)
    seen = arrow.array(range(10**18 + 1, 10**18 + 91), arrow.timestamp("ns"))
    for scale in (0, 3, 18):
        bought = arrow.array(map(decimal.Decimal, outcomes), arrow.decimal128(38, scale))
        ends = arrow.array([2**31 - 1] * 90, arrow.int32()).cast(arrow.date32())  # "infinity"
        assert (
            rank(parquet(ends=ends, seen=seen, tags=[[1, 2]] * 90, arm=arms, bought=bought))[0]
            == AB
        )


def test_what_is_small_in_a_file_can_pass_a_limit(rank, monkeypatch):
    arrow, rows = pytest.importorskip("pyarrow"), [["arm", "clicked"], ["A", 1], ["A", 0]]
    sheet, row = "xl/worksheets/sheet2.xml", rb'(r="[A-C]?)3"'
    far = edited(workbook(data=rows), sheet, row, rb'\g<1>2000000000"')
    monkeypatch.setitem(sources._SHEET_LIMITS, "rows", 1000)
    assert "the limit is 1,000 rows" in rank(far, status=2)[1]
    monkeypatch.setitem(sources._SHEET_LIMITS, "cells", 20_000)
    wide = workbook("0", {"XFD2": None, "XFD3": None}, data=rows)
    assert "the limit is 20,000 cells" in rank(wide, status=2)[1]
    long = arrow.DictionaryArray.from_arrays([0] * 2000, ["A" * 2**22])
    assert "256 MiB" in rank(parquet(arm=long, clicked=[1] * 2000), status=2)[1]


@pytest.mark.parametrize(
    ("filler", "limit"), [(b",", "100,000 columns"), (b"\n", "rows"), (b"," * 99 + b"\r", "cells")]
)
def test_limits_on_text(rank, monkeypatch, filler, limit):
    monkeypatch.setitem(sources.LIMITS, "rows", 10**6)
    monkeypatch.setitem(sources.LIMITS, "cells", 2 * 10**6)
    content = gzip.compress(b"arm,clicked\nA,1\n" + filler * (2**22 // len(filler)))
    assert limit in rank(content, status=2)[1]


def test_an_error_lists_only_so_many_headers(rank):
    content = ",".join(f"h{i}" for i in range(20_000)) + "\n" + "x," * 19_999 + "x"
    assert len(rank(content, status=2)[1]) < 4000
