"""Tables of every shape give the right totals, a note, or a command that gives them."""

import csv
import gzip
import io
import json
import re

import pytest

from klucb._cli import main
from tests.cli.tables import AB, visitors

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
    "totals in a later column": "ad,date,clicks,views\nA,2026-01-01,1,10\nA,2026-01-02,2,30\n"
    "A,Total,3,40\nB,2026-01-01,9,50\nB,Total,9,50",
    "a total with no rate": "ad,views,ctr\nA,40,7.5%\nB,50,18%\nTotal,90,",
    "rows numbered by R": '"arm";"clicks";"n"\n"1";"A";3;40\n"2";"B";9;50',
    "missing outcomes": visitors("arm,clicked", lambda i, a, x: f"{a},{x}") + "\nA,NA\nB,null",
    "blank successes": "Ad name,Impressions,Link clicks,Purchases\nA,40,3,\nB,50,9,-",
    "failures": "variant,conversions,non_conversions\nA,3,37\nB,9,41",
    "segments": "ad,Gerät,clicks,views\nA,PC,1,10\nA,Tab,2,30\nB,PC,4,15\nB,Tab,5,35",
    "equal segments": "ad,device,clicks,views\nA,PC,1,20\nA,Tab,2,20\nB,PC,4,25\nB,Tab,5,25",
    "growing traffic": "day,ad,clicks,views\n"
    + "".join(f"{i},A,1,{12 + i + i // 2}\n{i},B,3,{15 + i + i // 2 * 2}\n" for i in range(3)),
    "fractional conversions": "ad,day,conversions,views\nA,1,0.5,20\nA,2,2.5,20\nB,1,9,50",
    "more clicks than views": "ad,day,clicks,views\nA,1,1,39\nA,2,2,1\nB,1,9,50",
    "the same items for all": visitors("site_id,arm,converted", lambda i, a, x: f"{i % 3},{a},{x}"),
    "constant outcome": visitors("patient_id,arm,extra,better", lambda i, a, x: f"{i},{a},0,{x}"),
    "constant arm": "Campaign,Colour,Clicks,Views\nMay,A,3,40\nMay,B,9,50",
    "key for an arm": visitors("model,id,correct", lambda i, a, x: f"{a},{i},{bool(x)}"),
    "numerator of a rate": "Appareil,Clics,Coût,Impressions,CTR\nA,3,11,40,8%\nB,9,20,50,18%",
    "totals by segment": "Device,Status,Keyword,Impr.,Clicks\nPC,on,A,30,1\nTab,on,A,10,2\n"
    "PC,on,B,50,9\n,Total: Account,,90,12\nPC,Total: Account,,80,10",
    "a note beside it": "arm,clicks,views,,\nA,3,40,,\nB,9,50,,see\n,,,,below",
    "spaces": "arm   clicks views\nA          3    40\nB          9    50",
    "long cell": 'arm,note,clicks,views\nA,"' + "so, yes\n" * 30_000 + '",3,40\nB,,9,50',
}


@pytest.mark.parametrize("content", READABLE.values(), ids=READABLE)
def test_the_usual_shapes_need_no_flag(rank, content):
    totals, notes = rank(content)
    assert totals == AB
    assert notes.startswith("klucb: read arms from")


