import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import klucb
from tests import oracles, reference, regions
from tests.processes import ROOT, build, load, python

pytest.importorskip("Cython")
pytest.importorskip("setuptools")
pytestmark = pytest.mark.slow
FIRST, SECOND = [0.3, 0.1, 0.8], [0.5, 0.7, 0.9]
HEADERS = sorted(ROOT.glob("tests/fixtures/released/*/klucb.h"))


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    return load("probe", build("tests/adapters/probe", tmp_path_factory.mktemp("probe")))


def code(probe, family):
    kind, same = probe.KINDS[type(family).__name__]
    assert kind == same
    return kind, *[*(getattr(family, name) for name in family._parameters), 0, 0][:2]


def test_the_table_holds_every_export(probe):
    from klucb import capi

    assert probe.table_matches() == [True] * len(capi.__pyx_capi__)
    tested = {*probe.call((0, 0, 0), FIRST, SECOND), "bandit_new", "bandit_select", "bandit_update"}
    tested |= {"bandit_free", "binomial_interval", "binomial_interval_array"}
    assert set(capi.__pyx_capi__) == tested


def test_released_signatures_are_unchanged():
    from klucb import capi

    released = json.loads((ROOT / "tests/fixtures/capi_signatures.json").read_text())
    found = {name: re.search('"(.*)"', repr(c))[1] for name, c in capi.__pyx_capi__.items()}
    assert released.items() <= found.items()


def values(a, b, family):
    """The divergence, both bounds, and the index at t = 50 with alpha = 1 and c = 2."""
    level = oracles.threshold(50, b, 1, 2) / b
    bounds = [oracles.bound(*case, family) for case in ((a, b, 1), (a, b, 0), (a / b, level, 1))]
    return [float(value) for value in (oracles.kl(a, b, family), *bounds)]


@pytest.mark.parametrize("header", HEADERS, ids=lambda path: path.parent.name)
def test_an_extension_built_against_a_released_header(header, tmp_path):
    shutil.copy(header, tmp_path)
    released = load("released", build("tests/adapters/released", tmp_path))
    plain, scalars, arrays, ball, choices = released.call_all()
    assert plain == pytest.approx(values(0.3, 0.5, oracles.BERNOULLI), rel=1e-13)
    assert scalars + arrays == pytest.approx(values(0.3, 0.5, klucb.Poisson()) * 2, rel=1e-13)
    weights, states = [0.3, 0.8], [0.5, 0.9]
    expected = oracles.max_expectation(weights, states, 0.1), oracles.kinf(weights, states, 0.85)
    assert ball == pytest.approx([float(value) for value in expected])
    assert choices == (0, 0, 1, 1)


@pytest.mark.parametrize("family", regions.FAMILIES, ids=repr)
def test_functions(probe, family):
    found, names = (
        probe.call(code(probe, family), FIRST, SECOND),
        ("kl", "upper_bound", "lower_bound", "index"),
    )
    rows = np.array([list(values(a, b, family)) for a, b in zip(FIRST, SECOND, strict=True)]).T
    for name, plain, row in zip(names, values(0.3, 0.5, oracles.BERNOULLI), rows, strict=True):
        assert found[name] == pytest.approx(plain, rel=1e-13)
        assert [found[f"family_{name}"], *found[f"{name}_array"]] == pytest.approx(
            [row[0], *row], rel=1e-13
        )
    assert found["select"] == rows[3].argmax()
    assert found["max_expectation"] == pytest.approx(
        float(oracles.max_expectation(FIRST, SECOND, 0.1))
    )
    assert found["kinf"] == pytest.approx(float(oracles.kinf(FIRST, SECOND, 0.85)))


@pytest.mark.parametrize("side", ["both", "lower", "upper"])
def test_exact_intervals_may_overwrite_their_counts(probe, side):
    assert len(set(probe.SIDES[side])) == 1
    counts = np.array([np.arange(1.0, 602), np.full(601, 600)])
    expected = np.c_[klucb.binomial_interval(counts[0, :-1], 600, 0.1, side=side), [np.nan] * 2]
    assert probe.intervals(*counts, 0.1, side) == tuple(expected[:, 0])
    np.testing.assert_array_equal(counts, expected)
    assert np.isnan(probe.intervals(*np.ones((2, 1)), 0.1, 3)).all()


def test_bad_input_gives_nan(probe):
    found = probe.call((0, 0, 0), [-1] * 3, SECOND)
    assert found.pop("select") == -1
    assert np.isnan(np.hstack(list(found.values()))).all()
    for wrong in ((99, 0, 0), (1, 5, -5), (5, 0, 0)):
        found = probe.call(wrong, FIRST, SECOND)
        assert np.isnan(
            [found["family_kl"], found["family_index"], *found["upper_bound_array"]]
        ).all()
        assert probe.play(wrong, [[0]], 1) is None
    assert probe.play((0, 0, 0), [[0]], 0) is None


@pytest.mark.parametrize("family", regions.FAMILIES, ids=repr)
def test_the_bandit(probe, family, rng):
    table = (rng.random((3, 300)) < 0.5).astype(float).tolist()
    plain = reference.KLUCB(3, 1, family=family, rng=np.random.default_rng(5))
    assert probe.play(code(probe, family), table, 3) == (
        reference.play(plain, table, 300),
        [-1] * 3,
    )


def test_the_tree_search_example(tmp_path):
    nim = load("nim", build("examples/tree_search", tmp_path))
    assert [nim.best_move(stones) for stones in (1, 6, 11, 13)] == [1, 2, 3, 1]


@pytest.mark.parametrize("suffix", [".c", ".cpp"])
def test_the_c_example(suffix, tmp_path):
    source = shutil.copytree(ROOT / "examples/c_extension", tmp_path / "source")
    (source / "interval.c").rename(source / f"interval{suffix}")
    setup = source / "setup.py"
    setup.write_text(setup.read_text().replace("interval.c", f"interval{suffix}"))
    if suffix == ".cpp" and not any(map(shutil.which, ("c++", "cl"))):
        pytest.skip("needs a C++ compiler")
    interval = load("interval", build(source, tmp_path / "built"))
    assert interval.bounds(5, 10, 1) == pytest.approx((0.287121368544, 0.712878631456))
    with pytest.raises(ValueError, match="no interval"):
        interval.bounds(11, 10, 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [("KLUCB_ABI_VERSION 1", "KLUCB_ABI_VERSION 2"), ("} klucb_api;", "void *later; } klucb_api;")],
)
def test_a_mismatched_header_is_an_import_error(old, new, tmp_path):
    source = shutil.copytree(ROOT / "examples/c_extension", tmp_path / "source")
    header = (Path(klucb.get_include()) / "klucb.h").read_text()
    (source / "klucb.h").write_text(header.replace(old, new))
    setup = source / "setup.py"
    setup.write_text(setup.read_text().replace("klucb.get_include()", '"."'))
    done = python("-c", "import interval", cwd=build(source, tmp_path / "built"), check=False)
    assert "ImportError: this module was built for" in done.stderr
