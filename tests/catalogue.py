"""One of each kind of policy, for the tests that all must pass."""

import inspect
from functools import partial

import klucb
from klucb._policies.contract import STORABLE

# Every kind in the registry, given those of these keywords that it takes.
KEYWORDS = {"horizon": 500, "discount": 0.97, "window": 23, "top": 2}
POLICIES = {
    name: partial(
        kind, **{k: KEYWORDS[k] for k in inspect.signature(kind).parameters.keys() & KEYWORDS}
    )
    for name, kind in STORABLE.items()
} | {
    "KLUCB": partial(klucb.KLUCB, alpha=0.5, c=1),
    "Poisson": partial(klucb.KLUCB, family=klucb.Poisson()),
    "grid": partial(klucb.EmpiricalKLUCB, grid=4),
    "nonparametric": partial(klucb.IMED, nonparametric=True),
    "NPTS": partial(klucb.Thompson, nonparametric=True),
    "binarized": partial(klucb.Thompson, binarize=True),
}
# Those whose choices follow from their rewards, once ties go to the first arm.
FIXED = {name: make for name, make in POLICIES.items() if not make.func._draws}
LABELS = ["café", 7, "7", -(2**70)]


def running(make, **options):
    """An experiment with rewards, pending pulls and a removed arm."""
    experiment = klucb.Experiment(make(LABELS, **{"seed": 0} | options))
    play(experiment.policy, 40)
    experiment.assign(30)
    experiment.remove_arm(7)
    return experiment


def play(policy, rounds):
    """Play on fixed, irregular rewards, and return the choices."""
    path = []
    for _ in range(rounds):
        path.append(policy.select())
        step = int(policy.t) * 7 + policy.arms.index(path[-1])
        policy.update(path[-1], [0, 1, 0, 0.3, 1, 0, 0, 0.9, 1, 0, 0][step * step % 11])
    return path
