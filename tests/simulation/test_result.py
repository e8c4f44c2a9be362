import pickle
import statistics

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import klucb
from tests import oracles


@pytest.fixture(scope="module")
def result():
    return klucb.simulate(klucb.KLUCBPlus(["a", "b"]), [0.9, 0.8], 1000, runs=21, seed=2**70)


def test_statistics(result):
    final = result.regret[:, -1].tolist()
    assert (result.times[0], result.times[-1]) == (1, 1000)
    assert (np.diff(result.times) > 0).all()
    assert result.mean[-1] == pytest.approx(statistics.mean(final))
    assert result.standard_error[-1] == pytest.approx(statistics.stdev(final) / 21**0.5)
    assert result.quantile([0, 0.5])[:, -1].tolist() == [min(final), statistics.median(final)]
    assert result.rate == pytest.approx(0.1 / float(oracles.kl(0.8, 0.9)))
    assert f"{statistics.mean(final):.6g}" in result.summary().splitlines()[-1]


def test_dataframe(result):
    pytest.importorskip("pandas")
    frame = result.to_dataframe()
    assert_array_equal(frame["t"], result.times)
    assert_allclose(frame["median"], np.median(result.regret, axis=0))


def test_a_saved_result_holds_what_reproduces_it(result, tmp_path):
    result.save(tmp_path / "result")
    for loaded in (klucb.Result.load(tmp_path / "result"), pickle.loads(pickle.dumps(result))):
        assert_array_equal(loaded.pulls, result.pulls)
        saved = loaded.settings
        policy = getattr(klucb, saved["policy"]["kind"])(saved["policy"]["arms"])
        again = klucb.simulate(
            policy, loaded.means, saved["horizon"], runs=saved["runs"], seed=loaded.seed
        )
        assert_array_equal(again.regret, loaded.regret)


def test_damaged_files(result, tmp_path):
    path = tmp_path / "result.npz"
    result.save(path)
    whole = path.read_bytes()
    for content in (b"", whole[:500], whole[:900] + b"x" + whole[901:]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="cannot load a result"):
            klucb.Result.load(path)
    np.savez(path, header=np.frombuffer(b'{"format": "klucb", "version": 99}', np.uint8))
    with pytest.raises(ValueError, match="version 99 is newer"):
        klucb.Result.load(path)


def test_plot(result):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    ax = figure.subplots()
    assert klucb.plot_regret({"_$x^$": result}, ax=ax) is ax
    curve, rate = ax.lines
    assert_array_equal(curve.get_ydata(), result.mean)
    assert_allclose(rate.get_ydata(), result.rate * np.log(result.times))
    assert (ax.get_xscale(), len(ax.collections)) == ("log", 1)
    assert [text.get_text() for text in ax.get_legend().texts] == [r"_\$x^\$", "asymptotic rate"]
    figure.draw_without_rendering()
    ax = klucb.plot_regret({r"$\alpha$": result}, ax=figure.add_subplot(), mathtext=True)
    assert ax.get_legend().texts[0].get_text() == r"$\alpha$"


@pytest.mark.parametrize("settings", [{}, {"policy": "mine", "seed": None}])
def test_a_result_made_by_hand(settings, tmp_path):
    made = klucb.Result([1e1, 1e2], [[1, 2], [3, 6]], [[98, 2], [94, 6]], settings)
    klucb.Study({"a": made, "b": made}).save(tmp_path / "study")
    study = pickle.loads(pickle.dumps(klucb.Study.load(tmp_path / "study")))
    assert (study["b"].mean.tolist(), study["b"].settings, study["b"].rate) == (
        [2, 4],
        settings,
        None,
    )
    assert repr(study).startswith("Regret at t=100, 2 arms, 2 runs")
    assert repr(made).startswith("Regret of a policy, 2 arms, 2 runs")
    with pytest.raises(AttributeError, match="settings give no seed"):
        made.seed  # noqa: B018
    ax = pytest.importorskip("matplotlib.figure").Figure().subplots()
    (curve,) = klucb.plot_regret(study, ax=ax).lines[1:]
    assert curve.get_ydata().tolist() == [2, 4]


def test_a_result_that_would_not_load_is_not_saved(tmp_path):
    with pytest.raises(ValueError, match=r"do not fit together, got \['float64 of shape \(1,\)"):
        klucb.Result([0.5], [[1]], [[1]], {}).save(tmp_path / "result")
    assert not list(tmp_path.iterdir())


def test_other_outcomes_can_be_made_from_lists():
    found = klucb.Identification([4, 6], [True, False], [True, True], [[2, 2], [3, 3]], [1, 0], 0)
    assert "5 ± 1 draws; of 2 runs, 1 were wrong" in repr(found)


def test_the_first_reports_pickles_gain_the_later_fields():
    report, names = klucb.Report.__new__(klucb.Report), klucb.Report.__dataclass_fields__
    first = ("a", "b"), [2, 2], [0, 0], [0.5, 1], [0, 0], [1, 1], None, 0.05
    report.__setstate__(dict(zip(names, first, strict=False)))
    row = repr(report).splitlines()[2].split()
    assert row == ["b", "2", "0", "1", "0", "1", "0.5", "-1", "1", "1", "-inf", "inf"]


def test_a_result_refuses_regret_on_its_side():
    with pytest.raises(ValueError, match=r"regret must have a row.*\(3, 2\)"):
        klucb.Result([1, 2, 3], np.zeros((3, 2)), np.ones((2, 2)), {})


@pytest.mark.parametrize("high", [0.4, 1, 3])
def test_an_empirical_rate_is_for_the_policys_range(high):
    problem = klucb.Empirical([0.2, 0.3, 0.4, 7], [[1, 1, 1, 0], [1, 1, 2, 0]])
    # Honda and Takemura's dual form of the divergence, on a fine grid.
    slopes = np.linspace(0, 1 / (high - 0.325), 200_000, endpoint=False)[:, np.newaxis]
    distance = np.log(1 - slopes * (np.array([0.2, 0.3, 0.4]) - 0.325)).mean(axis=1).max()
    policies = {"ours": klucb.EmpiricalKLUCB(2, high=high), "unbounded": klucb.UCB(2)}
    study = klucb.compare(policies, problem, 9, runs=2)
    assert study["ours"].rate == pytest.approx(0.025 / distance, rel=1e-4)
    assert study["unbounded"].rate is None
    ax = pytest.importorskip("matplotlib.figure").Figure().subplots()
    line = klucb.plot_regret(study, ax=ax).lines[-1]
    assert line.get_ydata()[-1] == pytest.approx(0.025 / distance * np.log(9), rel=1e-4)
