"""A doubt that would change the numbers stops, and one of its commands gives the right totals."""

import shlex

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from klucb._cli import main
from tests.cli.tables import AB, VISITS, visitors

TWICE = VISITS + [(arm, 0) for arm, _ in VISITS]
RUNNING = "day,arm,clicks,views\n3,A,3,40\n3,B,9,50\n2,A,3,30\n2,B,5,30\n1,A,1,10\n1,B,2,20"
DOUBTS = {
    "outcome": (
        visitors("variant,is_mobile,end", lambda i, a, x: f"{a},{i % 2},{['left', 'paid'][x]}"),
        "no header names the successes or an outcome",
    ),
    "arm": (
        visitors("dose,sex,converted", lambda i, a, x: f"{a},{'FM'[i % 2]},{x}"),
        "'dose' and 'sex' could each be the arm",
    ),
    "one value": (
        visitors("arm,converted,bought", lambda i, a, x: f"{a},0,{x}"),
        "'converted' and 'bought' could each be the outcome",
    ),
    "total": ("Nom,views,clicks\nYhteensä,90,12\nA,40,3\nB,50,9", "'Yhteensä' is the others' sum"),
    "total of distinct visitors": ("ad,views,clicks\nA,40,3\nB,50,9\nKaikki,88,12", "'Kaikki' is"),
    "total of distinct buyers": ("ad,views,clicks\nA,40,3\nB,50,9\nGesamt,80,10", "'Gesamt' has"),
    "total and average": ("ad,views,clicks\nA,40,3\nB,50,9\nSumme,90,12\nMittel,45,6", "'Summe'"),
    "total of rates": ("ad,views,ctr\nA,40,7.5%\nB,50,18%\nKaikki,90,13%", "'Kaikki' is"),
    "total of each arm": (
        "ad,day,views,clicks\nA,1,30,1\nA,2,10,2\nA,alle,40,3\nB,1,25,5\nB,2,25,4\nB,alle,50,9",
        "whose 'day' is 'alle' may be their arms' totals",
    ),
    "inexact totals": (
        "ad,os,views,clicks\nA,x,30,1\nA,y,10,2\nA,Total,39,3\nB,x,25,5\nB,y,25,4\nB,Total,50,9",
        "whose 'os' is 'Total' may be",
    ),
    "two breakdowns": (
        "ad,by,segment,views,clicks\nA,os,x,30,1\nA,os,y,10,2\nA,age,u,22,3\nA,age,v,18,0\n"
        "B,os,x,21,5\nB,os,y,29,4\nB,age,u,44,8\nB,age,v,6,1",
        "each 'by' has the same totals",
    ),
    "remarks": ("ad,views,clicks\nA,40,3\nB,50,9\n\nSource: ads,,\nMay 2026,,", "has no numbers"),
    "remark under a log": (
        visitors("arm,converted", lambda i, a, x: f"{a},{x}") + "\nExported today,",
        "'Exported today' has no numbers",
    ),
    "days to come": (RUNNING + "\n4,A,,\n4,B,,", "running totals"),
    "numbered segments": (
        "date,lot,arm,clicks,n\n1,1,A,0,5\n1,2,A,1,9\n1,1,B,2,8\n1,2,B,1,9\n"
        "2,1,A,1,15\n2,2,A,2,25\n2,1,B,5,20\n2,2,B,4,30",
        "running totals",
    ),
    "means": ("arm,count,reward\nA,40,0.075\nB,50,0.18", "'reward' may be each arm's mean"),
    "running totals": (RUNNING, "running totals"),
    "two dates": (RUNNING.replace("2,A,3,30\n2,B,5,30\n", ""), "running totals"),
    "a refund": (RUNNING.replace("2,A,3,30", "2,A,4,30"), "running totals"),
    "dates in doubt": (RUNNING.replace("\n3,", "\nMi,").replace("\n2,", "\nDi,"), "running totals"),
    "no dates": ("arm,clicks,n\nA,1,10\nA,2,25\nA,3,40\nB,3,20\nB,5,35\nB,9,50", "running totals"),
    "running segments": (
        "date,os,arm,clicks,n\n"
        + "".join(f"1,{os},{arm},{x},{n}\n" for os, arm, x, n in ["xA05", "yA19", "xB28", "yB19"])
        + "2,x,A,1,15\n2,y,A,2,25\n2,x,B,5,20\n2,y,B,4,30",
        "running totals",
    ),
    "two measures": (
        "arm,what,clicks,views\nA,open,20,40\nB,open,30,50\nA,buy,3,40\nB,buy,9,50",
        "differ in 'what', and may count the same trials again",
    ),
    "steps of a funnel": (
        "arm,step,clicks,views\nA,open,40,90\nB,open,50,99\nA,buy,3,40\nB,buy,9,50",
        "differ in 'step'",
    ),
    "counted outcomes": (
        "arm,converted,x\nA,0,37\nA,1,3\nB,0,41\nB,1,9",
        "'x' may count the trials",
    ),
    **{
        f"repeated {key}": (
            f"{key},group,converted\n"
            + "".join(f"v{i % 90},{a},{x}\n" for i, (a, x) in enumerate(TWICE)),
            f"{key!r} repeats in 90 of the rows",
        )
        for key in ("user_id", "email", "subject")
    },
}


