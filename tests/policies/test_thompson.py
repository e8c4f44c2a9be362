"""Thompson sampling draws from each family's conjugate posterior."""

import numpy as np
import pytest

import klucb

SUMS, COUNTS = np.array([3.0, 9.0]), np.array([5.0, 11.0])


def gaussian(rng, size, mean, precision):
    total = precision + COUNTS / 4
    return rng.normal((precision * mean + SUMS / 4) / total, total**-0.5, size)


POSTERIORS = [
    (None, (4, 0.5), lambda r, n: r.beta(4 + SUMS, 0.5 + COUNTS - SUMS, n)),
    (klucb.Binomial(trials=3), None, lambda r, n: r.beta(1 + SUMS, 1 + 3 * COUNTS - SUMS, n)),
    (
        klucb.Bounded(low=-1, high=1),
        None,
        lambda r, n: r.beta(1 + (COUNTS + SUMS) / 2, 1 + (COUNTS - SUMS) / 2, n),
    ),
    (klucb.Gaussian(sigma=2), None, lambda r, n: gaussian(r, n, 0, 0)),
    (klucb.Gaussian(sigma=2), (3, 0.5), lambda r, n: gaussian(r, n, 3, 4)),
    (klucb.Poisson(), None, lambda r, n: r.gamma(0.5 + SUMS, 1 / COUNTS, n)),
    (klucb.Poisson(), (9, 1), lambda r, n: r.gamma(9 + SUMS, 1 / (1 + COUNTS), n)),
    (klucb.Exponential(), None, lambda r, n: 1 / r.gamma(COUNTS, 1 / SUMS, n)),
    (klucb.Exponential(), (1, 7), lambda r, n: 1 / r.gamma(1 + COUNTS, 1 / (7 + SUMS), n)),
    (klucb.Gamma(shape=3), None, lambda r, n: 1 / r.gamma(3 * COUNTS, 1 / SUMS, n)),
    (klucb.NegativeBinomial(successes=2), None, lambda r, n: r.beta(0.5 + SUMS, 2 * COUNTS, n)),
]


@pytest.mark.parametrize(("family", "prior", "posterior"), POSTERIORS)
def test_an_arm_is_pulled_as_often_as_it_is_the_best(family, prior, posterior, rng):
    policy = klucb.Thompson(2, family=family, prior=prior, seed=0)
    policy.add_counts(SUMS, COUNTS)
    policy = klucb.from_dict(klucb.to_dict(policy))
    share = np.mean([policy.select() for _ in range(40_000)])
    assert share == pytest.approx(posterior(rng, (200_000, 2)).argmax(axis=1).mean(), abs=0.011)


@pytest.mark.parametrize("family", [klucb.Gaussian(sigma=1), klucb.Poisson(), klucb.Exponential()])
def test_it_learns_on_arms_of_its_family(family):
    problem = klucb.Arms([1, 3], family=family)
    with pytest.raises(ValueError, match="give the policy a family="):
        klucb.simulate(klucb.Thompson(2), problem, 10)
    result = klucb.simulate(klucb.Thompson(2, family=family), problem, 2000, runs=20, seed=0)
    assert 1 <= result.pulls[:, 0].min() <= result.pulls[:, 0].mean() < 50


@pytest.mark.parametrize(
    ("family", "prior"),
    [(None, (0, 1)), (None, (1, 2, 3)), (None, (1, np.nan)), (klucb.Gaussian(sigma=1), (0, 0))],
)
def test_an_impossible_prior_is_refused(family, prior):
    with pytest.raises(ValueError, match="prior must be"):
        klucb.Thompson(2, family=family, prior=prior)


@pytest.mark.parametrize(
    ("family", "prior"),
    [
        (None, (1e-3, 1e-3)),
        (None, (1, 1e-100)),
        (klucb.Binomial(trials=3), (1e-100, 1e-100)),
        (klucb.Poisson(), (1e-4, 1e-3)),
        (klucb.Exponential(), (1e-4, 1e-3)),
        (klucb.Exponential(), (2, 1e-3)),
        (klucb.NegativeBinomial(successes=2), (1e-4, 1e-4)),
        (klucb.NegativeBinomial(successes=2), (2, 1e-4)),
        (klucb.Gaussian(sigma=1), (1, 1e-20)),
    ],
)
def test_like_arms_win_alike_under_a_tiny_prior(family, prior):
    policy = klucb.Thompson(3, family=family, prior=prior, ties="first", seed=0)
    shares = np.bincount([policy.select() for _ in range(9000)], minlength=3) / 9000
    assert shares == pytest.approx([1 / 3] * 3, abs=0.02)


