"""KL-UCB as a river bandit policy."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from klucb._arguments.arrays import Floats, within
from klucb._arguments.labels import Label, label_list, plain_label
from klucb._arguments.numbers import generator_from, real
from klucb._core.ufuncs import klucb_level, lower_bound, upper_bound
from klucb._policies import registry
from klucb._policies.contract import Handle
from klucb._support.extras import require
from klucb.families import Exponential, Family

if TYPE_CHECKING:
    import river
    from river import bandit, metrics, stats, utils
else:
    river = require("river", "river")
    bandit, metrics, stats, utils = (
        require(f"river.{x}", "river") for x in ("bandit", "metrics", "stats", "utils")
    )

__all__ = ["KLUCB"]

if tuple(map(int, river.__version__.split(".")[:2])) < (0, 28):
    raise ImportError(
        f"this needs river 0.28 or later, got {river.__version__}, whose model selection takes the "
        "largest loss for the best: run `pip install -U river`"
    )


class _Negated:
    """Older pickles hold each arm's loss in one of these."""

    loss: Any


_negated_clone = _Negated  # they also name this, as the factory of a dict that is not kept


def _running_mean(statistic: Any) -> Any:
    """Return the `Mean` that is all of a statistic's state, as in MAE or LogLoss, or None."""
    if type(statistic) is stats.Mean:
        return statistic
    if isinstance(statistic, metrics.base.MeanMetric) and vars(statistic).keys() == {"_mean"}:
        return statistic._mean
    return None


def _packed(statistic: Any) -> Any:
    """Return a running mean as its class, weight and value, which outlast river's own layouts."""
    if isinstance(statistic, _Negated):
        statistic = statistic.loss
    mean = _running_mean(statistic)
    if mean is None:
        return statistic
    fields = vars(mean)
    weight, value = (fields["n"], fields["_mean"]) if "_mean" in fields else (mean.n, mean.get())
    return type(statistic), weight, value


def _unpacked(stored: Any) -> Any:
    """Return a statistic of the installed river. Older pickles hold any river's, not packed."""
    stored = _packed(stored)
    if not isinstance(stored, tuple):
        return stored
    kind, weight, value = stored
    statistic = kind()
    if weight:
        _running_mean(statistic).update(value, weight)
    return statistic


def _inner(statistic: Any) -> Any:
    """Return a statistic without its window, if it has one."""
    return statistic.obj if isinstance(statistic, utils.Rolling | utils.TimeRolling) else statistic


