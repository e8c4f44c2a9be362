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