@pytest.mark.parametrize(("content", "cause"), DOUBTS.values(), ids=DOUBTS)
def test_a_doubt_stops_and_one_of_its_answers_is_right(rank, offers, content, cause):
    assert cause in rank(content, status=2)[1].splitlines()[0]
    assert AB in offers(content)  # of several groups, the last is kept


def test_a_blank_running_total_is_no_0(rank):
    content = RUNNING.replace("3,A,3,40", "3,A,,40")
    assert "running totals" in rank(content, status=2)[1]
    assert "line 2: a running total is blank" in rank(content, "--cumulative", status=2)[1]


def test_no_day_of_running_totals_is_taken_for_a_total(rank):
    rows = (f"2026-03-0{i},{arm},{i + 1},{i + 1}000" for i in (1, 2, 3) for arm in "AB")
    content = "\n".join(["date,arm,clicks,views", *rows])
    assert rank(content, "--cumulative")[0] == {"A": (4, 4000), "B": (4, 4000)}


def test_every_arm_takes_a_day_without_traffic_in_one_order(tmp_path, capsys):
    content = (
        "date,arm,views,clicks\nMar 30,A,2100,100\nMar 30,B,2110,160\nApr 1,A,5000,240\n"
        "Mar 31,A,5000,240\nMar 31,B,5020,390\nApr 1,B,5020,390"
    )
    path = tmp_path / "totals.csv"
    path.write_text(content)
    assert not main(["rank", str(path), "--cumulative", "--shares", "equal"])
    assert "B is the best" in capsys.readouterr().out


def test_a_table_whose_header_names_its_trials_is_not_turned(offers):
    assert offers("variant,visitors,revenue\nA,400,310.5\nB,500,420\nTotal,900,730.5") == []


def test_an_outline_is_not_offered_without_its_total(rank):
    content = (
        "Row,clicks,n\nA,3,40\nPC,1,30\nTab,2,10\nB,9,50\nPC,4,20\nTab,5,30\nGrand Total,12,90"
    )
    message = rank(content, status=2)[1]
    assert ("as in an outline" in message, "--exclude" in message) == (True, False)


@pytest.mark.parametrize("header", ["conversion_lift", "conversion_rate_se", "conversion_p_value"])
def test_a_statistic_of_a_rate_is_no_rate(offers, header):
    assert offers(f"variant,visitors,{header}\nA,1000,0.5%\nB,1000,12%") == []


def test_as_written_adds_the_rows_up(rank):
    assert rank(RUNNING, "--as-written")[0] == {"A": (7, 80), "B": (16, 100)}


def test_a_command_that_waves_a_second_doubt_aside_says_so(rank):
    lines = rank(RUNNING.replace("views", "folk"), status=2)[1].splitlines()
    (line,) = (x for x in lines if "--as-written" in x)
    assert line.endswith("though each arm's rows may be running totals")


