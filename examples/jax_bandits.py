"""A thousand KL-UCB bandits at once, in one `jax.lax.scan`. It needs JAX.

python examples/jax_bandits.py
"""

import jax
import jax.numpy as jnp

import klucb
from klucb.adapters.jax import select

MEANS, RUNS, HORIZON = jnp.array([0.5, 0.4, 0.3, 0.2]), 1000, 1000
Totals = tuple[jax.Array, jax.Array]


def play_round(totals: Totals, key: jax.Array) -> tuple[Totals, jax.Array]:
    """Pull one arm of one bandit, and return its new totals and the regret."""
    sums, counts = totals
    arm = select(sums, counts)
    reward = jax.random.bernoulli(key, MEANS[arm])
    return (sums.at[arm].add(reward), counts.at[arm].add(1)), MEANS.max() - MEANS[arm]


def regret(key: jax.Array) -> jax.Array:
    """Play one bandit to the horizon."""
    unplayed = jnp.zeros(MEANS.size), jnp.zeros(MEANS.size)
    return jax.lax.scan(play_round, unplayed, jax.random.split(key, HORIZON))[1].sum()


if __name__ == "__main__":
    regrets = jax.jit(jax.vmap(regret))(jax.random.split(jax.random.key(0), RUNS))
    simulated = klucb.simulate(klucb.KLUCB(4), MEANS, HORIZON, runs=RUNS, seed=0)
    print(f"Mean regret:\nscan {regrets.mean():.2f}\nklucb.simulate {simulated.mean[-1]:.2f}")
