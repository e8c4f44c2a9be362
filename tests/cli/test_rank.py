import csv
import io
import json
import os
import re
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import klucb
from klucb._cli import main
from klucb._tables.request import Request, UnclearError
from klucb._tables.table import Reader
from tests import oracles
from tests.processes import python

CLEAN = "arm,clicks,impressions\ncafé,1068,12629\nb,63.5,2661\nc,0,0\n"


@pytest.fixture
def rank(tmp_path, capsys):
    def run(content, *flags, form="json", status=0):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        assert main(["rank", str(path), "--format", form, *flags]) == status
        out, err = capsys.readouterr()
        return err if status else json.loads(out) if form == "json" else out

    return run


def test_against_mpmath(rank):
    untried, *rows = rank(CLEAN, "--alpha", "1", "--c", "2")
    assert untried == {"arm": "c", "count": 0, "mean": None, "lower": None, "index": None}
    for row, (arm, total, count) in zip(
        rows, [("café", 1068, 12629), ("b", 63.5, 2661)], strict=True
    ):
        level = oracles.threshold(15291, count, 1, 2) / count
        lower, upper = (float(oracles.bound(total / count, level, up)) for up in (False, True))
        assert row.pop("arm") == arm
        expected = {"count": count, "mean": total / count, "lower": lower, "index": upper}
        assert row == pytest.approx(expected, rel=2e-15)


@pytest.mark.parametrize(
    "content",
    [
        "Variant;Conversions;VISITORS\r\ncafé;1.068;12.629\r\nb;63,5;2.661\r\nc;0;0\r\n".encode(
            "cp1252"
        ),
        "arm\tclicks\timpressions\ncafé\t1,068\t12,629\nb\t63.5\t2,661\nc\t0\t0\n".encode("utf-16"),
        'arm,clicks,impressions\ncafé,"1,068","12,629"\nb,63.5,"2,661"\nc,0,0'.encode("utf-8-sig"),
        "Results, week 3\n\n"
        " id | arm | Clicks | Views\n1|café|1 068|12'629\n|||\n2|b|63.5|2661\n3|c|0|0",
        "arm,clicks,impressions\ncafé,1000,1e4\nb,63.5,2661\ncafé,68,2629\nc,0,0\n",
        CLEAN + "Total,1131.5,15290\n",
        CLEAN.replace("\n", ",\r"),
    ],
)
def test_tables_as_people_save_them(rank, content):
    assert rank(content) == rank(CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("arm,clicks,views\na,1,2\n\nb,3,2\n", "line 4: clicks is '3' and views is '2'"),
        ("arm,clicks,views\na,n/a,2\n", "line 2: clicks is 'n/a'"),
        ("arm,clicks,views\na,0,-2\n", "line 2: views is '-2'"),
        ("arm,clicks,views\na,5,1,200\n", "line 2: 4 fields under 3 headers"),
        ('arm,clicks,views\n"a,1,2\nb,1,2\n', "line 2: .*quote"),
        ("arm,clicks,views\n,1,2\n", "line 2: arm is empty"),
        ("arm;clicks;views\na;1,500;2000\n", "line 2: clicks is '1,500'.*--decimal"),
        ("arm;clicks;views\na;1,5;20\nb;1.5;20\n", "line [23]: clicks"),
        ("arm,clicks,conversions,views\na,1,1,2\n", "line 1: 'clicks' and 'conversions'"),
        ("arm,x,views\na,1,2\n", "line 1: no header names the successes"),
        ("arm,clicks,views\n", "no rows"),
        (b"PK\x03\x04", "workbook"),
    ],
)
def test_wrong_and_ambiguous_tables(rank, content, message):
    assert re.search(message, rank(content, status=2).splitlines()[0])


def test_the_decimal_flag_settles_an_ambiguity(rank):
    content = "arm;clicks;views\na;1,500;2000\n"
    assert [rank(content, "--decimal", mark)[0]["mean"] for mark in ".,"] == [0.75, 0.00075]


def test_groups_are_separate_bandits(rank):
    content = "test,x,y,z\nq,a,1,10\np,a,5,10\nq,b,9,10\np,b,0,100\n"
    flags = "--arm", "x", "--successes", "y", "--trials", "z"
    rows = rank(content, *flags, "--group", "test", "--top", "1")
    assert [(row["group"], row["arm"]) for row in rows] == [("q", "b"), ("p", "a")]
    level = oracles.threshold(111, 10, 0, 0) / 10
    assert rows[1]["index"] == pytest.approx(float(oracles.bound(0.5, level, True)), rel=2e-15)


def test_delta_gives_intervals_and_a_verdict(rank):
    content = "g,arm,clicks,views\n1,a,100,1000\n1,b,300,1000\n2,a,1,10\n2,b,2,10\n2,c,0,0\n"
    rows = rank(content, "--group", "g", "--delta", "0.05")
    assert [row["best"] for row in rows] == [True, False, False, False, False]
    lower, upper = klucb.confidence_sequence([300, 100], [1000, 1000], 0.05)
    assert (rows[0]["lower"], rows[1]["upper"]) == (lower[0], upper[1])
    assert "No arm is the best yet" in rank(content, "--delta", "0.05", form="table")