@pytest.mark.parametrize("days", [2, 3, 7, 30])
@pytest.mark.parametrize("size", [300, 100_000])
def test_running_totals_are_told_from_growing_traffic(rank, rng, days, size):
    def table(sums, counts, first=0):
        rows = (
            f"{i},{'AB'[a]},{sums[i, a]},{counts[i, a]}" for i in range(first, days) for a in (0, 1)
        )
        return "\n".join(["day,arm,clicks,views", *rows])

    for growth in (1, 1.01, 1.03, 1.08):
        counts = rng.poisson(size * growth ** np.arange(days)[:, np.newaxis], (days, 2))
        sums = rng.binomial(counts, 0.05)
        expected = dict(zip("AB", zip(sums.sum(0), counts.sum(0), strict=True), strict=True))
        assert rank(table(sums, counts))[0] == expected
        for first in (0, days // 2) if days == 30 else (0,):
            running = table(sums.cumsum(0), counts.cumsum(0), first)
            assert "running totals" in rank(running, status=2)[1]
            assert rank(running, "--cumulative")[0] == expected


@pytest.mark.parametrize(
    "content",
    [
        "variant,visitors,conversions,revenue\nA,50,3,9\nB,50,3,20\nC,100,5,1",
        "variant,visitors,conversions\ncontrol,5013,201\nB,2490,98\nC,2507,104",
        "day,arm,clicks,views\n1,A,1,10\n2,A,2,30\n3,A,0,35\n1,B,9,50\n2,B,9,60\n3,B,9,70",
        "arm,reward,count\nA,19.5,100\nB,8,100",
        "ad,conversions,users,conv. rate\nA,0.5,100,0.5%\nB,0.25,100,0.25%",
        visitors("user_id,city,group,converted", lambda i, a, x: f"{i},c{i % 7},{a},{x}"),
        visitors("id,arm,correct", lambda i, a, x: f"{i % 40},{a},{x}").rsplit("\n", 10)[0],
    ],
    ids=range(7),
)
def test_an_ordinary_table_raises_no_doubt(rank, content):
    assert len(rank(content)[0]) >= 2


def test_a_visitor_counts_once_in_the_first_arm_with_the_highest_outcome(rank):
    content = "user_id,group,converted\n1,a,0\n1,b,1\n2,a,0\n3,b,0\n4,a,0\n5,b,1\n5,b,\n6,b,"
    assert rank(content, "--visitor", "user_id")[0] == {"a": (1, 3), "b": (1, 2)}
    assert "line 10: user_id is empty" in rank(content + "\n,a,1", "--vi=user_id", status=2)[1]
    assert "line 10: user_id is empty" in rank(content + "\nNA,a,1", "--vi=user_id", status=2)[1]
    assert "--visitor takes no --trials" in rank(content, "--vi=x", "--trials=y", status=2)[1]


def test_late_rows_count_in_the_choice_and_the_doubts(rank):
    """The first 2,000 rows have one arm, no success, and no visitor twice."""
    rows = [f"{i % 5000},{'AB'[i >= 3000]},c{i % 3},{i % 2},{int(i == 4000)}" for i in range(5001)]
    content = "\n".join(["user_id,ad,city,mobile,clicked", *rows])
    assert "'user_id' repeats in 1 " in rank(content, status=2)[1]
    assert rank(content, "--as-written")[0] == {"A": (0, 3000), "B": (1, 2001)}
    rows = [f"{i // 2},{'AB'[i % 2]},{x},{3 - x}" for x in (0, 1) for i in range(2200)]
    assert rank("\n".join(["day,arm,converted,users", *rows]))[0]["A"] == (2200, 5500)


@pytest.mark.parametrize(
    "row",
    ["Trial run,6,5", "Trial run,?,5", "Trial run", ",1,5", "long " * 30 + ",6,5", "a\\'b$c,6,5"],
)
def test_a_refused_row_names_the_way_out(rank, row):
    content = f"Title,Unique Opens,Total Recipients\nA,3,40\n{row}\nB,9,50"
    message = rank(content, status=2)[1]
    flag, label = shlex.split(message[message.index("--exclude") :])[:2]
    assert ("line 3: " in message, rank(content, flag, label)[0]) == (True, AB)


def test_a_label_that_looks_like_a_flag_can_be_excluded(rank):
    content = "arm,clicks,n\nA,3,40\n-x,6,5\nB,9,50"
    assert rank(content, rank(content, status=2)[1].split()[-1])[0] == AB


def test_no_arm_is_blamed_for_a_fault_in_every_arm(rank):
    message = rank("arm,paid\nA,0\nA,25\nB,30\nB,0", "--outcome", "paid", status=2)[1]
    assert ("--exclude" in message, "--family" in message) == (False, True)


def test_an_excluded_arm_still_counts_in_a_total_and_keeps_its_visitors(rank):
    content = "arm,clicks,n\nA,3,40\nB,9,50\nC,5,60\nAll,17,150"
    assert rank(content, "--exclude", "C")[0] == rank(content, "--ex=C", "--ex=All")[0] == AB
    assert "'Alle' is the" in rank(content.replace("All", "Alle"), "--exclude", "C", status=2)[1]
    content = "user_id,arm,converted\n1,C,0\n1,A,1\n2,A,0\n3,B,0"
    assert rank(content, "--visitor", "user_id", "--exclude", "C")[0] == {"A": (0, 1), "B": (0, 1)}


def test_exclude_refuses_an_unknown_label_and_the_last_arm(rank):
    content = "arm,clicks,n\nA,3,40\nB,9,50"
    assert (
        "'A', 'B', or a label in one other column, got 'a'"
        in rank(content, "--exclude", "a", status=2)[1]
    )
    assert "got 'A', 'B'" in rank(content, "--exclude", "A", "--exclude", "B", status=2)[1]


def test_blanks_in_a_column_for_each_arm(rank):
    totals, notes = rank("A,B\n1,1\n,1\n,\n1,\n,1\n,\n", "--wide", "--as-written")
    assert (totals, "taken as 0" in notes) == ({"A": (2, 5), "B": (3, 5)}, True)
    assert rank("id,A,B\n1,1,0\n2,0,0\nTotal,1,0", "--wide")[0] == {"A": (1, 2), "B": (0, 2)}
    assert rank("A,B\n1,1\n0,1\n0,", "--wide")[0] == {"A": (1, 3), "B": (2, 2)}


def test_fractional_trials_that_could_be_thousands_are_asked_about(offers):
    found = offers("variant;visitors;conversion rate\nA;2.400;4.00%\nB;2.000;7.25%")
    assert {"A": (96, 2400), "B": (145, 2000)} in found


HEADERS = ["arm", "id", "user_id", "name", "clicks", "converted", "views", "n", "ctr", "day"]
HEADERS += ["Total", "x", "-y", "it's", "#", "a\nb", "", "é"]
CELLS = [
    ["A", "B", "C"],
    ["0", "1"],
    ["won", "-lost", "NA"],
    ["yes", "no", ""],
    ["0", "1", "2", "7"],
    ["10", "25", "1.500", "-"],
    ["0.25", "0,5", "4%"],
    ["2026-01-02", "Total", "", "NA", "1"],
]


@settings(max_examples=100)
@given(st.data())
def test_every_command_that_is_offered_runs(offers, data):
    headers = data.draw(st.lists(st.sampled_from(HEADERS), min_size=2, max_size=5))
    pools = [st.sampled_from(data.draw(st.sampled_from(CELLS))) for _ in headers]
    rows = [headers, *data.draw(st.lists(st.tuples(*pools), min_size=1, max_size=8))]
    flags = ["", "--arm x", "--trials n", "--rate x", "--outcome lost", "--visitor id"]
    flags += ["--exclude A", "--group day", "--shares A=0.5,B=0.5"]
    flags += ["--cumulative", "--failures x", "--successes x --rate ctr", "--delta 0.1"]
    flags += ["--family poisson", "--transpose", "--outcome x --failure won"]
    content = "\n".join(";".join(f'"{cell}"' for cell in row) for row in rows)
    offers(content, *data.draw(st.sampled_from(flags)).split(), status=None)
