import math
import pickle
import pickletools
from types import SimpleNamespace

import numpy as np
import pytest

import klucb
from tests import reference
from tests.processes import ROOT, python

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


def play(policy, loss, rounds):
    """Return the arms pulled, where `loss` gives an arm's absolute error in a round."""
    pulled = []
    for t in range(rounds):
        pulled.append(policy.pull(["a", "b"]))
        policy.update(pulled[-1], 0, loss(pulled[-1], t))
    return pulled


def test_a_rolling_loss_keeps_its_window(rng):
    rolling = river.utils.Rolling(river.metrics.MAE, window_size=5)
    policy = KLUCB(seed=0).clone({"reward_obj": rolling})  # as model selection does
    losses = {"a": [100] * 20 + [1] * 5, "b": [2] * 25}
    for t in range(25):
        for arm, history in losses.items():
            policy.update(arm, 0, history[t])
        policy = pickle.loads(pickle.dumps(policy))
    assert policy._rewards["a"].get() == pytest.approx(1)
    assert (policy.ranking, policy.pull(["a", "b"])) == (["a", "b"], "a")


def test_a_window_of_zeros_may_round_below_zero():
    policy = KLUCB(reward_obj=river.utils.Rolling(river.metrics.MAE, window_size=2))
    for loss in (0.7, 0.1, 0, 0):
        policy.update("a", 0, loss)
    assert policy._rewards["a"].get() < 0
    assert policy.pull(["a"]) == "a"


def test_a_rolling_score_may_be_negative():
    policy = KLUCB(reward_obj=river.utils.Rolling(river.metrics.R2, window_size=5))
    for y in range(5):
        policy.update("a", y, -y)
    assert policy.pull(["a"]) == "a"


def test_a_loss_of_zero_starves_no_model():
    policy = KLUCB(reward_obj=river.metrics.MAE(), seed=0)
    assert play(policy, lambda arm, t: arm == "b", 1000).count("b") == math.ceil(math.log(1000))
    assert play(policy, lambda arm, t: 100 * (arm == "a"), 1000).count("b") > 950


def test_a_reward_of_zero_is_tried_again():
    policy, pulled = KLUCB(family=klucb.Exponential(), reward_obj=river.stats.EWMean()), []
    for _ in range(300):
        arm = policy.pull(["a", "b"])
        policy.update(arm, 1 if arm == "b" else 50 * ("a" in pulled))
        pulled.append(arm)
    assert pulled.count("a") > 280


@pytest.mark.parametrize("name", ["MAE", "RMSE", "R2"])
def test_a_pickled_metric_goes_on_alike(name):
    policy = KLUCB(reward_obj=getattr(river.metrics, name)(), seed=0)
    loss = lambda arm, t: (t % 7 + (arm == "a")) / 3  # noqa: E731
    play(policy, loss, 30)
    twin = pickle.loads(pickle.dumps(policy))
    assert (play(twin, loss, 50), repr(twin)) == (play(policy, loss, 50), repr(policy))


def test_pickles_hold_no_running_mean_of_rivers():
    plain, losses = KLUCB(), KLUCB(reward_obj=river.metrics.MAE())
    plain.update("a", 1)
    losses.update("a", 1, 2)
    words = {str(word) for _, word, _ in pickletools.genops(pickle.dumps([plain, losses]))}
    assert {word for word in words if word.startswith(("river", "_river"))} == {
        "river.stats.mean",  # only to name the classes
        "river.metrics.mae",
    }


@pytest.mark.filterwarnings("ignore:.*unpickle")
@pytest.mark.parametrize(
    "path",
    sorted(ROOT.glob("tests/fixtures/released/*/pickles/river*")),
    ids=lambda path: f"{path.parts[-3]}-{path.stem}",
)
def test_released_pickles_go_on(path):
    policy = pickle.loads(path.read_bytes())
    if path.stem == "river":  # "a" has paid 0.5
        rewards, expected = (1,), {"a": (0.5 + 1) / 2, "new": 1}
    else:  # "a" has lost 2 and 1, and "b" 0.5
        rewards, expected = (0, 6), {"b": 0.5, "a": (2 + 1 + 6) / 3, "new": 6}
    for arm in ("a", "new"):
        policy.update(arm, *rewards)
    policy = pickle.loads(pickle.dumps(policy))
    assert {arm: mean.get() for arm, mean in policy._rewards.items()} == expected
    assert policy.pull(list(expected)) == policy.ranking[0] == ("b" if "b" in expected else "new")


def test_an_older_river_is_refused():
    script = """
import river
river.__version__ = "0.27.0"
try:
    import klucb.adapters.river
except ImportError as error:
    print(error)
"""
    assert "river 0.28 or later, got 0.27.0" in python("-c", script).stdout
