"""Tables of every shape give the right totals, a note, or a command that gives them."""

import csv
import gzip
import io
import json
import shlex

import pytest

from klucb._cli import main, sources

AB = {"A": (3, 40), "B": (9, 50)}
VISITS = [(arm, int(i < wins)) for arm, (wins, n) in AB.items() for i in range(n)]


def visitors(header, row):
    return "\n".join([header, *(row(i, *visit) for i, visit in enumerate(VISITS))])


@pytest.fixture
def rank(tmp_path, capsys):
    def run(content, *flags, follow=False, status=0):
        path = tmp_path / "it's a table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        arguments = ["rank", str(path), "--format", "json", *flags]
        if follow:
            assert main(arguments) == 2
            (message,) = capsys.readouterr().err.splitlines()
            arguments = shlex.split(message.partition("run: ")[2])[1:]
        assert main(arguments) == status
        out, notes = capsys.readouterr()
        rows = json.loads(out or "[]")
        return {
            r["arm"]: (round((r["mean"] or 0) * r["count"], 9), r["count"]) for r in rows
        }, notes

    return run


READABLE = {
    "per cent header": "Name,Sent,Opens (%),Opened\nA,40,7.5,3\nB,50,18,9",
    "currency header": "Name,Sent,Orders ($),Clicked\nA,40,20,3\nB,50,18,9",
    "words": "Ad status,Ad set name,Ad name,Reach,Impr.,Link clicks,Cost per click\n"
    "on,x,A,9,40,3,1\non,x,B,9,50,9,2",
    "only text": "Colour,Clicks,Views\nA,3,40\nB,9,50",
    "rate": "Variant,Visitors,Conversion rate,Bounce rate\nA,40,7.5%,9%\nB,50,18 %,8%",
    "rate by header": "Variant;Visitors;Conversions (%)\nA;40;7,5\nB;50;18",
    "rate by cells": "Variant,Visitors,Conversion\nA,40,7.5%\nB,50,18%",
    "mean": "arm,n,mean\nA,40,0.075\nB,50,0.18",
    "long": "variant,converted,count\nA,0,37\nB,0,41\nA,1,3\nB,1,9",
    "long in words": "variant,stayed,users,percent\nA,No,37,92\nA,Yes,3,8\nB,No,41,82\nB,Yes,9,18",
    "long by day": "day,arm,reward,n\n1,A,0,30\n1,A,1,3\n2,A,0,7\n2,B,0,41\n2,B,1,9",
    "log": visitors("user_id,age,group,converted", lambda i, a, x: f"{i},{20 + i % 7},{a},{x}"),
    "log of names": visitors("name,cohort,stayed", lambda i, a, x: f"v{i},{a},{bool(x)}"),
    "log in words": visitors("Title\n\nseen;bought", lambda i, a, x: f"{a};{'YES' if x else 'no'}"),
    "log with a total": visitors("id,arm,clicked", lambda i, a, x: f"{i},{a},{x}.0E+00")
    + "\nTotal,,12",
    "long with a total": "variant,converted,count\nA,0,37\nB,0,41\nA,1,3\nB,1,9\nTotal,2,90",
    "log of a flag": visitors("country,test,conversion", lambda i, a, x: f"c{i % 3},{a},{x}"),
    "log of ticks": visitors("variant,clicked", lambda i, a, x: f"{a},{x or ''}"),
    "total first": "Ad name,Impressions,Clicks\n,90,12\nA,40,3\nB,50,9",
    "total larger": "ad,clicks,views\nA,3,40\nB,9,50\nGrand Total,20,200",
    "totals by colon": "State,Keyword,Clicks,Impr.\non,A,3,40\non,B,9,50\n"
    ",Total: Search,1,2\nTotal: Account, --,70,900",
    "subtotals": "arm,clicks,views\nA,1,10\nA,2,30\nA Total,3,40\n"
    "B,9,50\nB Total,9,50\nTotal,12,90",
    "totals by day": "Day,Ad,Clicks,Views\n1,A,1,10\n2,A,2,30\n2,B,9,50\n"
    "Total,A,3,40\nTotal,,12,90",
    "blanks": "Day,Ad,Clicks,Views\n1,A,,10\n2,A,3,30\n1,B,-,\n2,B,9,50",
    "long cell": 'arm,note,clicks,views\nA,"' + "so, yes\n" * 30_000 + '",3,40\nB,,9,50',
}


@pytest.mark.parametrize("content", READABLE.values(), ids=READABLE)
def test_the_usual_shapes_need_no_flag(rank, content):
    totals, notes = rank(content)
    assert totals == AB
    assert notes.startswith("klucb: read arms from")


UNCLEAR = {
    "unknown": "Cell,# of folk,-who `paid`\nA,40,3\nB,50,9",
    "two successes": "ad,conversions,orders,views\nA,3,1,40\nB,9,2,50",
    "no trials": "ad,clicks,conversions\nA,40,3\nB,50,9",
    "sideways": "metric,A,B\nvisitors,40,50\nconversions,3,9",
    "wide": "A,B\n" + "".join(f"{int(i < 3) if i < 40 else ''},{int(i < 9)}\n" for i in range(50)),
    "long, unknown count": "variant,converted,0\nA,0,37\nA,1,3\nB,0,41\nB,1,9",
    "long or totals": "variant,clicks,count\nA,0,37\nA,1,3\nB,0,41\nB,1,9",
    "two outcomes": visitors("version,kept_1,kept_7", lambda i, a, x: f"{a},{bool(x)},False"),
    "visits of a user": visitors("user,arm,visits,converted", lambda i, a, x: f"{i},{a},2,{x}"),
    "numbered trials": visitors("trial,arm,reward", lambda i, a, x: f"{i + 1},{a},{x}"),
    "daily 0 or 1": "day,ad,clicks,folk\n"
    + "".join(f"{i},A,1,{n}\n" for i, n in enumerate([10, 10, 20]))
    + "".join(f"{i},B,{int(i < 9)},5\n" for i in range(10)),
}