UNCLEAR = {
    "unknown": "Variant,# of visitors,-who `paid`\nA,40,3\nB,50,9",
    "zero successes": "Ad name,Impressions,Link clicks,Purchases\nA,40,3,0\nB,50,9,0",
    "successes and rate": "Campaign,Cost,Clicks,CTR\nA,120.5,3,7.5%\nB,80.25,9,18%",
    "failures and a rate": "set,queries,failed,success_pct\nA,40,37,7.5\nB,50,41,18.0",
    "wins and losses": "name,wins,losses\nA,3,37\nB,9,41",
    "None": visitors("arm,relief", lambda i, a, x: f"{a},{['Some', 'Much'][i % 2] if x else None}"),
    "1 or NA": visitors("arm,clicked", lambda i, a, x: f"{a},{x or 'NA'}"),
    "two successes": "ad,conversions,orders,views\nA,3,1,40\nB,9,2,50",
    "no trials": "ad,clicks,conversions\nA,40,3\nB,50,9",
    "sideways": "metric,A,B\nvisitors,40,50\nconversions,3,9",
    "wide": "A,B\n" + "".join(f"{int(i < 3) if i < 40 else ''},{int(i < 9)}\n" for i in range(50)),
    "long, unknown count": "variant,converted,0\nA,0,37\nA,1,3\nB,0,41\nB,1,9",
    "long or totals": "variant,clicks,count\nA,0,37\nA,1,3\nB,0,41\nB,1,9",
    "spaces": "study  arm  xi  n \n  1    A    3   40\n  1    B    9   50",
    "a log with views": visitors("id,arm,views,d1,d7", lambda i, a, x: f"{i},{a},3,{i % 2},{x}"),
    "many numbers": "Joueur,Age,Poids,Matchs,Buts,Tirs,Passes,Taux,Cartons\n"
    "A,31,80,12,3,40,200,7.5,1\nB,24,71,15,9,50,310,18.0,2",
    "equal trials": "Name,Tries,Hits,Later,Season\nA,5,3,300,345\nB,5,4,310,355\n"
    + "A,5,0,1,2\n" * 7
    + "B,5,5,9,9\n"
    + "B,5,0,1,2\n" * 8,
    "thousands or a fraction": "arm;clicks;views\nA;3,000;40,000\nB;9,000;50,000",
    "two outcomes": visitors("version,kept_1,kept_7", lambda i, a, x: f"{a},{bool(x)},{i == 7}"),
    "visits of a user": visitors("user,arm,visits,converted", lambda i, a, x: f"{i},{a},2,{x}"),
    "numbered trials": visitors("trial,arm,reward", lambda i, a, x: f"{i + 1},{a},{x}"),
    "outcomes in words": visitors("id,arm,fate", lambda i, a, x: f"{i},{a},{['Dead', 'Alive'][x]}")
    + "\n90,A,NA",
    "counted words": "arm\tgerm\tfreq\nA\tSim\t3\nB\tSim\t9\nA\tNão\t37\nB\tNão\t41",
    "a time or a blank": visitors("arm,at", lambda i, a, x: f"{a},{f'7:{i:02}' * x}"),
    "a date or NA": visitors("arm,on", lambda i, a, x: f"{a},{f'2026-1-{i % 9}' if x else 'NA'}"),
    "a header twice": "ad,Vus,Vus,n\nA,3,1,40\nB,9,2,50",
    "money beside counts": "ad,site,net,cost,users,reach,goal\n"
    "A,x,y,90.25,40,44,3\nB,x,y,120.5,50,61,9",
    "daily 0 or 1": "day,ad,clicks,folk\n"
    + "".join(f"{i},A,1,{n}\n" for i, n in enumerate([10, 10, 20]))
    + "".join(f"{i},B,{int(i < 9)},5\n" for i in range(10)),
}


@pytest.mark.parametrize("content", UNCLEAR.values(), ids=UNCLEAR)
def test_an_unclear_table_is_offered_a_command_that_reads_it(offers, content):
    assert AB in offers(content)


@pytest.mark.parametrize(
    ("content", "flags", "line"),
    [
        (
            "Cell,Folk,Paid\nA,40,3\nB,50,9",
            "--arm Cell --successes Paid --trials Folk",
            r"'Folk' +--arm --outcome --successes --failures --trials +'40', '50'",
        ),
        (
            "no,End,Cell,Freq\n1,won,A,3\n2,lost,A,37\n3,won,B,9\n4,lost,B,41",
            "--arm Cell --outcome End --failure lost --trials Freq",
            "'no' +nothing",
        ),
        (
            visitors(
                "town,came,distance,offer", lambda i, a, x: f"{i % 5},{x},{i / 7},{int(a == 'B')}"
            ),
            "--arm offer --outcome came",
            "'distance' +--outcome --successes --rate ",
        ),
    ],
    ids=range(3),
)
def test_where_two_roles_would_be_guessed_the_columns_are_listed(
    rank, offers, content, flags, line
):
    assert offers(content) == []
    assert re.search(line, rank(content, status=2)[1])
    assert {*rank(content, *flags.split())[0].values()} == {*AB.values()}


def test_arms_side_by_side_must_be_reshaped(rank, offers):
    content = "study,A visitors,A clicks,B visitors,B clicks\nx,40,3,50,9"
    assert offers(content) == []
    assert "reshape the table" in rank(content, status=2)[1]


def test_no_offer_contradicts_a_rate(offers):
    assert offers("ad,Reach,Clicks,Seen,CTR\nA,30,3,40,7.5%\nB,45,9,50,18%") == [AB]


@pytest.mark.parametrize(
    "flags",
    [
        "--successes s --failures f",
        "--failures f --trials t",
        "--successes s --rate r",
        "--rate r --trials t",
    ],
)
def test_any_two_measures_give_the_totals(rank, flags):
    assert rank("arm,s,f,t,r\nA,3,37,40,7.5%\nB,9,41,50,18%", *flags.split())[0] == AB


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            "--successes s --rate r",
            "line 3: r is '0%', which leaves that row's totals unknown",
        ),
        ("--failures t --trials s", "line 2: t is '40' and s is '3'"),
        ("--successes s --rate r --trials t", "only two of --successes, --rate, --trials"),
        ("--failures s --trials t --family poisson", "--failures is for outcomes of 0 and 1"),
        ("--cumulative --as-written", "--cumulative takes no --as-written"),
        ("--successes s --trials t --squares r", "line 2: r is '7.5%', which is no sum of squares"),
        ("--successes s --trials t --squares q", "squares=9.0 with sums=3.0"),
    ],
)
def test_measures_that_give_no_totals(rank, flags, message):
    content = "arm,s,t,r,q\nA,3,40,7.5%,9\nB,0,50,0%,0"
    assert message in rank(content, *flags.split(), status=2)[1]