class KLUCB(bandit.base.Policy):
    """KL-UCB as a river bandit policy.

    This is the policy of Garivier and Cappé [1]_. Arms need not be declared, and may differ from
    one pull to the next.

    Parameters
    ----------
    alpha, c : float, default 0
        The weights of log N and of log log t in the threshold.
    family : Family, optional
        The kind of rewards: by default Bernoulli, which suits any in [0, 1].
    reward_obj : optional
        river's statistic of an arm's rewards. If it is a metric, as in model selection, its value
        stands for the arm's mean. If smaller is better, the arm with the least lower bound is
        pulled, and the default family is exponential. If larger is better and no family is given, a
        negative score, such as R2 can give, counts as 0 when the bound is computed.
    reward_scaler : optional
        river's scaler of rewards.
    burn_in : int, default 0
        The pulls that river gives each arm first.
    seed : optional
        Anything that `numpy.random.default_rng` takes.

    See Also
    --------
    klucb.KLUCB : The same policy, for use outside river.

    References
    ----------
    .. [1] A. Garivier and O. Cappé, "The KL-UCB Algorithm for Bounded Stochastic Bandits and
       Beyond", COLT 2011.

    Examples
    --------
    >>> from klucb.adapters.river import KLUCB
    >>> policy = KLUCB(seed=0)
    >>> policy.update("a", 0)
    >>> policy.pull(["a", "b"])
    'b'
    """

    def __init__(
        self,
        alpha: float = 0.0,
        c: float = 0.0,
        family: Family | None = None,
        reward_obj: Any = None,
        reward_scaler: Any = None,
        burn_in: int = 0,
        seed: Any = None,
    ) -> None:
        super().__init__(reward_obj=reward_obj, reward_scaler=reward_scaler, burn_in=burn_in)
        self.alpha, self.c, self.family, self.seed = alpha, c, family, seed
        self._loss = not getattr(self.reward_obj, "bigger_is_better", True)
        self._plain = type(self.reward_obj) is stats.Mean and reward_scaler is None
        if family is None and self._loss:
            family = Exponential()
        if family is None and isinstance(_inner(self.reward_obj), metrics.MutualInfo):
            raise ValueError(
                f"family must be given for a metric that can pass 1, got {reward_obj!r}"
            )
        self._rng = generator_from(seed)
        # Arms join as river names them; one that is never named is never chosen.
        self._policy: registry.KLUCB[Label] = registry.KLUCB(
            1, alpha=alpha, c=c, family=family, seed=seed
        )

    def __getstate__(self) -> dict[str, Any]:
        rewards = {arm: _packed(statistic) for arm, statistic in self._rewards.items()}
        return vars(self) | {"reward_obj": _packed(self.reward_obj), "_rewards": rewards}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        super().__init__(reward_obj=_unpacked(state.pop("reward_obj")))
        for arm, stored in state.pop("_rewards").items():
            self._rewards[arm] = _unpacked(stored)
        self.__dict__.update(state)

    def _admit(self, arms: list[Label]) -> None:
        known = Handle(self._policy).positions
        for arm in dict.fromkeys(arms):
            if arm not in known:
                self._policy.add_arm(arm)

    def _pull(self, arm_ids: Iterable[Label]) -> Label:
        arms = label_list("arm_ids", arm_ids)
        if not arms:
            raise ValueError("arm_ids must name at least one arm, got []")
        if self._plain:
            self._admit(arms)
            return self._policy.select(among=arms)
        scores = self._scores(arms)
        return arms[self._rng.choice(np.flatnonzero(scores == scores.max()))]

    def _scores(self, arms: list[Label]) -> Floats:
        """Return each arm's upper bound, or its lower bound negated if the rewards are losses."""
        policy, t = self._policy, self._n + 1
        means = {arm: self._mean(arm) for arm in arms if self._counts[arm]}
        # A family such as the exponential cannot pay 0, so its bound takes a mean of 0 as certain.
        least_pulls = math.log(t) if policy.family._positive and 0 in means.values() else 0
        bound, sign = (lower_bound, -1) if self._loss else (upper_bound, 1)
        scores = np.full(len(arms), np.inf)
        for i, arm in enumerate(arms):
            if self._counts[arm] > least_pulls:
                level = float(klucb_level(self._counts[arm], t, policy.alpha, policy.c))
                scores[i] = sign * bound(means[arm], level, family=policy.family)
        return scores

    def _mean(self, arm: Label) -> float:
        statistic = _inner(self._rewards[arm])
        mean = real("reward", statistic.get() if hasattr(statistic, "get") else statistic.mode)
        low, high = self._policy.family.range
        if self.family is None and isinstance(statistic, metrics.base.Metric):
            # A score under 0 is no better than chance. Any other excess is rounding.
            mean = min(max(mean, low), high)
        within(f"the reward of arm {arm!r}", np.array([mean]), low, high)
        return mean

    def update(self, arm_id: Label, *reward_args: Any, **reward_kwargs: Any) -> None:
        """Record a reward.

        Parameters
        ----------
        arm_id : str or int
            The arm's label.
        *reward_args, **reward_kwargs
            The reward, or the arguments of the metric that stands for one.

        Examples
        --------
        >>> from klucb.adapters.river import KLUCB
        >>> policy = KLUCB()
        >>> policy.update("a", 1)
        >>> policy.ranking
        ['a']
        """
        arm_id = plain_label("arm_id", arm_id)
        if self._plain:
            if len(reward_args) != 1 or reward_kwargs:
                raise TypeError(f"update takes one reward, got {reward_args} and {reward_kwargs}")
            self._admit([arm_id])
            self._policy.update(arm_id, reward_args[0])
        super().update(arm_id, *reward_args, **reward_kwargs)
