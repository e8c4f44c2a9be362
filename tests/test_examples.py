"""The example programs, on small made-up data where they need a file."""

import shutil

import pytest

from tests.processes import ROOT, python

pytestmark = pytest.mark.slow


def test_cascade_matches_kveton_et_al(tmp_path):
    pytest.importorskip("numba")
    script = shutil.copy(ROOT / "examples/cascade.py", tmp_path)
    rows = [line.split() for line in python(script, 60).stdout.splitlines()[1:]]
    assert [float(row[1]) for row in rows] == pytest.approx([357.9, 275.1, 149.1], rel=0.05)


def test_reproduce():
    pytest.importorskip("numba")
    pytest.importorskip("scipy")
    assert python("examples/reproduce.py", 100).stdout.count("  ok") == 29


def test_own_policies_beat_kl_ucb_on_a_hill():
    pytest.importorskip("numba")
    rows = python("examples/own_policies.py").stdout.splitlines()[3:]
    assert [float(row.split()[-2]) < -3 * float(row.split()[-1]) for row in rows] == [True] * 2


def test_clipped_gaussians(tmp_path):
    for extra in ("matplotlib", "numba", "scipy"):
        pytest.importorskip(extra)
    printed = python("examples/clipped_gaussians.py", tmp_path / "figure.png", 10).stdout
    regrets = {row[:12].strip(): float(row[12:].split()[0]) for row in printed.splitlines()[2:]}
    assert regrets["NPTS"] < regrets["KL-UCB"] < regrets["window TS"]
    assert (tmp_path / "figure.png").stat().st_size > 10_000


def test_figure_2(tmp_path):
    for extra in ("matplotlib", "numba", "scipy"):
        pytest.importorskip(extra)
    printed = python("examples/figure2.py", tmp_path / "figure.png", 4).stdout
    assert (printed.count("\nKL-UCB+ "), printed.count("\nCP-UCB ")) == (2, 2)
    assert (tmp_path / "figure.png").stat().st_size > 10_000


def test_plots(tmp_path):
    pytest.importorskip("matplotlib")
    python("examples/plots.py", tmp_path)
    assert [(tmp_path / f"{x}.png").stat().st_size > 10_000 for x in ("plots", "test")] == [
        True
    ] * 2


def test_serving_from_sqlite_loses_and_doubles_nothing():
    *_, verdict, visitors, rewards = python("examples/serve_sqlite.py").stdout.splitlines()
    assert verdict.startswith("new is the best")
    assert visitors.startswith("12000 of 12000 ")
    assert rewards.split()[1] == rewards.split()[3]


def test_long_horizon(tmp_path):
    pytest.importorskip("matplotlib")
    assert "1e12" in python("examples/long_horizon.py", tmp_path / "regret.png", 2).stdout
    assert (tmp_path / "regret.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("script", "header", "row", "expected"),
    [
        (
            "upworthy",
            "test_id,impressions,clicks",
            lambda i: f"{i // 4},3000,{20 + i % 4 * 30}",
            "25 tests",
        ),
        (
            "captions",
            "unfunny,somewhat_funny,funny",
            lambda i: f"9,1,{9 * (i == 3)}",
            "EmpiricalKLUCB",
        ),
        (
            "open_bandit",
            "item_id,click,propensity_score",
            lambda i: f"{i % 2},1,0.5",
            "estimate=1.0",
        ),
    ],
)
def test_examples_that_read_a_file(script, header, row, expected, tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("\n".join([header, *map(row, range(100))]))
    assert expected in python(f"examples/{script}.py", path).stdout
