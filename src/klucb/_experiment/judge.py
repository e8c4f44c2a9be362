"""From totals to what a report says, for every kind of test. See docs/verdicts.md.

Arrays have an entry for each arm of one or more tests, which are its groups.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._arguments.labels import Label
from klucb._experiment.fixed_means import by_means
from klucb._experiment.known_shares import Misfit, by_shares
from klucb._experiment.periods import Ledger
from klucb._experiment.question import Comparison, Course, Marks, Question
from klucb._experiment.report import CLAIMS, LIFTS, Report, against_controls
from klucb._experiment.totals import Totals


class Findings(NamedTuple):
    """A report's arrays by name; marks for `best` and each of `CLAIMS`; and why any are missing."""

    estimates: dict[str, Floats]
    marks: dict[str, Marks]
    misfit: Misfit | None
    withheld: str | None  # for any other cause than a misfit

    def named(self, arms: Sequence[Label]) -> dict[str, Any]:
        """Return a single test's `best` arm or None, and a list of arms for each of `CLAIMS`."""
        lists = {x: [arms[i] for i in np.flatnonzero(self.marks[x]).tolist()] for x in self.marks}
        return {**lists, "best": next(iter(lists["best"]), None)}


def judge(totals: Totals, history: Ledger | Course, question: Question) -> Findings:
    """Compare the arms: by their shares if a ledger has them, and else as if means were fixed."""
    question = question.checked()
    if isinstance(history, Ledger):
        doubts, misfit = by_shares(totals, history, question)
    else:
        doubts, misfit = by_means(totals, history, question), None
    if question.void:
        doubts = [(question.void, _nothing(doubts[-1][1], question))]
    withheld, found = question.void, doubts[0][1]
    claims = _claims(found, question)
    for cause, found in doubts[1:]:
        if claims.any() and (claims != (left := _claims(found, question))).any():
            withheld, claims = cause, left  # a doubt can only take claims away
    estimates = dict(zip(("means", "lower", "upper"), found.own, strict=True))
    estimates |= against_controls(found.gaps, found.base, question.controls)
    if question.family.range[0] >= 0:  # no arm can lose more than all
        np.maximum(estimates[LIFTS[1]], -1, out=estimates[LIFTS[1]])
    marks = dict(zip(("best", *CLAIMS), claims, strict=True))
    return Findings(estimates, marks, misfit, withheld)


def _nothing(found: Comparison, asked: Question) -> Comparison:
    """Keep the estimates, with the widest bounds and no claim."""
    (low, high), none = asked.family.range, np.zeros_like(found.best)

    def widest(rows: Sequence[Floats], *ends: float) -> list[Floats]:
        return [rows[0], *(np.full(none.size, end) for end in ends)]

    gaps = widest(found.gaps, low - high, high - low)
    return Comparison(widest(found.own, low, high), gaps, widest(found.base, low, high), none, none)


def _claims(found: Comparison, asked: Question) -> Marks:
    """Return rows for `best` and `CLAIMS`. What the intervals and the verdict prove is proved."""
    groups, controls, best = asked.groups, asked.controls, found.best
    others, (_, least, most) = controls != np.arange(groups.size), found.gaps
    above, below = others & (least > 0), others & (most < 0)
    better, worse = (below, above) if asked.minimize else (above, below)
    beaten = found.beaten | worse | (~best & np.bincount(groups, best).astype(bool)[groups])
    beaten[controls[better]] = True
    alike = others & (np.maximum(-least, most) < (asked.margin or 0))
    return np.array([best, better, beaten, alike])


def report_of(
    arms: Sequence[Label],
    totals: Totals,
    history: Ledger | Course,
    question: Question,
    advice: str | None = None,
) -> Report:
    """Return a single test's findings under its labels, with `advice` if there is no verdict."""
    findings = judge(totals, history, question)
    named: dict[str, Any] = {"mismatch": None} | findings.named(arms) | findings.estimates
    if misfit := findings.misfit:
        where = "" if misfit.period is None else f" in period {misfit.period}"
        named["mismatch"] = misfit.reason(arms[misfit.arm], where)
    pending = history.pending if isinstance(history, Course) else None
    return Report(
        tuple(arms),
        totals.counts.copy(),
        np.zeros(len(arms), np.int64) if pending is None else pending.astype(np.int64),
        delta=float(question.delta),
        control=arms[question.controls[0]],
        margin=None if question.margin is None else float(question.margin),
        withheld=named["mismatch"] or findings.withheld,
        advice=advice if named["best"] is None else None,
        **named,
    )
