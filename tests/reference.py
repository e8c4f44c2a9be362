"""Plain policies, written from their definitions. Each solves for every arm in every round."""

import math

import numpy as np

import klucb
from tests import oracles


def first_order(t, count, alpha):
    """log t - alpha log N, rounded as the library documents it, so that ties agree."""
    power = count**alpha
    return math.log1p((t - power) / power) if abs(t - power) < power / 2 else math.log(t / power)


class Plain:
    """Pulls the arm with the largest score; `rng` breaks ties, or else the first wins."""

    def __init__(self, arms, family=oracles.BERNOULLI, rng=None):
        self.rewards = [[] for _ in range(arms)]
        self.sums, self.counts = [0.0] * arms, [0] * arms
        self.t, self.family, self.rng = 1, family, rng

    def mean(self, arm):
        low, high = oracles.limits(self.family)
        return min(max(self.sums[arm] / self.counts[arm], low), high)

    def score(self, arm):
        level = max(0.0, self.threshold(self.counts[arm])) / self.counts[arm]
        if isinstance(self.family, klucb.Exponential | klucb.Gamma) and not self.sums[arm]:
            return math.inf if level >= 0.5 else 0
        return klucb.upper_bound(self.mean(arm), level, family=self.family)

    def scores(self):
        return [self.score(arm) if count else math.inf for arm, count in enumerate(self.counts)]

    def select(self, among=None):
        scores, among = self.scores(), sorted(among or range(len(self.counts)))
        best = max(scores[arm] for arm in among)
        tied = [arm for arm in among if scores[arm] == best]
        return tied[self.rng.integers(len(tied)) if self.rng else 0]

    def update(self, arm, reward):
        self.rewards[arm].append(reward)
        self.sums[arm] += reward
        self.counts[arm] += 1
        self.t += 1


class KLUCB(Plain):
    def __init__(self, arms, alpha=0.0, c=0.0, **options):
        super().__init__(arms, **options)
        self.alpha, self.c = alpha, c

    def threshold(self, count):
        return first_order(self.t, count, self.alpha) + self.c * math.log(max(1, math.log(self.t)))


class PlusPlus(Plain):
    def __init__(self, arms, horizon, **options):
        super().__init__(arms, **options)
        self.share = horizon / arms

    def threshold(self, count):
        shortfall = max(0.0, first_order(self.share, count, 1))
        return shortfall + math.log(1 + shortfall**2)


class UCB(Plain):
    def score(self, arm):
        return self.mean(arm) + math.sqrt(math.log(self.t) / (2 * self.counts[arm]))


class Bayes(Plain):
    def scores(self):
        if self.t == 1:
            return [0.0] * len(self.sums)
        trials = np.add(self.counts, 1)
        return klucb.binomial_interval(self.sums, trials, 1 / self.t, side="upper")[1].tolist()


class Index(Plain):
    def __init__(self, arms, index):
        super().__init__(arms)
        self.index = index

    def score(self, arm):
        return self.index(self.sums[arm], self.counts[arm], self.t)


def histogram(rewards):
    values, weights = np.unique(rewards, return_counts=True)
    return np.append(weights, 0), np.append(values, 1)


class Empirical(Plain):
    def score(self, arm):
        level = math.log(self.t) / self.counts[arm]
        return klucb.max_expectation(*histogram(self.rewards[arm]), level)


class IMED(Plain):
    nonparametric = False

    def score(self, arm):
        best = max(self.mean(a) for a, count in enumerate(self.counts) if count)
        distance = klucb.kl(self.mean(arm), best, family=self.family)
        if self.nonparametric and distance:
            distance = klucb.kinf(*histogram(self.rewards[arm]), best)
        return -(self.counts[arm] * distance + math.log(self.counts[arm]))


class NonparametricIMED(IMED):
    nonparametric = True


class DMED(IMED):
    def __init__(self, arms):
        super().__init__(arms)
        self.current, self.following = set(range(arms)), set()

    def select(self):
        return min(self.current)

    def update(self, arm, reward):
        super().update(arm, reward)
        self.current.remove(arm)
        good = {a for a, score in enumerate(self.scores()) if -score <= math.log(self.t)}
        self.following |= good - self.current
        if not self.current:
            self.current, self.following = self.following, set()


