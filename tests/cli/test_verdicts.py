"""`klucb rank` as a judge, and `klucb plan`."""

import json

import numpy as np
import pytest

import klucb
from klucb._cli import main
from tests.processes import ROOT

TABLES = ROOT / "tests/fixtures/tables"
# The arms are equal on each day.
RAMP = """date,variant,visitors,conversions
2026-11-02,old,36000,720
2026-11-02,new,4000,80
2026-11-27,old,4000,200
2026-11-27,new,36000,1800
"""
FIELDS = "lower", "upper", "difference_lower", "difference_upper", "lift_lower", "lift_upper"


@pytest.fixture
def rank(tmp_path, capsys):
    """Gives each arm's row, or the printed text, and the standard error."""

    def rank(table, *flags, form="json", status=0):
        path = TABLES / table if table.endswith(".csv") else tmp_path / "table.csv"
        if not table.endswith(".csv"):
            path.write_text(table, "utf-8")
        found, (out, notes) = (
            main(["rank", str(path), "--format", form, *flags]),
            capsys.readouterr(),
        )
        assert found == status, notes
        rows = json.loads(out or "[]") if form == "json" else ()
        return {row.get("group", "") + row["arm"]: row for row in rows} or out, notes

    return rank


def agree(rows, report, prefix=""):
    for place, arm in enumerate(report.arms):
        row = rows[prefix + arm]
        for name in FIELDS:
            value = report.to_dict()[name][place]
            assert row[name] == (value and pytest.approx(value, rel=1e-9, abs=1e-12))
        assert [row[x] for x in ("best", "control")] == [arm == report.best, arm == report.control]
        assert all(
            row[x] == (arm in getattr(report, x)) for x in ("better", "beaten", "equivalent")
        )


@pytest.mark.parametrize("count", [5000, 5493, 5600])
def test_it_is_the_judge_of_a_split_test(rank, count):
    test = klucb.SplitTest(["a", "b"])
    test.observe(test.split(), [100, 900], [5000, count])
    agree(
        rank(f"arm,clicks,views\na,100,5000\nb,900,{count}\n", "--shares", "equal")[0],
        test.report(),
    )


def test_a_small_lift(rank):
    rows, _ = rank("tiny_lift.csv", "--shares", "equal")
    assert rows["B"]["best"]
    assert 0 < rows["B"]["lift_lower"] < 0.004 < rows["B"]["lift_upper"]


def test_the_baseline_is_named_and_can_be_chosen(rank):
    assert (
        "the baseline, treatment." in rank("control_second.csv", "--delta", ".05", form="table")[0]
    )
    rows, _ = rank("control_second.csv", "--shares", "equal", "--control", "control")
    assert rows["treatment"]["difference"] == pytest.approx(0.16)
    assert "'Control'" in rank("control_second.csv", "--control", "Control", status=2)[1]


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("date", "2026-11-02", "2026-11-27"),
        ("Datum", "2.11.2026", "27.11.2026"),
        ("Day", "Mon", "Tue"),
    ],
)
def test_counts_are_checked_for_each_date(rank, header, first, second):
    text = RAMP.replace("date", header)
    text = text.replace("2026-11-02", first).replace("2026-11-27", second)
    rows, notes = rank(text, "--shares", "equal")
    assert not any(row["best"] for row in rows.values())
    assert f"36000 in {header} '{first}'" in notes
    assert rank(text, "--shares", "equal", "--period", "")[0]["new"]["best"]


@pytest.mark.parametrize("cells", ["0.9 0.1", "90 10", "90% 10%", "9/10 1/10", "0,9 0,1"])
def test_each_periods_shares(rank, cells):
    most, least = cells.split()
    lines = RAMP.replace(",", ";").split()
    shares = "split", most, least, least, most
    text = "".join(f"{line};{share}\n" for line, share in zip(lines, shares, strict=True))
    rows, _ = rank(text, "--shares", "split", "--period", "date")
    assert rows["new"]["difference"] == pytest.approx(0, abs=1e-15)
    assert -0.02 < rows["new"]["difference_lower"] < 0 < rows["new"]["difference_upper"] < 0.02