@pytest.mark.parametrize(
    "cells",
    ["$4,810.50|-$5", "4.810,50 €|-5 €", "USD 4810.5|USD -5", "R$ 4.810,5|R$ -5", "£4810.5|-5"],
)
def test_money(rank, cells):
    content = "variant;visitors;revenue\nA;2400;{}\nB;10;{}".format(*cells.split("|"))
    flags = "--successes", "revenue", "--family", "bounded:low=-9,high=500"
    assert rank(content, *flags)[0] == {"A": (4810.5, 2400), "B": (-5, 10)}
    assert "mixes" in rank(content + "\nC;9;¥1", *flags, status=2)[1]


def test_totals_are_checked_for_each_arm(rank):
    content = "term,ad,clicks,views\nx,A,1,39\ny,A,2,1\nz,B,9,50"
    assert rank(content, "--arm", "ad")[0] == AB
    message = rank(content, "--arm", "term", status=2)[1]
    assert re.search("line 3: clicks is '2' and views is '1'.*--family poisson", message)


def test_arms_that_only_sound_like_totals_stay(rank):
    content = "ad,clicks,views\nTotal Care,3,40\nall,3,40\nx,1,50"
    assert set(rank(content)[0]) == {"Total Care", "all", "x"}
    assert "'Total' is less than the others' sum" in rank(content + "\nTotal,1,9", status=2)[1]
    assert "Total" in rank(content + "\nTotal,1,9", "--as-written")[0]


def test_totals_that_happen_to_be_0_or_1_stay_totals(rank):
    assert rank("day,ad,clicks,views\n1,A,0,30\n2,A,1,10")[0] == {"A": (1, 40)}
    assert rank("day,ad,converted,users\n1,A,0,30\n2,A,1,10")[0] == {"A": (1, 40)}
    assert rank("arm,converted,count\nA,0,30\nB,1,10")[0] == {"A": (0, 30), "B": (1, 10)}


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("arm,clicks,n\ncontrol,3,9\nCONTROL,2,9", "['control', 'CONTROL'] differ only in case"),
        ("arm,clicks,n\nA,3,9\nB,,9", "blank cells were taken as 0, in 1 rows from line 3"),
        ("arm,clicked\nA,1\nA,0\nA,", "blank cells were left out"),
    ],
)
def test_notes(rank, content, note):
    assert note in rank(content)[1]


def test_outcomes_in_words(rank):
    content, flags = "arm,fate\nA,won\nA,lost\nA,\nB,won\nB,NA", ("--outcome", "fate")
    totals, notes = rank(content, *flags, "--failure", "lost")
    assert totals == {"A": (1, 2), "B": (1, 1)}
    assert "read 'lost' as 0, and as 1: 'won'" in notes
    assert "left out, in 2 rows" in notes
    assert "got 'Lost'" in rank(content, *flags, "--failure", "Lost", status=2)[1]
    assert "'Lost'" in rank(content + "\nB,Lost", *flags, "--failure", "lost", status=2)[1]
    assert "needs --outcome" in rank(content, "--failure", "lost", status=2)[1]
    assert rank("A,B\nx,o\no,o\n,x", "--wide", "--failure", "o")[0] == {"A": (1, 2), "B": (1, 3)}


@pytest.mark.parametrize("header", ["variant,Clicked", "treatment,clicked", "grp,res", "T\n\nx,y"])
@pytest.mark.parametrize("key", [False, True])
def test_outcomes_and_arms_may_sound_like_headers(rank, header, key):
    names, ends = {"A": "treatment", "B": "control"}, ["left", "clicked"]
    content = visitors(
        header + ",who" * key, lambda i, a, x: f"{names[a]},{ends[x]}" + f",u{i}" * key
    )
    found, _ = rank(content, "--arm", "#1", "--outcome", "#2", "--failure", "left")
    assert found == {names[arm]: totals for arm, totals in AB.items()}