def test_known_shares_give_a_split_tests_verdict(rank):
    content = "arm,clicks,views\na,100,2000\nb,160,2050\n"
    test = klucb.SplitTest(["a", "b"])
    test.observe(test.split(), [100, 160], [2000, 2050])
    assert test.report().best == "b"
    assert not any(row["best"] for row in rank(content, "--delta", "0.05"))
    for shares in ("equal", "b=0.5, a=0.5", "0.5,0.5"):
        first, _ = rank(content, "--shares", shares)
        assert (first["arm"], first["best"]) == ("b", True)
        assert first["difference_upper"] == test.report().difference_upper[1]
    first, _ = rank(content, "--shares", "equal", "--minimize")
    assert (first["arm"], first["best"], first["difference"]) == ("a", True, 0)
    assert "No verdict: the counts" in rank(content, "--shares", "a=0.6,b=0.4", form="table")
    assert "'c'" in rank(content, "--shares", "a=0.5,c=0.5", status=2)
    assert "sum to 1" in rank(content, "--shares", "a=0.5,b=0.6", status=2)


def test_the_alarm_on_the_counts_rings_just_past_its_threshold(rank):
    """A fair split of 4,000 has a deviation of 32: 3.2 of them are quiet, and 5.1 are not."""
    for excess, rings in ((100, False), (160, True)):
        content = f"arm,clicks,views\na,100,{2000 + excess}\nb,400,{2000 - excess}\n"
        last = rank(content, "--shares", "equal", form="table").splitlines()[-1]
        assert last.startswith("No verdict" if rings else "b is the best")


def test_a_stray_arm_can_be_left_out_of_a_split(rank):
    content = "arm,clicks,views\na,40,1000\nb,110,1000\nundefined,0,2\n"
    flags = "--shares", "equal"
    assert "--exclude" in rank(content, *flags, form="table")
    assert "b is the best" in rank(content, *flags, "--exclude", "undefined", form="table")


def test_a_flag_of_the_visitor_is_not_judged_in_place_of_revenue(rank):
    content = "variant,is_mobile,revenue\n" + "A,0,4.5\nB,1,0\nA,0,0\nB,1,12\n" * 20
    assert "klucb rank" not in rank(content, "--delta", "0.05", status=2)
    assert "--outcome revenue" in rank(content, "--family", "bounded:low=0,high=50", status=2)


def test_running_out_of_memory_is_said(rank, monkeypatch):
    monkeypatch.setattr(Reader, "read", Mock(side_effect=MemoryError))
    assert rank(CLEAN, status=2) == "klucb: out of memory\n"


def test_minimize_turns_the_order_and_the_verdict(rank):
    rows = rank(
        "arm,clicks,views\na,300,1000\nb,100,1000\nc,200,1000\n", "--minimize", "--delta", "0.05"
    )
    assert [(row["arm"], row["best"]) for row in rows] == [("b", True), ("c", False), ("a", False)]


def test_a_family(rank):
    (row,) = rank("arm,sum,n\na,30,4\n", "--family", "gamma:shape=2")
    expected = oracles.bound(7.5, oracles.threshold(5, 4, 0, 0) / 4, True, klucb.Gamma(shape=2))
    assert row["index"] == pytest.approx(float(expected), rel=2e-15)


def test_labels_stay_text(rank):
    content = 'arm,clicks,views\n=1+1,5,9\n@x,4,9\n-5,3,9\n-5+A1,2,9\n"a\rb",1,9\n\x1b[2J,0,9\n'
    rows = list(csv.reader(io.StringIO(rank(content, form="csv"), newline="")))
    assert [row[0] for row in rows[1:6]] == ["'=1+1", "'@x", "-5", "'-5+A1", "a\rb"]
    assert rank(content)[0]["arm"] == "=1+1"
    assert "\x1b" not in rank(content, form="table")


def test_standard_input_and_missing_or_huge_files(tmp_path):
    lines = python("-m", "klucb", "rank", "-", stdin=CLEAN).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["arm", "c", "café", "b"]
    path = tmp_path / "huge.csv"
    assert "huge.csv: " in python("-m", "klucb", "rank", path, check=False).stderr
    path.touch()
    os.truncate(path, 2**28 + 1)
    assert "256 MiB" in python("-m", "klucb", "rank", path, check=False).stderr


@given(st.text('ab01,.;"\n\r -e\x00', max_size=40))
def test_any_text_gives_a_table_or_names_a_line(text):
    try:
        content = f"arm,clicks,n\n{text}".encode()
        table = Reader(content, Request(), klucb.Bernoulli()).read(Request())
    except ValueError as error:
        assert str(error).startswith("line ") or isinstance(error, UnclearError)
    else:
        assert (table.sums <= table.counts).all()


def test_rank_and_index_agree_on_which_totals_are_possible(tmp_path, capsys):
    family, path = klucb.Bounded(low=0, high=0.1), tmp_path / "tenths.csv"
    command = ["rank", str(path), "--family", "bounded:low=0,high=0.1", "--delta", "0.05"]
    path.write_text("arm,sum,count\na,1000.0000000001588,10000\n")
    assert klucb.index([1000.0000000001588], [10_000], family=family).tolist() == [0.1]
    assert main(command) == 0
    assert "No arm is the best" in capsys.readouterr().out  # there is no contest
    path.write_text("arm,sum,count\na,1000.00001,10000\n")
    assert main(command) == 2
    with pytest.raises(ValueError, match="sums must be a total"):
        klucb.index([1000.00001], [10_000], family=family)
