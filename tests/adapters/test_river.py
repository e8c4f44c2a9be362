import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import klucb
from tests import reference

river = pytest.importorskip("river.api")
KLUCB = klucb.adapters.river.KLUCB


class Coins:
    """As much of a Gymnasium environment as river uses."""

    def __init__(self):
        self.action_space, self.rng, self.steps = SimpleNamespace(n=3, seed=abs), None, 0

    def reset(self, seed):
        self.rng = np.random.default_rng(seed)

    def step(self, arm):
        self.steps += 1
        return None, int(self.rng.random() < [0.2, 0.7, 0.3][arm]), False, self.steps == 500, {}


def test_it_chooses_as_klucb_does_and_survives_pickling(rng):
    policy, plain = KLUCB(alpha=1, seed=3), reference.KLUCB(4, 1, rng=np.random.default_rng(3))
    for step in range(300):
        arm = policy.pull(list("abcd"))
        assert arm == "abcd"[plain.select()]
        reward = float(rng.random() < 0.5)
        policy.update(arm, reward)
        plain.update("abcd".index(arm), reward)
        if step == 150:
            policy = pickle.loads(pickle.dumps(policy))
    with pytest.raises(ValueError, match="reward.*2"):
        policy.update("a", 2)
    clone = policy.clone()
    assert isinstance(clone, river.bandit.base.Policy)
    assert (clone.alpha, clone._n, policy._n) == (1, 0, 300)
    assert policy.pull(["z"]) == "z"


def test_evaluate():
    steps = list(river.bandit.evaluate([KLUCB(seed=0)], Coins(), n_episodes=2, seed=0))
    assert np.mean([step["arm"] == 1 for step in steps]) > 0.85


def test_evaluate_offline(rng):
    arms = rng.integers(2, size=2000).tolist()
    history = [([0, 1], None, arm, float(rng.random() < [0.1, 0.8][arm])) for arm in arms]
    total, used = river.bandit.evaluate_offline(KLUCB(seed=0), history)
    assert total.get() / used > 0.75


def test_model_selection(rng):
    rows = [({"x": x}, x) for x in rng.normal(size=800).tolist()]
    linear, sgd, selection = river.linear_model, river.optim.SGD, river.model_selection
    models = [linear.LogisticRegression(sgd(rate), intercept_lr=0) for rate in (0, 0.5)]
    classifier = selection.BanditClassifier(models, river.metrics.Accuracy(), KLUCB(seed=0))
    models = [linear.LinearRegression(sgd(rate), intercept_lr=0) for rate in (0, 0.1)]
    regressor = selection.BanditRegressor(models, river.metrics.MAE(), KLUCB(seed=0))
    for features, x in rows:
        classifier.learn_one(features, x > 0)
        regressor.learn_one(features, 30 * x)
    assert classifier.policy._counts[1] > 700
    assert regressor.policy._counts[1] > 700
    assert regressor.best_model is regressor.models[1]
    assert pickle.loads(pickle.dumps(regressor)).policy.ranking == [1, 0]


@pytest.mark.parametrize("name", ["R2", "CohenKappa", "MCC"])
def test_metrics_that_go_below_zero(name, rng):
    linear, sgd, selection = river.linear_model, river.optim.SGD, river.model_selection
    kind = linear.LinearRegression if name == "R2" else linear.LogisticRegression
    models = [kind(sgd(rate), intercept_lr=0) for rate in (-0.001, 0.1)]
    chooser = selection.BanditRegressor if name == "R2" else selection.BanditClassifier
    chooser = chooser(models, getattr(river.metrics, name)(), KLUCB(seed=0))
    for x in rng.normal(size=600).tolist():
        chooser.learn_one({"x": x}, x if name == "R2" else x > 0)
    assert chooser.best_model is chooser.models[1]
    assert chooser.policy._counts[1] > 500
