"""The KL-UCB index and its best arm, for arrays of bandits."""

from klucb._indices.direct import index, select

__all__ = ["index", "select"]
