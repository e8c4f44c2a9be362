"""What a header's words, and a column's cells, say that it holds."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from klucb._cli.numbers import BLANKS, YES_OR_NO, is_number

Kind = Literal["yes/no", "0/1", "number", "percent", "date", "text", "empty"]
NUMERIC = ("0/1", "number")
BINARY = ("0/1", "yes/no")


def _sets(*lines: str) -> list[set[str]]:
    return [set(line.split()) for line in lines]


# Whole headers, folded. An earlier set wins over a later one, and any over the words below.
_WHOLE = {
    "arm": _sets(
        "arm arms armid armname variant variants variantid variantname variation treatment",
        "headline caption creative ad option version item itemid action bucket",
        "name label group",
        "id",
    ),
    "successes": _sets(
        "successes success clicks click conversions conversion converted reward rewards "
        "totalreward sum sums wins hits purchases orders signups opens"
    ),
    "trials": _sets(
        "trials trial impressions impression visitors views visits sessions users pulls plays "
        "exposures samples samplesize attempts sent shown",
        "count counts n total",
    ),
}
_WORDS = {
    "arm": _sets(
        "arm variant variation treatment version bucket cohort condition",
        "headline caption creative ad keyword keywords query queries page pages subject item",
        "campaign group name label test experiment",
    ),
    "successes": _sets(
        "success successes click clicks clicked conversion conversions converted conv reward "
        "rewards purchase purchases purchased orders signup signups open opens opened installs "
        "leads outcome"
    ),
    "trials": _sets(
        "trials impressions impr imps visitors views pageviews visits sessions users exposures "
        "sent sends delivered recipients"
    ),
}
_PERCENT, _RATE, _NAMED_RATE, _TIME, _IDS, _NO_COUNT, _FILLER = _sets(
    "% pct percent percentage",
    "rate ratio mean avg average proportion share",
    "ctr cvr cr",
    "date day days week month year hour time timestamp",
    "id uid uuid userid visitorid index",
    "id per cost value price revenue amount spend $ rank position score not non no invalid "
    "k m 000s thousands millions change diff difference",
    "name id is top test experiment ab line title text",
)
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b|\d{4}-\d\d$")


def fold(text: str) -> str:
    """Return a header without its case, spaces and punctuation."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(filter(str.isalnum, folded)) or folded.strip()


def words(header: str) -> set[str]:
    """Return a header's words. A per cent sign is one, and so, as $, is any currency's."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", header[:200]))
    text = "".join("$" if unicodedata.category(char) == "Sc" else char for char in text)
    return set(re.findall(r"[^\W_]+|[%$]", text.replace("/", " per ").casefold()))


def usual_rank(role: str, header: str) -> int | None:
    """Return the place of a header that is wholly a usual one for this role: 0 is the surest."""
    if role != "arm" and words(header) & {"%", "$"}:
        return None
    folded = fold(header[:200])
    return next((i for i, names in enumerate(_WHOLE.get(role, ())) if folded in names), None)


def rank(role: str, header: str) -> int | None:
    """Return how surely a header names the arm, successes, trials or rate: 0 is the surest."""
    if (usual := usual_rank(role, header)) is not None:
        return usual
    found, successes = words(header), _WORDS["successes"][0]
    rates = found & (_PERCENT | _RATE | _NAMED_RATE)
    if role == "arm":
        found = found - _FILLER or found
        places = [i for i, names in enumerate(_WORDS[role]) if found and found <= names]
        return len(_WHOLE[role]) + places[0] if places else None
    if found & (_NO_COUNT | _TIME):
        return None
    if role == "rate":
        plain = found - _PERCENT in ({"rate"}, {"mean"}, {"avg"}, {"average"})
        return 0 if rates and (found & (successes | _NAMED_RATE) or plain) else None
    if rates or not found & _WORDS[role][0] or (role == "trials" and found & successes):
        return None
    return len(_WHOLE[role])


def is_percent(header: str) -> bool:
    """Say whether a header puts its numbers in per cent."""
    return bool(words(header) & _PERCENT)


def is_rate(header: str) -> bool:
    """Say whether a header names any kind of rate or share."""
    return bool(words(header) & (_PERCENT | _RATE | _NAMED_RATE))


def is_plural(header: str) -> bool:
    """Say whether a header counts things, as "clicks" does and "clicked" does not."""
    return any(
        word == "sum" or re.search("[^su]s$", word) for word in words(header) - {"is", "has"}
    )


def is_id(header: str) -> bool:
    """Say whether a header names an identifier."""
    return bool(words(header) & _IDS) or fold(header[:200]) in ("user", "visitor", "customer")


def is_key(header: str) -> bool:
    """Say whether a header names an identifier or a time, which is no measurement."""
    return not header.strip() or is_id(header) or bool(words(header) & _TIME)


def cell_kind(cell: str) -> Kind:
    """Return what one cell holds."""
    cell = cell.strip()[:200]
    if cell in BLANKS:
        return "empty"
    if re.fullmatch(r"[01]([.,]0{1,2}|([.,]0*)?[eE][+-]?0+)?", cell):
        return "0/1"
    if cell.casefold() in YES_OR_NO:
        return "yes/no"
    if is_number(cell.removesuffix("%").rstrip()):
        return "percent" if cell.endswith("%") else "number"
    return "date" if _DATE.match(cell) else "text"


def column_kind(cells: Iterable[str]) -> Kind:
    """Return what most of a column's cells hold. An odd cell is for the reader to refuse."""
    kinds: Counter[Kind] = Counter()
    for cell, times in Counter(cells).items():
        kinds[cell_kind(cell)] += times
    del kinds["empty"]
    for wider in ("percent", "number", "yes/no"):
        if kinds[wider]:
            kinds[wider] += kinds.pop("0/1", 0)
    if kinds["text"] and kinds["yes/no"] < 4 * kinds["text"]:  # as for arms X and Y
        kinds["text"] += kinds.pop("yes/no", 0)
    return max(kinds, key=kinds.__getitem__) if kinds.total() else "empty"
