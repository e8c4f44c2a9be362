import json

import pytest

import klucb
from klucb._cli import main


def rows(capsys, *flags):
    assert main(["simulate", "--format", "json", *flags]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_default_is_the_published_comparison(capsys):
    plain, plus = rows(capsys)
    assert (plain["policy"], plus["policy"]) == ("KL-UCB", "KL-UCB+")
    assert [plain["regret"], plus["regret"]] == pytest.approx([131.7, 79.2], abs=5)
    assert round(plain["asymptotic_rate"]) == 173


def test_flags_reach_the_simulator(capsys):
    flags = (
        "--means",
        "3,2",
        "--family",
        "poisson",
        "--horizon",
        "1e9",
        "--runs",
        "3",
        "--seed",
        "4",
    )
    (row,) = rows(capsys, *flags, "--policies", "klucb:alpha=2,c=1")
    policy = klucb.KLUCB(2, alpha=2, c=1, family=klucb.Poisson())
    problem = klucb.Arms([3, 2], family=klucb.Poisson())
    assert row["regret"] == klucb.simulate(policy, problem, 10**9, runs=3, seed=4).mean[-1]


def test_a_table_every_policy_and_a_plot(capsys, tmp_path):
    pytest.importorskip("matplotlib")
    table, plot = tmp_path / "counts.csv", tmp_path / "regret.png"
    table.write_text("arm,clicks,views\na,9,10\nb,4,5\n")
    names = "klucb++,ucb,thompson,imed,dmed,empirical", "discounted:discount=.9", "window:window=9"
    names += ("glr:restart=Local,exploration=0.5", "maillard,toptwo", "thompson:binarize=True")
    flags = "--horizon", "50", "--runs", "2", "--policies", *names
    found = rows(capsys, "--table", str(table), "--plot", str(plot), *flags)
    assert len(found) == 12
    assert found == rows(capsys, "--means", "0.9", "0.8", *flags)
    assert plot.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--means", "0.5", "2"], "means must be in [0, 1], got 2.0"),
        (["--means", "x"], "--means"),
        (["--policies", "greedy"], "'greedy'"),
        (["--policies", "klucb:beta=1"], "beta is not among its keywords: alpha, c, family"),
        (["--horizon", "1e17"], "horizon must be at most"),
        (["--horizon", "1.5"], "'1.5'"),
        (["--family", "gamma"], "gamma:shape=X"),
    ],
)
def test_bad_flags(capsys, flags, message):
    try:
        status = main(["simulate", *flags])
    except SystemExit as stop:
        status = stop.code
    assert status == 2
    assert message in capsys.readouterr().err