class Discounted(Plain):
    def __init__(self, arms, discount):
        super().__init__(arms)
        self.discount = discount

    def threshold(self, count):
        return math.log(sum(self.counts))

    def update(self, arm, reward):
        self.sums = [self.discount * x for x in self.sums]
        self.counts = [self.discount * x for x in self.counts]
        super().update(arm, reward)


class Window(Plain):
    def __init__(self, arms, window):
        super().__init__(arms)
        self.window, self.history = window, []

    def threshold(self, count):
        return math.log(min(self.t, self.window))

    def update(self, arm, reward):
        self.t += 1
        self.history = [*self.history, (arm, reward)][-self.window :]
        for a in range(len(self.counts)):
            kept = [x for pulled, x in self.history if pulled == a]
            self.sums[a], self.counts[a] = math.fsum(kept), len(kept)


class GLR(Plain):
    """Besson, Kaufmann, Maillard and Seznec 2022, with a scan of every split."""

    def __init__(self, arms, horizon, restart="global", **options):
        super().__init__(arms, **options)
        self.horizon, self.restart, self.starts, self.changes = horizon, restart, [0] * arms, []

    def score(self, arm):
        level = math.log(self.t - self.starts[arm]) / self.counts[arm]
        return klucb.upper_bound(self.mean(arm), level, family=self.family)

    def select(self):
        arms, episodes = len(self.counts), len(self.changes) + 1
        share = math.sqrt(episodes * arms * math.log(self.horizon) / self.horizon)
        turn = (self.t - 1) % max(math.floor(arms / share), arms + 1)
        return turn - 1 if 1 <= turn <= arms else super().select()

    def update(self, arm, reward):
        super().update(arm, reward)
        rewards, n = np.array(self.rewards[arm]), self.counts[arm]
        statistic, lengths = np.zeros(n - 1), np.arange(1, n)
        for order in (1, -1):
            means = np.clip(np.cumsum(rewards[::order])[:-1] / lengths, *self.family.range)
            statistic += (lengths * klucb.kl(means, self.mean(arm), family=self.family))[::order]
        inside = self.family.range[0] < self.mean(arm) < self.family.range[1]  # or it is rounding
        if inside and (statistic > math.log(n**1.5 * math.sqrt(self.horizon))).any():
            self.changes.append(self.t - 1)
            for a in range(len(self.counts)) if self.restart == "global" else [arm]:
                self.rewards[a], self.sums[a], self.counts[a], self.starts[a] = [], 0, 0, self.t - 1


class Thompson(Plain):
    def scores(self):
        return [
            self.rng.beta(1 + s, 1 + n - s) for s, n in zip(self.sums, self.counts, strict=True)
        ]


class NPTS(Plain):
    def scores(self):
        return [self.rng.dirichlet(np.ones(len(x) + 1)) @ [*x, 1] if x else 1 for x in self.rewards]


class Binarized(Thompson):
    def update(self, arm, reward):
        super().update(arm, float(self.rng.random() < reward))


class Maillard(Plain):
    def select(self):
        if not all(self.counts):
            return super().select()
        means = np.divide(self.sums, self.counts)
        weights = np.exp(-np.array(self.counts) * klucb.kl(means, means.max()))
        return self.rng.choice(len(weights), p=weights / weights.sum())

    def score(self, arm):
        return 0


class TopTwo(Maillard):
    def pair(self):
        leader = int(np.argmax(np.divide(self.sums, self.counts)))

        def cost(arm):
            pooled = (self.sums[arm] + self.sums[leader]) / (self.counts[arm] + self.counts[leader])
            spent = (self.counts[a] * klucb.kl(self.mean(a), pooled) for a in (arm, leader))
            return sum(spent) + math.log(self.counts[arm])

        return leader, min(set(range(len(self.counts))) - {leader}, key=cost)

    def select(self):
        return self.pair()[self.rng.integers(2)] if all(self.counts) else super().select()


def play(policy, table, horizon):
    """Return the arm pulled in each round, with rewards from a table."""
    pulls, path, rows = [0] * len(table), [], np.asarray(table).tolist()
    for _ in range(horizon):
        arm = policy.select()
        policy.update(arm, rows[arm][pulls[arm]])
        pulls[arm] += 1
        path.append(arm)
    return path
