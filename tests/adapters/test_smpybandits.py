"""The tests of the real package run in its own environment: see scripts/smpybandits.sh."""

import math

import numpy as np
import pytest

import klucb
from klucb.adapters import smpybandits as ours
from tests import oracles


@pytest.mark.parametrize(
    ("function", "upper", "family"),
    [
        (ours.klucbBern, True, klucb.Bernoulli()),
        (ours.kllcbBern, False, klucb.Bernoulli()),
        (ours.klucbPoisson, True, klucb.Poisson()),
        (ours.klucbExp, True, klucb.Exponential()),
        (ours.klucbGauss, True, klucb.Gaussian(sigma=0.5)),
    ],
)
def test_functions(function, upper, family):
    assert oracles.bound_error(function(0.3, 0.2, precision=0.1), 0.3, 0.2, upper, family) <= 4
    assert np.isnan(
        np.vectorize(function)([math.nan] * 2, [math.inf, -math.inf], precision=1)
    ).all()
    assert ours.klBern(0, 0.5) == pytest.approx(math.log(2))


def test_a_tolerance_is_not_taken_for_a_variance():
    with pytest.raises(TypeError, match="third positional.*0.0001.*tolerance.*sig2x="):
        ours.klucbGauss(0.3, 0.2, 1e-4)
    assert ours.klucbGauss(1, 2, sig2x=9) == pytest.approx(1 + math.sqrt(2 * 9 * 2))


def test_the_policy():
    policy = ours.KLUCB(3, lower=-1, amplitude=4)
    for arm, reward in [(0, -1), (1, 3), (2, 1)] * 20:
        policy.getReward(arm, reward)
    assert (policy.t, policy.pulls.tolist(), policy.rewards.tolist()) == (60, [20] * 3, [0, 20, 10])
    assert (policy.choice(), policy.choiceWithRank(2), policy.choiceFromSubSet([0, 2])) == (1, 2, 2)
    assert policy.choiceMultiple(3).tolist() == policy.estimatedOrder().tolist()[::-1] == [1, 2, 0]
    policy.startGame()
    assert policy.t == 0


def bound(x, d, tolerance):
    """The way out that the refusal gives. The Evaluator pickles it, so it cannot be a lambda."""
    return ours.klucbGauss(x, d, sig2x=0.25)


@pytest.mark.filterwarnings("ignore")
def test_in_the_real_evaluator():
    pytest.importorskip("SMPyBandits")
    from SMPyBandits.Arms import Bernoulli
    from SMPyBandits.Environment import Evaluator
    from SMPyBandits.Policies import klUCB, kullback

    functions = [ours.klucbBern, ours.klucbPoisson, ours.klucbExp, ours.klucbGauss]
    for function in functions:
        theirs = getattr(kullback, function.__name__)
        assert function(0.3, 0.2) == pytest.approx(theirs(0.3, 0.2), abs=1e-5)
    greedy = klUCB(2, klucb=ours.klucbGauss)
    greedy.getReward(0, 1)
    with pytest.raises(TypeError, match="tolerance"):
        greedy.choice()
    functions[-1] = bound
    policies = [{"archtype": ours.KLUCB, "params": {"alpha": 1}}]
    policies += [{"archtype": klUCB, "params": {"klucb": function}} for function in functions]
    environment = {"arm_type": Bernoulli, "params": [0.1, 0.9, 0.3]}
    sizes = {"horizon": 500, "repetitions": 4, "n_jobs": 1, "verbosity": 0}
    evaluator = Evaluator(sizes | {"environment": [environment], "policies": policies})
    evaluator.startOneEnv(0, evaluator.envs[0])
    assert evaluator.pulls[0].sum(axis=1).tolist() == [2000] * 5
    assert (evaluator.pulls[0][:2, 1] > 1800).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("wrapper", ["RandTopM", "MCTopM", "rhoRand"])
def test_in_the_real_wrappers(wrapper, rng):
    many = pytest.importorskip("SMPyBandits.PoliciesMultiPlayers")
    (player,) = getattr(many, wrapper)(1, 3, ours.KLUCB).children
    player.startGame()
    pulls = np.zeros(3)
    for _ in range(300):
        pulls[arm := player.choice()] += 1
        player.getReward(arm, rng.random() < [0.1, 0.9, 0.3][arm])
    assert pulls[1] > 250
