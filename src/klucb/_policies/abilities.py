"""The abilities that only some policies have."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

import numpy as np

from klucb._arguments.arrays import Floats, doubles
from klucb._arguments.labelled import ByArm
from klucb._arguments.numbers import MOST_ROUNDS, whole
from klucb._policies.base import AnyL, Policy
from klucb._policies.engines.base import Engine
from klucb._policies.engines.drift import RecentEngine
from klucb._policies.engines.stopping import StoppingEngine
from klucb._support.state import State, field

Stopping = Literal["proven", "heuristic"]


class Slates(Policy[AnyL]):
    """A policy that can rank its arms."""

    def select_top(self, k: int) -> list[AnyL]:
        """Return the k best arms, best first.

        Parameters
        ----------
        k : int
            From 1 to the number of arms.

        Returns
        -------
        list of str or int
            Their labels.

        Examples
        --------
        >>> import klucb
        >>> policy = klucb.KLUCB(["red", "blue"])
        >>> policy.add_counts([5, 0], [10, 89])
        >>> policy.select_top(2)
        ['red', 'blue']
        """
        with self._lock:
            k = whole("k", k, 1, len(self._labels))
            engine = self._choosing(self._chooser) if self._chooses_in_python else self._engine
            with self._drawing():
                return [self.arms[position] for position in self._choosing(engine.choose_top, k)]


class Indices(Slates[AnyL]):
    """A policy that pulls the arm with the largest index."""

    _sign: ClassVar[int] = 1  # -1 if the least index wins

    def indices(self) -> Floats:
        """Return each arm's index, exactly as `select` compares them.

        Returns
        -------
        ndarray
            One for each arm, in the order of `arms`.

        Examples
        --------
        >>> import klucb
        >>> policy = klucb.KLUCB(["red", "blue"])
        >>> policy.add_counts([5, 0], [10, 89])
        >>> policy.indices().round(4)
        array([0.8879, 0.0504])
        """
        with self._lock:
            return self._sign * self._choosing(self._engine.all_scores)

    def _chooser(self) -> Engine:
        """Return an engine that chooses by a subclass's `indices`."""
        engine, values = Engine(*self._common(len(self._labels), self._generator)), self.indices()
        scores = doubles("indices()", values)
        if scores.shape != (engine.size,) or np.isnan(scores).any():
            raise ValueError(f"indices() must return a number for each arm, got {values!r}")
        engine.set_scores(self._sign * scores)
        return engine


class Recent(Indices[AnyL]):
    """A policy that plays by its recent rewards alone."""

    _engine: RecentEngine

    @property
    def counts(self) -> Floats:
        """A copy of each arm's recent pulls, in the order of `arms`."""
        with self._lock:
            return self._engine.recent_counts.copy()

    @property
    def sums(self) -> Floats:
        """Each arm's recent total reward, in the order of `arms`."""
        with self._lock:
            return self._engine.recent_sums()


class Totals(Policy[AnyL]):
    """A policy that needs nothing of the past but each arm's sum and count."""

    def add_counts(self, sums: ByArm, counts: ByArm) -> None:
        """Add totals gathered elsewhere.

        Parameters
        ----------
        sums, counts : array_like or mapping
            The total reward and the pulls to add to each arm. A mapping, a pandas Series or an
            xarray array is matched to the arms by label. Anything else is taken in their order.

        See Also
        --------
        klucb.Policy.update_many : Record the rewards themselves, if you have them.

        Examples
        --------
        >>> import klucb
        >>> policy = klucb.KLUCB(["red", "blue"])
        >>> policy.add_counts([5, 0], [10, 89])
        >>> policy.t
        100
        """
        with self._lock:
            engine, (sums, counts) = self._engine, self._checked_totals(sums, counts, self._labels)
            added = float(counts.sum())
            if engine.t - 1 + added > MOST_ROUNDS:
                raise ValueError(f"counts must total at most 2**53 in all, got {added!r} more")
            sums, counts = engine.sum_array + sums, engine.count_array + counts
            # Each part is in range, so only the additions' rounding can take a sum out of it.
            sums = np.clip(sums, engine.low * counts, engine.high * counts)
            engine.set_totals(sums, counts, engine.t + added)


class Search(Totals[AnyL]):
    """A policy that looks for the best arms, and stops."""

    @property
    def done(self) -> bool:
        """Whether `best` has reached the confidence asked for."""
        with self._lock:
            return self._engine.done

    @property
    def best(self) -> list[AnyL]:
        """The arms sought, highest mean first: the answer once `done`, and a guess until then."""
        with self._lock:
            counts = self.counts
            means = np.divide(
                self.sums, counts, out=np.full(counts.size, -np.inf), where=counts > 0
            )
            outside = np.ones(counts.size)
            outside[self._answers()] = 0
            order = np.lexsort((-means, outside))
            return [self.arms[position] for position in order[: self._settings.get("top", 1)]]

    def _answers(self) -> list[int]:
        """Return the positions of the answer, or none until it is done."""
        raise NotImplementedError


class Chernoff(Search[AnyL]):
    """A search that stops once the leader beats each other arm. It has a delta and a threshold."""

    _engine: StoppingEngine

    def _searcher(self, size: int, generator: np.random.BitGenerator, *rule: Any) -> StoppingEngine:
        """Return an unplayed engine, whose rule is a delta and whether to use the proven level."""
        raise NotImplementedError

    def _answers(self) -> list[int]:
        return [self._engine.leader] if self.done else []

    def _stopped_at(self) -> float | None:
        proved = self._engine.done and self._settings["threshold"] == "proven"
        return self._settings["delta"] if proved else None

    def _build(self, size: int, generator: np.random.BitGenerator) -> StoppingEngine:
        proven = self._settings["threshold"] == "proven"
        return self._searcher(size, generator, self._settings["delta"], proven)

    def _stand_in(self, engine: Engine, size: int) -> StoppingEngine:
        # Guessed rewards must not end the search.
        return self._searcher(size, engine.bit_generator, 0, True)

    def _memory(self) -> State:
        return {"answer": [*self._answers(), None][0]}

    def _recall(self, engine: Any, memory: State) -> None:
        if (answer := field(memory, "answer", int, type(None))) is not None:
            engine.leader, engine.done = whole("answer", answer, 0, engine.size - 1), True

    def _rearrange(self, memory: State, origins: list[int]) -> State:
        return {"answer": None}  # the new engine has already judged its totals


def checked_stopping(threshold: Stopping) -> Stopping:
    """Return the name of a stopping threshold."""
    if threshold not in ("proven", "heuristic"):
        raise ValueError(f"threshold must be 'proven' or 'heuristic', got {threshold!r}")
    return threshold
