"""Putting a table before the judge, and saying what it found."""

import argparse
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._arguments.labels import unknown_arm
from klucb._cli.shares import shares_of
from klucb._experiment.fixed_means import DRIFT, leaders_of
from klucb._experiment.judge import Findings, judge, report_of
from klucb._experiment.known_shares import Misfit
from klucb._experiment.periods import Places, running, summary_of
from klucb._experiment.plot import plot_reports
from klucb._experiment.question import Course, Question
from klucb._experiment.report import comparisons, verdict
from klucb._experiment.shares import bounded
from klucb._experiment.tallies import tallied
from klucb._experiment.totals import Totals
from klucb._tables.table import Table
from klucb.families import Family


class Judged(NamedTuple):
    """A table's findings, and why any verdict is withheld."""

    question: Question
    periods: Floats  # as `summary_of` takes them
    findings: Findings
    withheld: str | None


def judged(table: Table, options: argparse.Namespace) -> Judged:
    """Judge each group as a split test would, or if no shares are given, as an experiment would."""
    family, delta = options.family, 0.05 if options.delta is None else options.delta
    controls = _controls(table, options.control)
    question = Question(table.groups, controls, family, delta, options.minimize, options.margin)
    whole = np.array([table.sums, table.sums, table.counts, table.squares])[:, np.newaxis]
    periods = table.dated.table.copy() if table.dated else whole
    if options.shares:
        try:
            bounded(family)
        except ValueError:
            raise ValueError(f"--shares needs a bounded --family, got {family!r}") from None
        periods[0] = shares_of(options.shares, table, options.exclude)
        findings = judge(*summary_of(periods, table.groups, family), question)
        reason = findings.misfit and _reason(findings.misfit, table, options)
        return Judged(question, periods, findings, reason or findings.withheld)
    periods[0] = 1  # unused
    question = question._replace(void=table.foreign)
    totals = Totals.of(table.sums, table.counts, table.squares, family)
    findings = judge(totals, _course(periods, family), question)
    reason = findings.withheld
    if reason == DRIFT:
        reason += '; if the dates do not matter, give --period ""'
    return Judged(question, periods, findings, reason)


def _course(periods: Floats, family: Family) -> Course:
    """Each period is a stretch, within which arms of unknown shares can be compared."""
    if periods.shape[1] == 1:
        return Course()
    return Course([partial(tallied, periods[1], periods[2], family=family)])


def _controls(table: Table, label: str | None) -> Places:
    if label is None:
        return leaders_of(np.zeros(len(table.arms)), table.groups)
    named = np.array(table.arms, object) == label.strip()
    controls = leaders_of(named.astype(float), table.groups)
    for group in table.groups[~named[controls]][:1]:
        arms = tuple(table.arms[i] for i in np.flatnonzero(table.groups == group))
        where = f" in group {table.group_names[group]!r}" if len(table.group_names) > 1 else ""
        raise unknown_arm(f"--control{where}", label, arms)
    return controls


def _reason(misfit: Misfit, table: Table, options: argparse.Namespace) -> str:
    group, advice = (
        table.groups[misfit.arm],
        "--exclude leaves out an arm that is no part of the test",
    )
    where = f" in group {table.group_names[group]!r}" if options.group else ""
    if table.dated and table.dated.header and misfit.period is not None:
        header, names, places, _ = table.dated
        where += f" in {header} {names[places[misfit.period, group]]!r}"
        advice = "if the shares changed, --shares can name a column of each row's"
    others = f"; likewise in {misfit.groups - 1} more groups" if misfit.groups > 1 else ""
    return f"{misfit.reason(table.arms[misfit.arm], where)}{others}; {advice}"


def mixed_baselines(table: Table, found: Judged) -> str | None:
    """Say so if one group's baseline is not another's, though that has it too."""
    arms = np.array(table.arms, object)
    others = [x for x in arms[found.question.controls][arms == arms[0]] if x != arms[0]]
    if not others:
        return None
    bases = f"{arms[0]!r} in one and {others[0]!r} in another"
    return f"each group's baseline is its own first arm: {bases}; --control names one for all"


def sentences(table: Table, found: Judged) -> tuple[str, str]:
    """Return the lines that follow a single test's table."""
    question, named = found.question, found.findings.named(table.arms)
    last = verdict(named["best"], question.delta, found.withheld)
    return " ".join(comparisons(table.arms[question.controls[0]], named, question.margin)), last


def draw(table: Table, found: Judged, known_shares: bool, ax: Any) -> None:
    """Draw a single test's differences, period by period."""
    assert table.dated
    family, reports = found.question.family, []
    for last, (totals, ledger) in enumerate(running(found.periods.swapaxes(0, 1), family)):
        history = ledger if known_shares else _course(found.periods[:, : last + 1], family)
        reports.append(report_of(table.arms, totals, history, found.question))
    plot_reports(reports, table.dated.names, ax).set_xlabel(table.dated.header, parse_math=False)