@pytest.mark.parametrize("content", UNCLEAR.values(), ids=UNCLEAR)
def test_an_unclear_table_gives_one_command_that_reads_it(rank, content):
    assert rank(content, follow=True)[0] == AB


def test_arms_that_only_sound_like_totals_stay(rank):
    totals, notes = rank("ad,clicks,views\nTotal Care,3,40\nall,3,40\nTotal,1,9\nx,1,50")
    assert set(totals) == {"Total Care", "all", "Total", "x"}
    assert "'Total' is less than the others' sum" in notes


def test_totals_that_happen_to_be_0_or_1_stay_totals(rank):
    assert rank("day,ad,clicks,views\n1,A,0,30\n2,A,1,10")[0] == {"A": (1, 40)}
    assert rank("day,ad,converted,users\n1,A,0,30\n2,A,1,10")[0] == {"A": (1, 40)}
    assert rank("arm,converted,count\nA,0,30\nB,1,10")[0] == {"A": (0, 30), "B": (1, 10)}


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (
            "arm,count,reward\nA,40,0.075\nB,50,0.18",
            "looks like means; to read it so, name it with --rate",
        ),
        (
            "arm,goal,clicks,n\nA,x,3,9\nA,y,2,9",
            "across 'goal'; to keep them apart, name it with --group",
        ),
        ("arm,clicks,n\ncontrol,3,9\nCONTROL,2,9", "['control', 'CONTROL'] differ only in case"),
        ("arm,clicks,n\nA,3,9\nB,,9", "blank cells were taken as 0, in 1 rows from line 3"),
        ("arm,clicked\nA,1\nA,0\nA,", "blank cells were left out"),
    ],
)
def test_notes(rank, content, note):
    assert note in rank(content)[1]


def test_flags_are_obeyed_and_need_no_account(rank):
    flags = "--arm", "arm", "--trials", "count"
    assert rank("arm,count,reward\nA,40,0.075\nB,50,0.18", *flags, "--rate", "reward") == (AB, "")
    totals, notes = rank("arm,x,count\nA,0,37\nA,1,3", *flags, "--successes", "x")
    assert (totals, "--outcome" in notes) == ({"A": (1, 40)}, True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ad,clicks,views\nA,3,\n", "line 2: clicks is '3' and views is ''"),
        ("ad,ctr,views\nA,,5\nB,2%,5", "line 2: ctr is ''"),
        ("ad,ctr,views\nA,7.5,40\n", "put % in its header"),
        (visitors("arm,clicked", lambda i, a, x: f"{a},{'maybe' if i == 70 else x}"), "line 72: "),
        (",".join(f"h{i}" for i in range(60)) + "\n" + "x," * 59 + "x", "'h59'"),
        (gzip.compress(b"arm,clicks,n\na,1,2")[:-9], "cannot read it as"),
    ],
    ids=range(6),
)
def test_refusals(rank, content, message):
    assert message in rank(content, status=2)[1]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("label", ["é", "Größe", "5 €", "“new” \u2013 ñ"])
def test_encodings(rank, encoding, label):
    assert list(rank(f"arm,clicks,views\n{label},3,40\n".encode(encoding))[0]) == [label]


def test_utf_8_is_never_taken_for_another_encoding(rank):
    content = "Visitors\tname\tsuccess\n2216\tñ\t1625\n2253\t日本語\t496\n"
    content += "936\t日本語\t554\n2647\tñ\t2332\n"
    assert set(rank(content)[0]) == {"ñ", "日本語"}


def workbook(**sheets):
    book, content = pytest.importorskip("openpyxl").Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for (cell,) in sheet["C2:C3"]:
            cell.number_format = "0.0%"
    book.save(content)
    return content.getvalue()


def parquet(**columns):
    arrow, content = pytest.importorskip("pyarrow"), io.BytesIO()
    pytest.importorskip("pyarrow.parquet").write_table(arrow.table(columns), content)
    return content.getvalue()


def test_other_kinds_of_file(rank):
    assert rank(gzip.compress(READABLE["log"].encode()))[0] == AB
    rows = [["arm", "users", "Clicks (%)"], ["A", 40, 0.075], ["B", 50, 0.18]]
    assert (
        rank(workbook(data=rows))[0] == rank(workbook(data=rows, more=[[1]]), follow=True)[0] == AB
    )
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
    monkeypatch.setattr(sources, "LARGEST_TABLE", 50_000)
    content = pack(20_000)
    assert len(content) < 50_000
    assert "too large" in rank(content, status=2)[1]


def test_long_output_is_whole_in_every_format(tmp_path, capsys):
    path = tmp_path / "arms.csv"
    path.write_text("arm,clicks,n\n" + "".join(f"a{i},{i % 7},{7 + i}\n" for i in range(9000)))
    printed = {}
    for form in ("table", "csv", "json"):
        assert main(["rank", str(path), "--format", form]) == 0
        printed[form] = capsys.readouterr().out
    rows = json.loads(printed["json"])
    assert all(row["mean"] == (row["count"] - 7) % 7 / row["count"] for row in rows)
    assert [float(row["mean"]) for row in csv.DictReader(io.StringIO(printed["csv"]))] == [
        r["mean"] for r in rows
    ]
    lines = printed["table"].splitlines()
    assert (len(lines), len(set(map(len, lines)))) == (9001, 1)
    assert [float(line.split()[2]) for line in lines[1:]] == pytest.approx(
        [r["mean"] for r in rows], rel=1e-5
    )
