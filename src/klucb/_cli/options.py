"""Flags and value syntaxes that the commands share."""

import argparse
import decimal
import re
from typing import Any

from klucb.families import _BY_NAME, Family, _resolve

_FAMILIES = {name.lower(): kind for name, kind in _BY_NAME.items()}


def whole_number(text: str) -> int:
    """Parse a positive whole number, such as 20000 or 1e9, exactly."""
    try:
        number = decimal.Decimal(text)
        if 1 <= number < 1e30 and number == int(number):
            return int(number)
    except decimal.InvalidOperation:
        pass
    raise argparse.ArgumentTypeError(f"must be a positive whole number, got {text!r}")


_WORDED = ("restart", "threshold", "ties")  # the options that are not numbers
_FLAGS = {"true": "1", "false": "0"}


def parse_call(text: str) -> tuple[str, dict[str, Any]]:
    """Split `name:key=value,key=value` into a folded name and its keywords."""
    name, _, rest = text.partition(":")
    keywords: dict[str, Any] = {}
    for pair in filter(None, rest.split(",")):
        key, _, value = pair.partition("=")
        try:
            keywords[key.strip()] = float(_FLAGS.get(value.strip().lower(), value))
        except ValueError:
            if key.strip() not in _WORDED:
                raise ValueError(f"expected key=number after the colon, got {text!r}") from None
            keywords[key.strip()] = value.strip().lower()
    return re.sub(r"[\s_-]", "", name.lower()), keywords


def _family(text: str) -> Family:
    try:
        name, keywords = parse_call(text)
        if name not in _FAMILIES:
            raise ValueError(f"must be one of {', '.join(_FAMILIES)}, got {text!r}")
        kind = _FAMILIES[name]
        if keywords.keys() != set(kind._parameters):
            needed = ",".join(f"{parameter}=X" for parameter in kind._parameters)
            raise ValueError(f"must be written {name}{needed and ':'}{needed}, got {text!r}")
        family: Family = kind(**keywords)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return family


def add_shared(parser: argparse.ArgumentParser) -> None:
    """Add the family and the output format."""
    parser.add_argument(
        "--family",
        type=_family,
        default=_resolve(None),
        help="such as poisson, gamma:shape=2 or bounded:low=1,high=5 (default: bernoulli)",
    )
    parser.add_argument(
        "--format",
        choices=("table", "csv", "json"),
        default="table",
        help="CSV and JSON have every digit",
    )