def test_like_arms_win_alike_in_a_family_of_tiny_shape():
    policy = klucb.Thompson(3, family=klucb.Gamma(shape=1e-4), ties="first", seed=0)
    policy.add_counts([1, 1, 1], [2, 2, 2])
    shares = np.bincount([policy.select() for _ in range(9000)], minlength=3) / 9000
    assert shares == pytest.approx([1 / 3] * 3, abs=0.02)


def test_a_tiny_prior_gives_the_exact_chance():
    """Beta(a, 1) is U^(1 / a), which beats Beta(b, 1) with the chance a / (a + b)."""
    policy = klucb.Thompson(2, prior=(1e-4, 1), ties="first", seed=0)
    policy.add_counts([0, 2e-4], [0, 2e-4])
    assert np.mean([policy.select() for _ in range(9000)]) == pytest.approx(3 / 4, abs=0.02)


def test_an_arm_whose_prior_has_no_rate_is_tried():
    policy = klucb.Thompson(2, family=klucb.Exponential(), prior=(1, 0), seed=0)
    policy.update(0, 5)
    assert policy.select() == 1


@pytest.mark.parametrize("means", [[1, 1, 1], [0.9, 0.8, 0.5]])
def test_leaps_under_a_tiny_prior_follow_a_plain_loop(means, rng):
    runs, prior, rows = 4000, 1e-3, np.arange(4000)
    totals = np.full((2, runs, 3), prior)
    for _ in range(150):
        logs = np.log(rng.gamma(totals + 1)) + np.log(rng.random(totals.shape)) / totals
        arms = (logs[0] - logs[1]).argmax(axis=1)
        totals[(rng.random(runs) >= np.take(means, arms)) * 1, rows, arms] += 1
    plain = totals.sum(axis=0) - 2 * prior
    policy = klucb.Thompson(3, prior=(prior, prior), ties="first")
    ours = klucb.simulate(policy, means, 150, runs=runs, seed=0).pulls
    for found, expected in [(ours, plain), (np.sort(ours), np.sort(plain))]:
        assert (abs((found - expected).mean(0)) < 4 * (found - expected).std(0) / runs**0.5).all()


def many_draws(name, rng, sums, counts, size):
    """Draws that rise with the mean, from the default posteriors."""
    shape = size, sums.size
    if name == "Gaussian":
        return rng.normal(sums / counts, 2 / counts**0.5, shape)
    if name == "Poisson":
        return rng.gamma(0.5 + sums, 1 / counts, shape)
    if name == "Gamma":
        return -rng.gamma(0.5 * counts, 1 / sums, shape)
    if name == "NegativeBinomial":
        return rng.beta(0.5 + sums, 2 * counts, shape)
    return rng.beta(1 + sums, 1 + counts - sums, shape)


FAMILIES = [
    *(klucb.Bernoulli(), klucb.Gaussian(sigma=2), klucb.Poisson(), klucb.Gamma(shape=0.5)),
    klucb.NegativeBinomial(successes=2),
]


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_among_many_arms_each_wins_as_often_as_it_should(family, rng):
    """Five arms of each kind: the most pulled, its close rivals, and arms that win from a tail."""
    counts = np.repeat([400.0, 900, 300, 60, 30, 12, 8, 5], 5)
    sums = np.repeat([0.7, 0.72, 0.68, 0.5, 0.4, 0.25, 0.1, 0.1], 5) * counts
    policy, n = klucb.Thompson(40, family=family, seed=0), 60_000
    policy.add_counts(sums, counts)
    ours = np.bincount([policy.select() // 5 for _ in range(n)], minlength=8)
    winners = many_draws(type(family).__name__, rng, sums, counts, n).argmax(axis=1)
    plain = np.bincount(winners // 5, minlength=8)
    assert (abs(ours - plain) <= 4.5 * np.sqrt(ours + plain)).all()


def test_among_many_arms_those_with_no_posterior_are_tried_alike():
    policy = klucb.Thompson(40, family=klucb.Poisson(), seed=0)
    policy.add_counts([5] * 37 + [0] * 3, [9] * 37 + [0] * 3)
    found = np.bincount([policy.select() for _ in range(3000)])
    assert found[:37].sum() == 0
    assert found[37:].min() > 880
