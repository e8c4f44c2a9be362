"""Paired comparisons, priors, and pulls at each checkpoint."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import klucb
from tests import reference
from tests.processes import ROOT
from tests.regions import TEN_ARMS

POLICIES = {"KL-UCB": klucb.KLUCB(10), "plus": klucb.KLUCBPlus(10), "TS": klucb.Thompson(10)}
UNIFORM = klucb.Prior(lambda rng: rng.random(10))


@pytest.fixture(scope="module")
def study():
    return klucb.compare(POLICIES, TEN_ARMS, 3000, runs=8, seed=3, checkpoint_pulls=True)


def test_no_result_depends_on_the_other_policies(study):
    with ThreadPoolExecutor(2) as pool:
        backward = dict(reversed(POLICIES.items()))
        again = klucb.compare(backward, TEN_ARMS, 3000, runs=8, seed=3, executor=pool)
    for name, policy in POLICIES.items():
        alone = klucb.simulate(policy, TEN_ARMS, 3000, runs=8, seed=3, workers=1)
        assert_array_equal(study[name].regret, alone.regret)
        assert_array_equal(again[name].regret, alone.regret)


def test_policies_share_their_luck_with_no_seed():
    twins = dict.fromkeys("ab", klucb.KLUCB(10))
    assert not np.any(klucb.compare(twins, UNIFORM, 500, runs=3).difference("a", "b"))


@pytest.mark.slow
@pytest.mark.parametrize("means", [TEN_ARMS, [0.9, 0.8]], ids=["ten", "two"])
def test_differences_are_as_precise_as_on_shared_tables(means, rng):
    size, runs = len(means), 600
    policies = {"a": klucb.KLUCB(size), "b": klucb.KLUCB(size, c=0.3), "c": klucb.UCB(size)}
    tabled = []
    for _ in range(runs):
        table = klucb.RewardTable(rng.random((size, 20_000)) < np.c_[means], means)
        one = klucb.compare(policies, table, 20_000, runs=1, checkpoints=1, seed=rng)
        tabled.append([one.difference(name, "a")[0][0] for name in "bc"])
    ours = klucb.compare(policies, means, 20_000, runs=runs, seed=0)
    errors = [ours.difference(name, "a")[1][-1] for name in "bc"]
    assert (errors < 1.3 * np.std(tabled, axis=0) / runs**0.5).all()


def test_differences_and_their_tables(study):
    paired = study["TS"].regret[:, -1] - study["KL-UCB"].regret[:, -1]
    expected = [sum(paired) / 8, (sum((paired - paired.mean()) ** 2) / 7 / 8) ** 0.5]
    assert_allclose(np.array(study.difference("TS", "KL-UCB"))[:, -1], expected)
    assert_allclose([float(x) for x in repr(study).split()[-2:]], expected, rtol=1e-5)
    with pytest.raises(KeyError, match="'KL-UCB', 'plus', 'TS'.*'ts'"):
        study.difference("ts", "plus")
    pytest.importorskip("pandas")
    last = study.to_dataframe().iloc[-1]
    assert (last.policy, last.t) == ("TS", 3000)
    assert_allclose([last.difference, last.difference_error], expected)


def test_a_study_survives_its_file_and_a_pickle(study, tmp_path):
    study.save(tmp_path / "study")
    for twin in (klucb.Study.load(tmp_path / "study"), pickle.loads(pickle.dumps(study))):
        assert repr(twin) == repr(study)
        assert_array_equal(twin["TS"].checkpoint_pulls, study["TS"].checkpoint_pulls)
    with pytest.raises(ValueError, match="kind must be 'Result', got 'Study'"):
        klucb.Result.load(tmp_path / "study")


def test_a_released_study_opens_whole():
    path = ROOT / "tests/fixtures/v1/Study.npz"
    pickled = pickle.loads(path.with_suffix(".pickle").read_bytes())
    with np.load(path) as arrays:
        for loaded in (klucb.Study.load(path), pickled):
            assert list(loaded) == ["café", "b"]
            assert_array_equal(loaded["b"].checkpoint_pulls, arrays["1/checkpoint_pulls"])


@pytest.mark.parametrize("means", [[0.7, 0.5, 0.2], [0.002, 0.001, 0.0]], ids=["leaps", "coasts"])
def test_pulls_at_each_checkpoint_are_the_plain_loops(means, rng):
    table = (rng.random((3, 4000)) < np.c_[means]) * 1.0
    path = reference.play(reference.KLUCB(3), table, 4000)
    policy, problem = klucb.KLUCB(3, ties="first"), klucb.RewardTable(table)
    result = klucb.simulate(policy, problem, 4000, runs=2, checkpoint_pulls=True)
    expected = [np.bincount(path[:t], minlength=3) for t in result.times]
    assert_array_equal(result.checkpoint_pulls, [expected] * 2)
    assert klucb.simulate(policy, problem, 9, runs=1).checkpoint_pulls is None


def test_a_prior_gives_each_run_its_own_problem():
    result = klucb.simulate(klucb.KLUCB(10), UNIFORM, 2000, runs=6, seed=1)
    gaps = result.means.max(axis=1, keepdims=True) - result.means
    assert len(set(result.means.ravel())) == 60
    assert_allclose(result.regret[:, -1], (gaps * result.pulls).sum(axis=1))
    assert result.rate is None
    given = pickle.loads(pickle.dumps(klucb.Prior(result.means[:4])))
    again = klucb.simulate(klucb.KLUCB(10), given, 2000, runs=4, seed=1, workers=1)
    assert_array_equal(again.regret, result.regret[:4])


@pytest.mark.slow
def test_a_dask_cluster_of_processes_changes_nothing():
    distributed = pytest.importorskip("distributed")
    options = {"runs": 6, "seed": 2}
    with distributed.Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as client:
        study = klucb.compare(POLICIES, UNIFORM, 1e4, executor=client, **options)
        outcome = klucb.identify(klucb.TrackAndStop(2), [0.6, 0.4], executor=client, **options)
    assert repr(study) == repr(klucb.compare(POLICIES, UNIFORM, 1e4, **options))
    here = klucb.identify(klucb.TrackAndStop(2), [0.6, 0.4], **options)
    assert_array_equal(outcome.pulls, here.pulls)


class Unplayable:
    def select(self):
        raise AssertionError("work began")

    update = select


@pytest.mark.parametrize(
    ("policies", "problem", "message"),
    [
        ({"b": klucb.UCB(2), "c": klucb.UCB(["x", "y"])}, [0.5, 0.4], "same arms.*'b'.*'c'"),
        ({"b": klucb.UCB(3)}, [0.5, 0.4], r"policies\['b'\].*2 arms, got 3"),
        ({}, klucb.Prior(lambda rng: rng.normal(size=2)), "means must be in"),
        ({}, klucb.Prior(lambda rng: rng.random(rng.integers(1, 4))), "as many in every run"),
        ({}, klucb.Prior([[0.5, 0.4]] * 7), "runs must be the prior's 7 rows, got 100"),
    ],
)
def test_mistakes_are_refused_before_any_work(policies, problem, message):
    with pytest.raises(ValueError, match=message):
        klucb.compare({"a": Unplayable()} | policies, problem, 10, seed=0)


def test_only_runs_that_pair_up_make_a_study(study):
    other = klucb.simulate(klucb.KLUCB(10), TEN_ARMS, 3000, runs=8, seed=4)
    with pytest.raises(ValueError, match="share a problem, seed.*'other'"):
        klucb.Study({**study, "other": other})
    with pytest.raises(TypeError, match="policies must be a mapping"):
        klucb.compare([klucb.KLUCB(2)], [0.5, 0.4], 10)


def test_plots(study):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    axes, result = figure.subplots(4), study["KL-UCB"]
    reach = 2 * result.standard_error[-1]
    bands = {
        "standard_error": [result.mean[-1] - reach, result.mean[-1] + reach],
        (0.25, 1): np.quantile(result.regret[:, -1], [0.25, 1]),
    }
    for ax, (band, ends) in zip(axes, bands.items(), strict=False):
        klucb.plot_regret(study, ax=ax, xscale="linear", band=band)
        x, y = ax.collections[0].get_paths()[0].vertices.T
        assert_allclose(np.unique(y[x == 3000]), ends)
        assert ax.get_xscale() == "linear"
    assert not klucb.plot_regret(study, ax=axes[2], band=None).collections
    with pytest.raises(ValueError, match="band.*0.9, 0.1"):
        klucb.plot_regret(study, ax=axes[2], band=(0.9, 0.1))
    spread = klucb.plot_final_regret(study, ax=axes[3])
    assert [label.get_text() for label in spread.get_yticklabels()] == list(study)
    box = spread.collections[1].get_segments()[0][:, 0]
    assert_allclose(box, np.quantile(result.regret[:, -1], [0.25, 0.75]))
