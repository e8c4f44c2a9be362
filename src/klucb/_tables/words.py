"""What a header's words say that its column holds."""

import functools
import re
import unicodedata
from collections.abc import Callable

ROLES = ("arm", "successes", "trials", "rate", "failures")
UNNAMED = 9  # the rank of a header that does not name a role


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
        "count counts n total freq frequency",
    ),
    "failures": _sets("failures failure fails nonconversions nonclicks notconverted noconversion"),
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
    "id uid uuid userid visitorid index rownames unnamed",
    "id per cost value price revenue amount spend $ rank position score not non no invalid "
    "k m 000s thousands millions",
    "name id is top test experiment ab line title text",
)
_STATISTICS = {"change", "diff", "difference", "lift", "uplift", "se", "sd", "std", "stderr", "ci"}
_STATISTICS |= {"pvalue", "lower", "upper", "confidence", "significance"}
_PEOPLE, _SEGMENTS, _METRICS, _RUNNING, _AMOUNTS, _FAILURES = _sets(
    "user visitor customer client member player patient subject person participant account cookie "
    "uid uuid userid visitorid",
    "segment mobile device platform browser os country region state city market language channel "
    "source medium network placement site location center centre gender sex age cohort batch block "
    "replicate rep stratum study suite category campaign keyword query term page",
    "metric measure goal event kpi step stage funnel",
    "cumulative cum cumul running ytd",
    "cost price revenue amount spend budget $ rank position age value",
    "failures failed fails losses lost errors misses non not no",
)
_ABBREVIATED = {"ctr": "click", "cvr": "conversion", "cr": "conversion"}


def fold(text: str) -> str:
    """Return a header without its case, spaces and punctuation."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(filter(str.isalnum, folded)) or folded.strip()


@functools.lru_cache(1024)
def _words(header: str) -> set[str]:
    """Return a header's words. A per cent sign is one, and so, as $, is any currency's."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", header[:200]))
    text = "".join("$" if unicodedata.category(char) == "Sc" else char for char in text)
    return set(re.findall(r"[^\W_]+|[%$]", text.replace("/", " per ").casefold()))


@functools.lru_cache(1024)
def rank(role: str, header: str) -> int:
    """Return how surely a header names the role: 0 is the surest."""
    found, successes, whole = _words(header), _WORDS["successes"][0], _WHOLE.get(role, [])
    for place, names in enumerate(whole):
        if fold(header[:200]) in names and (role == "arm" or not found & {"%", "$"}):
            return place
    if role == "arm":
        found = found - _FILLER or found
        places = [i for i, names in enumerate(_WORDS[role]) if found and found <= names]
        return len(whole) + places[0] if places else UNNAMED
    if role == "failures":
        return UNNAMED
    if role == "rate":
        plain = found - _PERCENT in ({"rate"}, {"mean"}, {"avg"}, {"average"})
        named = is_rate(header) and (found & (successes | _NAMED_RATE) or plain)
    else:
        named = found & _WORDS[role][0] and not is_rate(header)
        named = named and not (role == "trials" and found & successes)
    return len(whole) if named and not found & (_NO_COUNT | _TIME | _STATISTICS) else UNNAMED


def is_usual(role: str, header: str) -> bool:
    """Say whether a header is wholly a usual one for a role."""
    return rank(role, header) < len(_WHOLE.get(role, ()))


def is_percent(header: str) -> bool:
    """Say whether a header puts its numbers in per cent."""
    return bool(_words(header) & _PERCENT)


def is_rate(header: str) -> bool:
    """Say whether a header names any kind of rate or share."""
    return bool(_words(header) & (_PERCENT | _RATE | _NAMED_RATE))


def is_rate_of(rate: str, successes: str) -> bool:
    """Say whether a header names the rate of what another counts, as "CTR" does of "Clicks"."""
    stems = {_ABBREVIATED.get(word, word)[:4] for word in _words(rate) - _PERCENT - _RATE}
    counted = {word[:4] for word in _words(successes)}
    return is_rate(rate) and (not stems or not stems.isdisjoint(counted))


def _has(names: set[str]) -> Callable[[str], bool]:
    return lambda header: not names.isdisjoint(_words(header))


is_person, is_segment, is_metric, is_running = map(_has, (_PEOPLE, _SEGMENTS, _METRICS, _RUNNING))
is_amount, is_statistic, may_be_failures = map(_has, (_AMOUNTS, _STATISTICS, _FAILURES))


def is_visitor(header: str) -> bool:
    """Say whether a header names whom a row is about: a bare identifier, or a person."""
    return set() < _words(header) <= _IDS | _PEOPLE


def is_plural(header: str) -> bool:
    """Say whether a header counts things, as "clicks" does and "clicked" does not."""
    return any(re.search("^sum$|[^su]s$", word) for word in _words(header) - {"is", "has"})


def is_id(header: str) -> bool:
    """Say whether a header names an identifier."""
    return bool(_words(header) & _IDS) or fold(header[:200]) in ("user", "visitor", "customer")


def is_period(header: str) -> bool:
    """Say whether a header names the rows' period, and not some time that was measured."""
    return fold(header[:200]) in ("date", "day", "week", "month", "period", "timestamp")


def is_key(header: str) -> bool:
    """Say whether a header names an identifier or a time, which is no measurement."""
    return not header.strip() or is_id(header) or bool(_words(header) & _TIME)
