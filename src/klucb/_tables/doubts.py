"""Doubts about rows that could be read. One that would change the numbers stops."""

import unicodedata
from collections import Counter
from collections.abc import Iterator

import numpy as np

from klucb._arguments.arrays import Floats
from klucb._arguments.errors import shown
from klucb._core.ufuncs import kl
from klucb._experiment.totals import takes_squares
from klucb._tables import words
from klucb._tables.choice import Choice
from klucb._tables.column import Column, Ints, Marks, joint, repeats
from klucb._tables.field import Field
from klucb._tables.measures import paired
from klucb._tables.request import Request
from klucb._tables.rows import Rows
from klucb._tables.series import blanks, look_cumulative, other_labels
from klucb._tables.summaries import AVERAGES, TOTAL_WORDS, says_total
from klucb.families import Family

# The cause, and each answer but that the rows are to be read as written.
Doubt = tuple[str, list[Request]]


def _halves(groups: Ints, totals: Floats, slack: Floats | float = 1e-9) -> Marks:
    """Mark each entry that is the sum of two or more others: all those of its group."""
    others = np.array([np.bincount(groups, column)[groups] for column in totals]) - totals
    equal = (np.abs(others - totals) <= slack * np.abs(totals)).all(axis=0)
    return np.asarray(equal & (totals[-1] > 0) & (np.bincount(groups)[groups] > 2))


def of_arms(
    arms: list[str], groups: Ints, totals: Floats, rounded: bool, request: Request
) -> Iterator[Doubt]:
    """An arm may be a total, whatever it is called: that of all others, or of those above.

    A control with half the traffic is about the others' sum too, so one of the two numbers must be
    exactly that. A total may have fewer distinct visitors, or come from a `rounded` rate.
    """
    marks = _halves(groups, totals, np.array([[0.05], [1e-9]] if rounded else [[1e-9], [1e-9]]))
    marks |= _halves(groups, totals, np.array([[1e-9], [0.05]])) & (totals[0] > 10) & ~groups.any()
    above = np.isclose(2 * totals[1], totals[1].cumsum(), 1e-9, 0) & (totals[1] > 0)
    above &= np.isclose(2 * totals[0], totals[0].cumsum(), 0.05 if rounded else 1e-9, 0)
    marks[2:] |= above[2:] & ~groups.any()
    found = {arms[i]: "is the others' sum" for i in np.flatnonzero(marks)[:1]}
    if len(arms) > 2 and (largest := arms[totals[1].argmax()]).casefold() in TOTAL_WORDS:
        found.setdefault(largest, "has the most trials")
    if len(arms) > 2 and arms[-1].casefold() in AVERAGES:
        found[arms[-1]] = "comes last"
    named = [*filter(says_total, arms)] if "total" in "".join(arms).lower() else []
    for arm in (x for x in named if 3 * totals[1, arms.index(x)] == totals[1].sum() and arms[4:]):
        yield (
            f"the other rows add up to twice {arm!r}, as in an outline; give each level a column",
            [],
        )
    for arm, sign in (dict.fromkeys(named, "is less than the others' sum") | found).items():
        if arm not in request.exclude:
            yield f"{arm!r} {sign}, so it may be a summary and no arm", [request.without(arm)]


def of_remarks(rows: Rows, request: Request) -> Iterator[Doubt]:
    """A label that comes once, beside empty cells, may be a remark or the rest of the header."""
    if not (empty := blanks(rows, {""}).all(axis=0)).any():
        return
    arms = rows.columns["arm"]
    if (lone := empty & (np.bincount(arms.places, rows.times) == 1)[arms.places]).any():
        labels = arms.only(lone).cells
        doubt = f"{rows.line(lone)}: {labels[0]!r} has no numbers, so it may be a remark and no arm"
        yield doubt, [request._replace(exclude=(*request.exclude, *labels[:20]))]


