"""A live test: a policy, and the pulls whose rewards have yet to arrive."""

from __future__ import annotations

import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, Generic

import numpy as np
from numpy.typing import ArrayLike

from klucb._arguments.arrays import Floats, within
from klucb._arguments.labels import Label, labelled_rewards, plain_label, unknown_arm
from klucb._arguments.numbers import MOST_ROUNDS, real, whole
from klucb._experiment.judge import report_of
from klucb._experiment.pending import completed
from klucb._experiment.question import Course, Question
from klucb._experiment.report import Report
from klucb._experiment.stretches import WAYS, Stretches
from klucb._experiment.totals import Totals
from klucb._policies.base import AnyL, Policy
from klucb._policies.contract import Handle
from klucb._support.naming import public
from klucb._support.state import State, check_header, field, header

# The list that `assign` returns, and its working arrays, take about 50 bytes a pull.
_LARGEST_BATCH = 10**8
_FORGETS = "a policy that forgets is for means that change, and then old rewards prove nothing"
_ADVICE = (
    "A policy that plays to earn seldom pulls the worse arms, so a verdict may never come. "
    'For one, use SplitTest(shares="adaptive"), or a policy that stops, such as TrackAndStop.'
)


@public
class Experiment(Generic[AnyL]):
    """Runs a policy where rewards come late and in batches. Threads may share one.

    Parameters
    ----------
    policy : Policy
        It is played, not copied.

    See Also
    --------
    klucb.SplitTest : To learn which arm is better, from many servers and under drift.
    klucb.simulate : Plays an experiment with a given delay and batch.

    Examples
    --------
    >>> import klucb
    >>> experiment = klucb.Experiment(klucb.KLUCBPlus(["old", "new"], ties="first"))
    >>> sorted(experiment.assign(4))
    ['new', 'new', 'old', 'old']
    >>> experiment.record("new", 1)
    >>> experiment.pending
    {'old': 2, 'new': 1}
    """

    def __init__(self, policy: Policy[AnyL]) -> None:
        if not isinstance(policy, Policy):
            raise TypeError(f"policy must be a policy such as klucb.KLUCB(2), got {policy!r}")
        self._policy, self._handle = policy, Handle(policy)
        self._pending: Counter[Label] = Counter()  # removed arms stay until they are settled
        self._batches = self._handle.batches()
        self._stretches = Stretches.none(policy.arms)

    @property
    def policy(self) -> Policy[AnyL]:
        """The policy, which has seen the recorded rewards and nothing else."""
        return self._policy

    @property
    def arms(self) -> tuple[AnyL, ...]:
        """The labels."""
        return self._policy.arms

    @property
    def pending(self) -> dict[Label, int]:
        """The pulls that await a reward, for each arm and any removed arm that still has some."""
        with self._handle.lock:
            return dict.fromkeys(self.arms, 0) | self._pending

    def assign(self, n: int = 1) -> list[AnyL]:
        """Return the arms for more pulls, and hold them as pending.

        An arm with no reward yet gets an equal share of what is pending. For the others, each
        pending reward is taken to be the arm's lower confidence bound.

        Parameters
        ----------
        n : int, default 1
            How many pulls, at most 10**8.

        Returns
        -------
        list of str or int
            A label for each.

        Examples
        --------
        >>> import klucb
        >>> experiment = klucb.Experiment(klucb.KLUCBPlus(["old", "new"], ties="first"))
        >>> experiment.assign(2)
        ['old', 'new']
        """
        chosen: list[AnyL]
        due = self._stretches.due
        if type(n) is int and n == 1 and (chosen := self._batches.one_more(self._pending, due)):
            return chosen
        n, policy = whole("n", n, 0, _LARGEST_BATCH), self._policy
        with self._handle.lock:
            self._review()
            positions = self._batches.plan(self._pending, n, self._stretches.searching)
            batch: list[AnyL] = np.array(policy.arms, dtype=object)[positions].tolist()
            given = zip(policy.arms, np.bincount(positions).tolist(), strict=False)
            self._set_pending({arm: self._pending[arm] + count for arm, count in given if count})
            return batch

    def _review(self) -> None:
        """End a stretch if one is due. Only `assign` does, so a batch may be recorded in any order.

        A search that has stopped pulls only its answer, and would starve a report that is not yet
        sure of that. So it goes on for as long as the report has no verdict.
        """
        (stretches, sums, counts), t = self._so_far(), self._policy.t
        if t >= stretches.due:
            delta = self._handle.stopped_at
            searching = delta is not None and self.report(delta).best is None
            family = self._policy.family
            totals = completed(sums, counts, self._waiting(), family)
            stretches = stretches.ended(*totals, family, t, searching)
        self._stretches = stretches

    def _so_far(self) -> tuple[Stretches, Floats, Floats]:
        """Return the stretches of the present arms, and their totals. The caller holds the lock."""
        sums, counts = self._handle.totals()
        return self._stretches.of_arms(self.arms, counts), sums, counts

    def _waiting(self) -> Floats:
        return np.array([self._pending[arm] for arm in self.arms], float)

    def record(self, arm: Label, reward: float) -> None:
        """Settle one pending pull. A removed arm's reward is accepted, and teaches nothing.

        Parameters
        ----------
        arm : str or int
            The label of an arm that has a pull pending.
        reward : float
            In the family's range.

        Examples
        --------
        >>> import klucb
        >>> experiment = klucb.Experiment(klucb.KLUCBPlus(["old", "new"], ties="first"))
        >>> arms = experiment.assign(2)
        >>> experiment.record("new", 1)
        >>> experiment.pending
        {'old': 1, 'new': 0}
        """
        if self._batches.one_less(self._pending, arm, reward):
            return
        arm, policy = plain_label("arm", arm), self._policy
        with self._handle.lock:
            self._check_pending("arm", arm, 1)
            if arm in self._handle.positions:
                self._settle({arm: 1}, policy.update, arm, reward)
            else:
                within("reward", np.array([real("reward", reward)]), *self._handle.reward_range)
                self.cancel(arm)

    def record_many(self, arms: Iterable[Label], rewards: ArrayLike) -> None:
        """Settle pending pulls in order: all of them, or after an error none.

        Parameters
        ----------
        arms : iterable of str or int
            The label of each pull.
        rewards : array_like
            The reward of each.

        Examples
        --------
        >>> import klucb
        >>> experiment = klucb.Experiment(klucb.KLUCBPlus(["old", "new"], ties="first"))
        >>> arms = experiment.assign(2)
        >>> experiment.record_many(arms, [0, 1])
        >>> experiment.policy.sums
        array([0., 1.])
        """
        labels, values = labelled_rewards(arms, rewards)
        settled = Counter(labels)
        with self._handle.lock:
            for arm, count in settled.items():
                self._check_pending("arms", arm, count)
            positions = self._handle.positions
            if not settled.keys() <= positions.keys():
                current = np.array([arm in positions for arm in labels])
                within("rewards", values[~current], *self._handle.reward_range)
                labels, values = [arm for arm in labels if arm in positions], values[current]
            self._settle(settled, self._policy.update_many, labels, values)

    def cancel(self, arm: Label, n: int = 1) -> None:
        """Drop pending pulls that will never report.

        Parameters
        ----------
        arm : str or int
            The arm's label.
        n : int, default 1
            How many.

        Examples
        --------
        >>> import klucb
        >>> experiment = klucb.Experiment(klucb.KLUCBPlus(["old", "new"], ties="first"))
        >>> arms = experiment.assign(2)
        >>> experiment.cancel("old")
        >>> experiment.pending
        {'old': 0, 'new': 1}
        """
        arm, n = plain_label("arm", arm), whole("n", n, 0)
        with self._handle.lock:
            self._check_pending("arm", arm, n)
            self._set_pending({arm: self._pending[arm] - n})

    def _check_pending(self, name: str, arm: Label, n: int) -> None:
        if arm not in self._pending and arm not in self._handle.positions:
            raise unknown_arm(name, arm, self.arms)
        if n > self._pending[arm]:
            raise ValueError(
                f"arm {arm!r} must have a pending pull for each one settled, "
                f"got {n} with {self._pending[arm]} pending"
            )

    def _set_pending(self, counts: Mapping[Label, int]) -> None:
        dict.update(self._pending, counts)  # one call in C, which Ctrl-C cannot split
        for arm, count in counts.items():
            if not count:
                del self._pending[arm]

    def _settle(
        self, settled: Mapping[Label, int], update: Callable[..., None], *data: Any
    ) -> None:
        """Settle pulls and call their update. After an error or Ctrl-C, both or neither stand."""
        before, t = {arm: self._pending[arm] for arm in settled}, self._policy.t
        after = {arm: before[arm] - n for arm, n in settled.items()}
        try:
            dict.update(self._pending, after)  # each keeps its place, in case of a refusal
            update(*data)
        except BaseException:
            if self._policy.t == t:
                self._set_pending(before)
            raise
        self._set_pending({arm: self._pending[arm] for arm in settled})

    def add_arm(self, arm: Label) -> None:
        """Add an unplayed arm.

        Parameters
        ----------
        arm : str or int
            A new label.

        Examples
        --------
        >>> import klucb
        >>> experiment = klucb.Experiment(klucb.KLUCBPlus(["old", "new"], ties="first"))
        >>> experiment.add_arm("bold")
        >>> experiment.arms
        ('old', 'new', 'bold')
        """
        self._policy.add_arm(arm)

    def remove_arm(self, arm: Label) -> None:
        """Stop assigning an arm. Its pending pulls can still be recorded or cancelled.

        Parameters
        ----------
        arm : str or int
            The label of any arm but the only one.

        Examples
        --------
        >>> import klucb
        >>> experiment = klucb.Experiment(klucb.KLUCBPlus(["old", "new"], ties="first"))
        >>> experiment.remove_arm("old")
        >>> experiment.assign(2)
        ['new', 'new']
        """
        self._policy.remove_arm(arm)

    def report(self, delta: float = 0.05) -> Report:
        """Return each arm's mean and difference from the first, and the best arm if one is clear.

        Parameters
        ----------
        delta : float, default 0.05
            The greatest chance of ever naming a wrong arm, however often you look.

        Returns
        -------
        Report
            It makes no claim that drift or the pending pulls could explain, and none under a
            policy that forgets. `withheld` then says why.

        Examples
        --------
        >>> import klucb
        >>> experiment = klucb.Experiment(klucb.KLUCBPlus(["old", "new"], ties="first"))
        >>> experiment.policy.add_counts([40, 120], [1000, 1000])
        >>> experiment.report().best
        'new'
        """
        handle, family = self._handle, self._policy.family
        with handle.lock:
            stretches, sums, counts = self._so_far()
            arms, pending = stretches.arms, self._waiting()
            changes = handle.added, handle.removed
        totals, waits = completed(sums, counts, pending, family), pending.any()
        tallies = [partial(stretches.against, way, *totals, family) for way in range(WAYS)]
        if not (waits or stretches.counts.any()):  # all the rewards are of one stretch
            tallies.clear()
        course = Course(tallies, pending, totals if waits else None, *changes)
        question = Question.of_one(len(arms), 0, family, delta)
        if handle.forgets:
            question = question._replace(void=_FORGETS)
        advice = None if handle.engine_stops else _ADVICE
        return report_of(arms, Totals.of(sums, counts, None, family), course, question, advice)

    def _simulated(self) -> Policy[AnyL]:
        """Return the policy, for the simulator to play as this experiment would."""
        for name in ("assign", "record"):
            if name in vars(self) or getattr(type(self), name) is not getattr(Experiment, name):
                raise TypeError(
                    f"policy must not override Experiment.{name}, which the simulator does not "
                    f"call, got a {type(self).__name__} that does"
                )
        if waiting := sum(self._pending.values()):
            raise ValueError(f"policy must be unplayed, got an Experiment with {waiting} pending")
        return self._policy

    def _export(self, policy: Any) -> State:
        """Return the state, given the policy's part of it. The caller holds the lock."""
        pending = [[arm, count] for arm, count in self._pending.items() if count]
        state = {"policy": policy, "pending": pending, "removed": self._handle.removed}
        stretches = self._so_far()[0]
        if stretches.counts.any():
            state["stretches"] = stretches.state()
        return header("Experiment") | state

    def _import(self, state: State, policy: Policy) -> None:
        check_header(state)
        Experiment.__init__(self, policy)
        self._handle.removed = whole("removed", field(state, "removed", int), 0, MOST_ROUNDS)
        if "stretches" in state:
            self._stretches = Stretches.loaded(field(state, "stretches", dict), policy.arms)
        for entry in field(state, "pending", list):
            if type(entry) is not list or len(entry) != 2:
                raise ValueError(f"pending must hold [arm, count] pairs, got {reprlib.repr(entry)}")
            arm = plain_label("pending arms", entry[0])
            if arm in self._pending:
                raise ValueError(f"pending must name each arm once, got {arm!r} twice")
            self._pending[arm] = whole("pending counts", entry[1], 1, MOST_ROUNDS)

    def __getstate__(self) -> State:
        with self._handle.lock:  # the policy's state must be of the same moment as ours
            return self._export(self._policy.__reduce__()[1:])

    def __setstate__(self, state: State) -> None:
        (kind,), saved = state["policy"]
        policy = kind.__new__(kind)
        policy.__setstate__(saved)
        self._import(state, policy)

    def __repr__(self) -> str:
        return f"<Experiment of {self._policy!r} with {sum(self.pending.values())} pending>"