def test_only_a_whole_header_is_a_repeat_of_it(rank, offers):
    assert AB in offers("Headline,Click,k\nA,Click,3\nA,No-click,37\nB,Click,9\nB,No-click,41")
    assert "'converted'" in rank("arm,converted\nA,0\nA,converted\nA,1\nA,0", status=2)[1]
    totals, notes = rank("arm,won\nA,won\nA,o\narm,won\nA,won", "--outcome=won", "--failure=o")
    assert (totals, "repeats of the header: 1, from line 4" in notes) == ({"A": (2, 3)}, True)
    assert rank("0,1\n0,1\n1,1\n0,0", "--wide")[0] == {"0": (1, 3), "1": (2, 3)}
    assert rank("A,B\n0,1\nA,B\n1,1", "--wide")[0] == {"A": (1, 2), "B": (2, 2)}


def test_outcomes_are_not_taken_for_the_names_of_arms(rank):
    flags = "--wide", "--failure=-"
    assert rank("A,B\nClicked,Clicked\nClicked,-\n-,-", *flags)[0] == {"A": (2, 3), "B": (1, 3)}
    assert rank("A,B" + "\nClicked,Clicked" * 300 + "\n-,-", *flags)[0]["A"] == (300, 301)
    assert "cannot name the arms" in rank("1,2\nx,x\nx,-\n-,x", *flags, status=2)[1]


@pytest.mark.parametrize(("tick", "flags"), [("1", []), ("x", ["--failure="])])
def test_blank_rows_after_the_last_tick(rank, tick, flags):
    content = f"A,B\n{tick},\n,{tick}\n,\n,"
    assert "line 3: a blank is a failure" in rank(content, "--wide", *flags, status=2)[1]
    assert rank(content, "--wide", "--as-written", *flags)[0] == {"A": (1, 2), "B": (1, 2)}
    totals, _ = rank(f"id,A,B\n1,{tick},\n2,,{tick}\n3,,\n4,,", "--wide", *flags)
    assert totals == {"A": (1, 4), "B": (1, 4)}


def test_a_word_that_may_be_a_failure_too_is_not_passed_over(rank):
    flags = "--outcome", "x", "--failure"
    assert rank("arm,x\nA,7:18\nA,\nA,NaT", *flags, "")[0] == {"A": (1, 2)}
    assert "'never' would all" in rank("arm,x\nA,7:18\nA,\nA,never", *flags, "", status=2)[1]
    content = "arm,x\nA,Much\nA,None\nA,Some"
    assert "'Much' and 'None' would all count" in rank(content, *flags, "Some", status=2)[1]
    assert "'dead'" in rank("arm,x\nA,Dead\nA,dead", *flags, "Dead", status=2)[1]


def test_beside_a_blank_failure_numbers_keep_their_meanings(rank):
    content, flags = "arm,x\nA,1\nA,0\nA,\nB,no\nB,yes", ("--outcome", "x", "--failure", "")
    assert rank(content, *flags)[0] == {"A": (1, 3), "B": (1, 2)}
    assert "line 7: x is 'maybe'" in rank(content + "\nB,maybe", *flags, status=2)[1]


def test_a_column_is_named_by_its_place(rank):
    content = "A title\nad,clicks,clicks,views\nA,5,3,40\nB,12,9,50"
    assert "'#2' or '#3'" in rank(content, "--successes", "clicks", status=2)[1]
    totals, notes = rank(content, "--arm", "#1", "--successes", "#3", "--trials", "#4")
    assert (totals, "trials from 'views'" in notes) == (AB, True)
    assert "no columns named '#5'" in rank(content, "--successes", "#5", status=2)[1]
    assert rank("ad,#3,#2,views\nA,3,5,40\nB,9,12,50", "--successes", "#3")[0] == AB


def test_flags_are_obeyed_and_need_no_account(rank):
    flags = "--arm", "arm", "--trials", "count"
    assert rank("arm,count,reward\nA,40,0.075\nB,50,0.18", *flags, "--rate", "reward") == (AB, "")
    assert rank("arm,x,count\nA,0,37\nA,1,3", *flags, "--successes", "x") == ({"A": (1, 40)}, "")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ad,clicks,views\nA,3,\n", "line 2: views is '', which leaves"),
        ("ad,orders,n\nA,3 (8%),40\nB,9 (18%),50", "orders is '3 (8%)'"),
        ("ad,ctr,views\nA,,5\nB,2%,5", "line 2: ctr is ''"),
        ("ad,ctr,views\nA,7.5,40\n", "put % in its header"),
        (visitors("arm,clicked", lambda i, a, x: f"{a},{'maybe' if i == 70 else x}"), "line 72: "),
        (",".join(f"h{i}" for i in range(60)) + "\n" + "x," * 59 + "x", "'h59'"),
        (gzip.compress(b"arm,clicks,n\na,1,2")[:-9], "cannot read it as"),
    ],
    ids=range(7),
)
def test_refusals(rank, content, message):
    assert message in rank(content, status=2)[1]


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