def of_labels(labels: list[str]) -> Iterator[str]:
    """Labels may differ only in their style."""
    text = "\0".join(labels) + "\0"
    plain = unicodedata.normalize("NFKC", text).casefold().replace(".\0", "\0")
    if plain != text and len(folded := Counter(styles := plain.split("\0"))) < len(styles):
        twins = [label for label, style in zip(labels, styles, strict=False) if folded[style] > 1]
        yield f"{shown(twins)} differ only in case or style, and were kept apart"


def of_family(
    outcomes: Floats, entries: Ints, sums: Floats, counts: Floats, family: Family
) -> str | None:
    """A family that fixes the variance may not fit the outcomes that add up to these arms."""
    (low, high), (totals, times) = family.range, outcomes
    if takes_squares(family):
        return None
    with np.errstate(all="ignore"):
        means = np.clip(np.nan_to_num(sums / counts, nan=max(low, 0)), low, high)
        room = np.minimum(means - low, high - means)
        step = 1e-4 * np.where(room < np.inf, room, 1 + np.abs(means))
        variances = step * step / (2 * kl(means, means + step, family=family))
        excess = np.nansum(times * (totals / times - means[entries]) ** 2 / variances[entries])
        # A ratio of variances is as noisy as the rarer of the rewards and the events in them.
        ratio, size = excess / counts.sum(), np.nansum(counts * np.minimum(room**2 / variances, 1))
    if family._positive and times[totals == 0].sum() > 0.05 * counts.sum():
        fault = f"{times[totals == 0].sum() / counts.sum():.0%} of them are 0, which it never pays"
    elif size and ratio > 1.25 + 10 / np.sqrt(size):
        fault = f"their variance is {ratio:.3g} times what it allows"
    else:
        return None
    advice = "cap them, and use --family bounded:low=X,high=Y"
    return f"the outcomes do not fit {family!r}, as {fault}; {advice}"


def of_values(choice: Choice, rows: Rows, request: Request) -> Iterator[Doubt]:
    """Small fractions may be means. Fractional conversions are usual, but some reach 1."""
    (sums, counts), value = rows.totals, choice.roles[choice.holds]
    if choice.holds != "successes" or request.successes or not (sums % 1).any():
        return
    # Means are up to 10 as rewards, and up to 100 as marks or per cent.
    small = np.abs(sums).max() < 1 if words.is_plural(value.header) else np.abs(sums).max() <= 10
    rated = any(words.is_rate_of(field.header, value.header) for field in choice.unused)
    if small and counts.max() > 1 and not rated and "trials" in choice.roles:
        answers = [request._replace(rate=value.name), request._replace(successes=value.name)]
        yield f"{value.header!r} may be each arm's mean, or its total", answers


def visitors_of(choice: Choice) -> Field | None:
    """Return what names a log's visitors: a header that says so, or cells that keep to one arm."""
    arm, found = choice.roles["arm"].sample, []
    for field in choice.unused if choice.log and "visitor" not in choice.roles else ():
        fine = len(field.sample.cells) > 2 * len(arm.cells) and not words.is_segment(field.header)
        named = words.is_visitor(field.header) and (fine or words.is_id(field.header))
        fine &= field.kind == "text" or words.is_id(field.header)
        nested = fine and repeats(joint(field.sample, arm)) == repeats(field.sample.places)
        if not field.constant and (nested or named):
            found.append(field)
    return min(
        found, key=lambda x: (not words.is_person(x.header), x.numbering, -x.variety), default=None
    )


def of_log(choice: Choice, rows: Rows, request: Request) -> Iterator[Doubt]:
    """A log may repeat its visitors, or be no log but counts of outcomes."""
    grid, value = rows.grid, choice.roles["outcome"]
    if key := visitors_of(choice):
        keys = grid.hashes[key.place]
        places = [choice.roles[x].place for x in ("group", "arm") if x in choice.roles]
        *group, arms = (column.places for column in grid.read(places))
        named = keys != hash("")
        keys = (keys + group[0] if group else keys)[named]
        count = repeats(keys)
        # If every arm meets the same items, once each, no arm's own rows are repeated.
        shared = count >= 0.9 * keys.size * (1 - 1 / max(arms.max() + 1, 2))
        if count and (not shared or repeats(keys * 3**20 + arms[named])):
            doubt = f"{key.header!r} repeats in {count} of the rows, so they may not be independent"
            yield doubt, [request._replace(visitor=key.name)]
    for other in choice.unused if value.binary or request.failure is not None else ():
        if other.count and not other.binary and paired(grid, choice.fields, value, other):
            doubt = f"{other.header!r} may count the trials that had each {value.header!r}"
            yield doubt, [request._replace(outcome=value.name, trials=other.name)]