@pytest.mark.parametrize(
    "spelling", ["2026-11-{:02} 0{}:30", "{}/11/2026", "11/{}/26", "{} Nov 2026", "day {}"]
)
def test_a_log_of_a_changing_test_in_any_order(rank, rng, spelling, tmp_path):
    test = klucb.SplitTest(["a", "b"], family=klucb.Bounded(low=1, high=5), control="b")
    lines = []
    for day, shares in ((9, [0.5, 0.5]), (10, [0.2, 0.8]), (23, [0, 0.5, 0.5])):
        if len(shares) == 3:
            test.add_arm("c")
        split, counts = test.split(shares), rng.multinomial(900, shares)
        stars = [rng.integers(1 + arm, 6, n) for arm, n in enumerate(counts)]
        test.observe(split, [x.sum() for x in stars], counts, squares=[x @ x for x in stars])
        for arm, share, given in zip(test.arms, shares, stars, strict=True):
            lines += [f"x,{spelling.format(day, rng.integers(9))},{arm},{share},{x}" for x in given]
    other = [f"y,{spelling.format(9, 0)}"] * 2
    other = [f"{start},{arm},1,3" for start, arm in zip(other, "ab", strict=True)]
    flags = "--outcome", "stars", "--shares", "chance", "--period", "when", "--control", "b"
    flags += "--family", "bounded:low=1,high=5", "--margin", "1"
    text = "\n".join(["site,when,variant,chance,stars", *lines[::-1]])
    agree(rank("\n".join([text, *other]), *flags, "--group", "site")[0], test.report(margin=1), "x")
    pytest.importorskip("matplotlib")
    agree(rank(text, *flags, "--plot", str(tmp_path / "a.png"))[0], test.report(margin=1))
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "times",
    [
        "2026-11-02 09:00|2026-11-02 13:00|2026-11-03 08:00",
        "1793610000|1793624400|1793692800",
        "1793610000123|1793624400000|1793692800000",
        "20261102T090000|20261102T130000|20261103T080000",
        "02/Nov/2026:09:00:00 +0000|02/Nov/2026:13:00:00 +0000|03/Nov/2026:08:00:00 +0000",
        "12/31/26 9:00 AM|12/31/26 1:00 PM|1/1/27 8:00 AM",
    ],
)
def test_a_visitor_counts_where_they_first_came_and_a_period_is_a_day(rank, times):
    early, later, last = times.split("|")
    lines = [f"2,{last},old,0", f"1,{later},new,0", f"1,{early},old,1", f"3,{early},new,0"]
    text = "\n".join(["user_id,timestamp,variant,converted", *lines])
    for flags in ((), ("--shares", "equal")):
        rows, notes = rank(text, "--visitor", "user_id", *flags)
        assert [(rows[x]["count"], rows[x]["mean"]) for x in ("old", "new")] == [(2, 0.5), (1, 0)]
    assert "read 2 periods from 'timestamp', in order from" in notes
    assert "too few visitors each" in notes


@pytest.mark.parametrize("flags", ["--delta 0.05", "--control old", "--period date"])
def test_every_verdict_uses_the_dates(rank, flags):
    out, _ = rank(RAMP, *flags.split(), form="table")
    assert "No verdict: drift could explain" in out
    assert not any(row["best"] or row["beaten"] for row in rank(RAMP, *flags.split())[0].values())
    better = RAMP.replace("4000,80", "4000,140").replace(",1800", ",2400")
    assert rank(better, *flags.split())[0]["new"]["best"]


def test_what_may_surprise_is_said(rank):
    text = "land,arm,clicks,views\nUS,old,2,50\nUS,new,3,50\nDE,new,3,50\nDE,old,2,50\n"
    assert "'old' in one and 'new' in another" in rank(text, "--group", "land", "--delta", ".1")[1]
    assert "baseline" not in rank(text, "--group", "land", "--control", "new")[1]
    unsure = RAMP.replace("2026-11-02", "1/2/2026").replace("2026-11-27", "2/1/2026")
    assert "in the table's order" in rank(unsure, "--shares", "equal")[1]


def test_revenue_is_not_passed_over_in_silence(rank):
    text = "variant,visitors,orders,revenue\nold,900,30,1500.5\nnew,900,40,2100\n"
    assert "--successes revenue" in rank(text, "--family", "bounded:low=0,high=500", status=2)[1]
    assert rank(text)[0]["new"]["mean"] == 40 / 900
    assert "need --family" in rank("variant,visitors,revenue\nold,9,15.5\nnew,9,21\n", status=2)[1]


def test_the_shares_may_name_an_excluded_arm(rank):
    text = "arm,clicks,views\na,60,600\nb,50,300\nc,1,100\n"
    flags = "--exclude", "c", "--shares"
    assert rank(text, *flags, "a=0.6,b=0.3,c=0.1")[0] == rank(text, *flags, "a=0.6,b=0.3")[0]


def test_counted_outcomes_give_the_squares(rank):
    text = "variant,stars,n\na,2,100\na,3,300\nb,3,250\nb,4,150\n"
    flags = "--outcome", "stars", "--trials", "n", "--family", "bounded:low=1,high=5"
    test = klucb.SplitTest(["a", "b"], family=klucb.Bounded(low=1, high=5))
    test.observe(test.split(), [1100, 1350], [400, 400], squares=[3100, 4650])
    agree(rank(text, *flags, "--shares", "equal")[0], test.report())


