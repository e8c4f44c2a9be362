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
WAYS = 2
_REVERSED = np.array([1.0, -1.0, 1.0])  # a tally, from the other arm's side


def _length(arms: int, t: float) -> float:
    """Return the least rewards in a stretch that begins in round t.

    Short ones leave drift no room, but the arms must meet in them, and a policy pulls in bursts
    that grow with the arms and the rounds.
    """
    return max(arms * min(2 * arms, 16), math.sqrt(t))


class Stretches(NamedTuple):
    """Each arm's tallies over the stretches that have ended. It never changes.

    The first axis of each array has the two `WAYS` to count a pull: when its reward is recorded,
    and when it is assigned. Those are the first two rows that `completed` gives.
    """

    arms: tuple[Label, ...]
    sums: Floats  # when the last one ended
    counts: Floats
    anchors: list[int]
    tallies: Floats  # as `tallied` gives them, by anchor and arm
    due: float  # the round from which the next one may end
    searching: bool = False  # the policy had stopped when the last one ended, but with no verdict

    @classmethod
    def none(cls, arms: tuple[Label, ...]) -> Stretches:
        """Return the record before any has ended."""
        size = len(arms)
        zeros = np.zeros((WAYS, size))
        return cls(arms, zeros, zeros, [], np.zeros((WAYS, 0, size, 3)), _length(size, 1))

    def of_arms(self, arms: tuple[Label, ...], counts: Floats) -> Stretches:
        """Follow the policy's arms. One whose count has fallen was removed, and added again."""
        if arms is self.arms:
            return self
        places = {arm: place for place, arm in enumerate(self.arms)}
        origins = np.array([places.get(arm, -1) for arm in arms])
        origins[counts < self.counts[0, origins]] = -1
        stays = origins >= 0
        moved = {old: new for new, old in enumerate(origins.tolist())}
        rows = [row for row, anchor in enumerate(self.anchors) if anchor in moved]
        return self._replace(
            arms=arms,
            sums=self.sums[:, origins] * stays,
            counts=self.counts[:, origins] * stays,
            anchors=[moved[self.anchors[row]] for row in rows],
            tallies=self.tallies[:, rows][:, :, origins] * stays[:, np.newaxis],
        )

    def against(
        self, way: int, sums: Floats, counts: Floats, family: Family, others: Places
    ) -> Floats:
        """Return the tallies up to these totals, against the one arm in each row of `others`."""
        anchors, earlier = others[:, 0].tolist(), self.tallies[way]
        if anchors != self.anchors:
            earlier = np.array([self._row(earlier, anchor) for anchor in anchors])
        latest = sums[way] - self.sums[way], counts[way] - self.counts[way]
        return tallied(*latest, others, family, earlier)

    def _row(self, tallies: Floats, anchor: int) -> Floats:
        if anchor in self.anchors:
            return np.asarray(tallies[self.anchors.index(anchor)])
        row = np.zeros((len(self.arms), 3))
        row[self.anchors] = tallies[:, anchor] * _REVERSED
        return row

    def ended(
        self, sums: Floats, counts: Floats, family: Family, t: float, searching: bool
    ) -> Stretches:
        """End a stretch at these totals."""
        size = len(self.arms)
        if size * size <= _MOST_PAIRS:
            anchors = list(range(size))
        else:
            means = np.divide(sums[0], counts[0], out=np.full(size, -np.inf), where=counts[0] > 0)
            anchors = list(dict.fromkeys([0, int(means.argmax()), *self.anchors]))
            anchors = anchors[: max(_MOST_PAIRS // size, _FEWEST_ANCHORS)]
        others = np.array(anchors)[:, np.newaxis].repeat(size, axis=1)
        tallies = np.array([self.against(way, sums, counts, family, others) for way in range(WAYS)])
        due = t + _length(size, t)
        return Stretches(self.arms, sums[:WAYS], counts[:WAYS], anchors, tallies, due, searching)

    def state(self) -> State:
        """Return it as plain data, for the arms that it follows."""
        arrays = {"sums": self.sums, "counts": self.counts, "tallies": self.tallies}
        state: State = {name: array.ravel().tolist() for name, array in arrays.items()}
        return state | {"anchors": list(self.anchors), "due": self.due, "searching": self.searching}

    @classmethod
    def loaded(cls, state: State, arms: tuple[Label, ...]) -> Stretches:
        """Rebuild what `state` described."""
        size, due = len(arms), field(state, "due", int, float)
        if not 0 <= due <= 4 * MOST_ROUNDS:
            raise ValueError(f"due must be a round, got {due!r}")
        anchors = [whole("anchors", x, 0, size - 1) for x in field(state, "anchors", list)]

        def array(name: str, *shape: int) -> Floats:
            return numbers(state, name, math.prod(shape), -math.inf, math.inf).reshape(shape)

        sums, counts = array("sums", WAYS, size), array("counts", WAYS, size)
        tallies = array("tallies", WAYS, len(anchors), size, 3)
        return cls(arms, sums, counts, anchors, tallies, due, field(state, "searching", bool))