def of_totals(choice: Choice, rows: Rows, request: Request, family: Family) -> Iterator[Doubt]:
    """An arm's several rows may hold its own total, several measures, or running totals."""
    entries = joint(*rows.labels())
    if not repeats(entries):
        return
    entries, labels = np.unique(entries, return_inverse=True)[1], other_labels(rows, choice)
    for field, column in labels.items():
        keys, parts = np.unique(entries * len(column.cells) + column.places, return_inverse=True)
        owners, cells = np.divmod(keys, len(column.cells))
        totals = np.array([np.bincount(parts, x) for x in rows.totals], float)  # by arm and label
        cell = _subtotal(owners, Column(column.cells, cells), totals)
        if cell is not None and not (field is choice.dates and any(map(str.isdigit, cell))):
            doubt = f"the rows whose {field.header!r} is {cell!r} may be their arms' totals"
            yield doubt, [request.without(cell)]
        firsts = np.searchsorted(owners, owners)
        split = entries.size > keys.size > owners[-1] + 1 and choice.holds != "outcome"
        if split and field is not choice.dates and (totals == totals[:, firsts]).all():
            doubt = f"each {field.header!r} has the same totals, so they may be the same trials"
            yield doubt, [request._replace(group=field.name)] if request.group is None else []
    halves = 0 if labels or request.cumulative else _halves(entries, rows.totals).sum()
    if 2 * halves > entries.max() + 1:
        yield "most arms have a row that is the sum of their others; delete it if it is a total", []
    if measure := _measured_twice(entries, labels, choice, rows.totals[1], request.cumulative):
        doubt = f"an arm's rows differ in {measure.header!r}, and may count the same trials again"
        yield doubt, [request._replace(group=measure.name)] if request.group is None else []
    if not request.cumulative and look_cumulative(rows, choice, family):
        yield "each arm's rows may be running totals", [request._replace(cumulative=True)]


def _subtotal(owners: Ints, labels: Column, totals: Floats) -> str | None:
    """Return the label whose rows are a total, in most arms that have other rows too.

    They add up to those exactly, or are the largest and have a word for a total as their label.
    """
    sizes, most = np.bincount(owners)[owners], np.zeros(owners[-1] + 1)
    np.maximum.at(most, owners, totals[1])
    said = labels.where(lambda x: says_total(x) or x.casefold() in TOTAL_WORDS | {"all"})
    marks = _halves(owners, totals) | (said & (sizes > 1) & (totals[1] == most[owners]))
    hits, tries = (np.bincount(labels.places, x) for x in (marks, (sizes > 2) | marks))
    best = int(np.argmax(hits * (2 * hits > tries)))
    return str(labels.cells[best]) if 2 * hits[best] > tries[best] else None


def _measured_twice(
    entries: Ints, labels: dict[Field, Column], choice: Choice, counts: Floats, by_name: bool
) -> Field | None:
    """Return a column that a header calls the measure, or across which the trials are the same."""
    known = [x for x in labels if x is choice.dates or x.key or words.is_segment(x.header)]
    keys = joint(Column.numbered(entries), *(labels[field] for field in known))
    sized = keys * 3**20 + np.unique(counts, return_inverse=True)[1]
    times = np.unique(sized, return_counts=True)[1]
    same = times[times > 1].sum() > 0.8 * keys.size and np.median(counts) > 1
    for field in (x for x in labels if not (x in known or x.measure)):
        if words.is_metric(field.header):
            rows = keys
        elif same and not by_name and choice.holds != "outcome":
            rows = sized
        else:
            continue
        if repeats(rows * 3**20 + labels[field].places) < repeats(rows):
            return field
    return None