@pytest.mark.parametrize(
    "shares", ["a=2,b=1", "b=1/3,a=2/3", "66.67%,33.33%", "a=0.6667, b=0.3333"]
)
def test_shares_as_weights(rank, shares):
    test = klucb.SplitTest(["a", "b"], shares=[2 / 3, 1 / 3])
    test.observe(test.split(), [100, 90], [2000, 1000])
    rows, _ = rank("arm,clicks,views\na,100,2000\nb,90,1000\n", "--shares", shares)
    assert rows["b"]["difference_lower"] == pytest.approx(
        test.report().difference_lower[1], rel=0.01
    )


DATED = "date,arm,clicks,views,share\n2026-01-01,a,1,9,0.5\n2026-01-01,b,1,9,{}\n"


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (DATED.format(0.5), "--shares a=0.5,b=0.4", "sum to 1"),
        (DATED.format(0.5), "--shares 90/10", "one for each of 2 arms"),
        (DATED.format(0.5), "--shares a=1/0,b=1", "such as a=0.9"),
        (DATED.format(0.5), "--shares even", "no columns named 'even', for --shares"),
        (DATED.format(0.3), "--shares share --period date", "in date '2026-01-01' sum to 0.8"),
        (DATED.format(0), "--shares share", "'b' has visitors, but a share of 0"),
        (DATED.format("half"), "--shares share", "line 3: share is 'half'"),
        (DATED.format("0.5\n2026-01-01,b,1,9,0.4"), "--shares share", "another share"),
        (DATED.format("0.5\n,b,1,9,0.5"), "--period date", "line 4: date is empty"),
        (DATED.format(0.5), "--margin -1", "margin must be positive"),
    ],
)
def test_refusals(rank, text, flags, message):
    assert message in rank(text, *flags.split(), status=2)[1]


def test_dates_with_gaps_stop_a_verdict_unless_they_are_pooled(rank):
    text = DATED.format("0.5\n2026-01-02,a,1,9,\n,b,1,9,")
    _, notes = rank(text, "--shares", "equal", status=2)
    assert "line 5: date is empty" in notes
    assert "--period ''  #" in notes
    assert rank(text, "--shares", "equal", "--period", "")[0]["b"]["count"] == 18


def test_a_column_of_squares_gives_the_sooner_verdict(rank):
    text = "variant,n,sum,ss\na,400,1100,3100\nb,400,1350,4650\n"
    test = klucb.SplitTest(["a", "b"], family=klucb.Bounded(low=1, high=5))
    test.observe(test.split(), [1100, 1350], [400, 400], squares=[3100, 4650])
    flags = "--squares", "ss", "--family", "bounded:low=1,high=5", "--shares", "equal"
    agree(rank(text, *flags)[0], test.report())


def test_running_totals_give_each_periods_own(rank):
    text = RAMP.replace("old,4000,200", "old,40000,920").replace("36000,1800", "40000,1880")
    assert rank(text, "--cumulative", "--delta", ".05")[0] == rank(RAMP, "--delta", ".05")[0]


@pytest.mark.parametrize(
    ("family", "draw", "fits"),
    [
        ("exponential", lambda rng, n: rng.exponential(50, n) * (rng.random(n) < 0.04), False),
        ("exponential", lambda rng, n: rng.lognormal(0, 1.5, n), False),
        ("poisson", lambda rng, n: rng.geometric(0.3, n) - 1, False),
        ("gaussian:sigma=1", lambda rng, n: rng.normal(0, 2, n), False),
        ("exponential", lambda rng, n: rng.exponential(50, n).round(), True),
        ("gamma:shape=0.1", lambda rng, n: rng.gamma(0.1, 1, n), True),
        ("poisson", lambda rng, n: rng.poisson(0.01, n), True),
        ("binomial:trials=5", lambda rng, n: rng.binomial(5, 0.3, n), True),
        ("gaussian:sigma=2", lambda rng, n: rng.normal(0, 2, n), True),
    ],
)
def test_a_family_that_cannot_be_the_datas_gives_no_verdict(rank, rng, family, draw, fits):
    lines = [f"{arm},{float(x)!r}" for arm, x in zip("ab" * 2000, draw(rng, 4000), strict=True)]
    flags = "--outcome", "x", "--family", family, "--delta", "0.05"
    out, _ = rank("\n".join(["arm,x", *lines]), *flags, form="table")
    assert ("No verdict" in out, "--family bounded" in out) == (not fits, not fits)
    assert ("-inf" in out) == (not fits) or "gaussian" in family


def test_plan(capsys):
    flags = "--means", "3.5", "3.6", "--deviations", "1", "--family", "bounded:low=1,high=5"
    assert main(["plan", *flags, "--shares", "90,10", "--format", "json"]) == 0
    visitors = [row["visitors"] for row in json.loads(capsys.readouterr().out)]
    family = klucb.Bounded(low=1, high=5)
    total = klucb.plan([3.5, 3.6], shares=[0.9, 0.1], deviations=1, family=family)
    assert sum(visitors) == total
    assert np.allclose(visitors, [0.9 * total, 0.1 * total], rtol=0, atol=1)
