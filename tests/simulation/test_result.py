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
