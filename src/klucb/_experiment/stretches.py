"""What an experiment keeps of the order of its rewards, so that drift cannot pass for a winner."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._arguments.labels import Label
from klucb._arguments.numbers import MOST_ROUNDS, whole
from klucb._experiment.periods import Places
from klucb._experiment.tallies import tallied
from klucb._support.state import State, field, numbers
from klucb.families import Family

# Every pair of arms is tallied if there are at most so many. Otherwise each arm is tallied against
# a few anchors: the first arm, which is the control, and those that have most lately led.
_MOST_PAIRS, _FEWEST_ANCHORS = 1024, 4
_REVERSED = np.array([1.0, -1.0, 1.0])  # a tally, from the other arm's side


def _length(arms: int, t: float) -> float:
    """Return the least rewards in a stretch that begins in round t.

    Short ones leave drift no room, but the arms must meet in them, and a policy pulls in bursts
    that grow with the arms and the rounds.
    """
    return max(arms * min(2 * arms, 16), math.sqrt(t))


class Stretches(NamedTuple):
    """Each arm's tallies over the stretches that have ended. It never changes."""

    arms: tuple[Label, ...]
    sums: Floats  # the policy's, when the last one ended
    counts: Floats
    anchors: list[int]
    tallies: Floats  # as `tallied` gives them, by anchor and arm
    due: float  # the round from which the next one may end
    searching: bool = False  # the policy had stopped when the last one ended, but with no verdict

    @classmethod
    def none(cls, arms: tuple[Label, ...]) -> Stretches:
        """Return the record before any has ended."""
        zeros = np.zeros(len(arms))
        return cls(arms, zeros, zeros, [], np.zeros((0, len(arms), 3)), _length(len(arms), 1))

    def of_arms(self, arms: tuple[Label, ...], counts: Floats) -> Stretches:
        """Follow the policy's arms. One whose count has fallen was removed, and added again."""
        if arms is self.arms:
            return self
        places = {arm: place for place, arm in enumerate(self.arms)}
        origins = np.array([places.get(arm, -1) for arm in arms])
        origins[counts < self.counts[origins]] = -1
        stays = origins >= 0
        moved = {old: new for new, old in enumerate(origins.tolist())}
        rows = [row for row, anchor in enumerate(self.anchors) if anchor in moved]
        return Stretches(
            arms,
            self.sums[origins] * stays,
            self.counts[origins] * stays,
            [moved[self.anchors[row]] for row in rows],
            self.tallies[rows][:, origins] * stays[:, np.newaxis],
            self.due,
            self.searching,
        )

    def against(self, sums: Floats, counts: Floats, family: Family, others: Places) -> Floats:
        """Return the tallies up to these totals, against the one arm in each row of `others`."""
        anchors = others[:, 0].tolist()
        earlier = self.tallies if anchors == self.anchors else np.array([*map(self._row, anchors)])
        return tallied(sums - self.sums, counts - self.counts, others, family, earlier)

    def _row(self, anchor: int) -> Floats:
        if anchor in self.anchors:
            return np.asarray(self.tallies[self.anchors.index(anchor)])
        row = np.zeros((len(self.arms), 3))
        row[self.anchors] = self.tallies[:, anchor] * _REVERSED
        return row

    def ended(
        self, sums: Floats, counts: Floats, family: Family, t: float, searching: bool
    ) -> Stretches:
        """End a stretch at these totals."""
        size = len(self.arms)
        if size * size <= _MOST_PAIRS:
            anchors = list(range(size))
        else:
            means = np.divide(sums, counts, out=np.full(size, -np.inf), where=counts > 0)
            anchors = list(dict.fromkeys([0, int(means.argmax()), *self.anchors]))
            anchors = anchors[: max(_MOST_PAIRS // size, _FEWEST_ANCHORS)]
        others = np.array(anchors)[:, np.newaxis].repeat(size, axis=1)
        tallies = self.against(sums, counts, family, others)
        due = t + _length(size, t)
        return Stretches(self.arms, sums, counts, anchors, tallies, due, searching)

    def state(self) -> State:
        """Return it as plain data, for the arms that it follows."""
        return {
            "sums": self.sums.tolist(),
            "counts": self.counts.tolist(),
            "anchors": list(self.anchors),
            "tallies": self.tallies.ravel().tolist(),
            "due": self.due,
            "searching": self.searching,
        }

    @classmethod
    def loaded(cls, state: State, arms: tuple[Label, ...]) -> Stretches:
        """Rebuild what `state` described."""
        size = len(arms)
        anchors = [whole("anchors", x, 0, size - 1) for x in field(state, "anchors", list)]
        tallies = numbers(state, "tallies", len(anchors) * size * 3, -math.inf, math.inf)
        sums = numbers(state, "sums", size, -math.inf, math.inf)
        counts = numbers(state, "counts", size, 0, MOST_ROUNDS)
        due = field(state, "due", int, float)
        if not 0 <= due <= 4 * MOST_ROUNDS:
            raise ValueError(f"due must be a round, got {due!r}")
        searching = field(state, "searching", bool)
        return cls(arms, sums, counts, anchors, tallies.reshape(-1, size, 3), due, searching)
