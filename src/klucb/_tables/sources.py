"""From a file of any kind that we take to delimited text, in UTF-8."""

import csv
import decimal
import functools
import gzip
import io
import itertools
import math
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any, NamedTuple

from klucb._arguments.errors import shown
from klucb._support.extras import require
from klucb._tables.numbers import UNCALCULATED, cell_kind
from klucb._tables.request import Request, UnclearError

DELIMITERS = ",;\t|"
LIMITS = {"bytes": 2**28, "rows": 50_000_000, "columns": 100_000, "cells": 2**27}
_SHEET_LIMITS = {"rows": 2**20, "cells": 2**24}  # Excel's rows, and cells to each row's last
_PIECE = 2**20
_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_32"]  # the last two need a byte-order mark
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


class Source(NamedTuple):
    """A table as delimited text."""

    text: bytes
    typed: bool  # its file kept cells apart, and numbers as numbers
    merged: set[int]  # the columns in which one number spans several rows


def _check(limits: dict[str, int] = LIMITS, **sizes: int) -> None:
    for name, size in sizes.items():
        if size > limits[name]:
            limit = "256 MiB" if name == "bytes" else f"{limits[name]:,} {name}, blank ones too"
            raise ValueError(f"the table is too large: the limit is {limit}")


def read_all(file: IO[bytes] | gzip.GzipFile) -> bytes:
    """Return a file's bytes."""
    content = io.BytesIO()
    while piece := file.read(_PIECE):
        _check(bytes=content.tell() + content.write(piece))
    return content.getvalue()


def as_text(content: bytes, request: Request, notes: list[str]) -> Source:
    """Return a file's table."""
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("this is an old or encrypted workbook: save it as .xlsx or CSV")
    try:
        if content.startswith(b"\x1f\x8b"):
            content = read_all(gzip.GzipFile(fileobj=io.BytesIO(content)))
        if content.startswith(b"PK\x03\x04"):
            with warnings.catch_warnings(action="ignore"):  # openpyxl's are of styles and the like
                return _workbook(content, request)
        if content.startswith(b"PAR1") and b"\0" in content:
            return Source(written(_parquet_rows(content)), True, set())
    except (ValueError, ImportError, MemoryError):
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise ValueError(f"cannot read it as a workbook, Parquet or gzip: {error}") from None
    rows = cells = 0
    for piece in (content[i : i + _PIECE] for i in range(0, len(content), _PIECE)):
        if len(content) > LIMITS["rows"] or b"\n" not in piece:  # or else it is within the limits
            lines, breaks = (max(map(piece.count, x.encode())) for x in ("\r\n", DELIMITERS))
            rows, cells = rows + lines, cells + lines + breaks
            _check(rows=rows, cells=cells, columns=breaks // (lines + 1))
    # Joined exports leave a byte-order mark at each start, and old tools an end-of-file character.
    text = _decoded(content, request.encoding, notes).replace("\ufeff", "").rstrip("\x1a")
    return Source(unicodedata.normalize("NFC", text).encode(), False, set())


def _decoded(content: bytes, encoding: str | None, notes: list[str]) -> str:
    if encoding is None:
        from charset_normalizer import from_bytes

        # Tables do not look like prose, so ask only which encoding fits the bytes.
        settings: Any = {"steps": 1, "chunk_size": 1, "threshold": math.inf}
        match = from_bytes(
            content, cp_isolation=_ENCODINGS, preemptive_behaviour=False, **settings
        ).best()
        if match is None or "\0" in str(match)[:100]:
            fault = "not UTF-8, Windows-1252, or UTF-16 with a byte-order mark"
            raise ValueError(f"line 1: {fault}; give --encoding, such as utf-16-le")
        if match.encoding == "cp1252":
            notes.append("read as Windows-1252; if the text looks wrong, give --encoding")
        return str(match)
    try:
        return content.decode(encoding)
    except LookupError:
        raise ValueError(f"--encoding must name a text encoding, got {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line}: not {encoding} text; give another --encoding") from None


def written(rows: Iterable[Iterable[Any]]) -> bytes:
    """Return rows as CSV."""
    content, rows = io.BytesIO(), iter(rows)
    while some := list(itertools.islice(rows, 32)):
        csv.writer(text := io.StringIO()).writerows(some)
        _check(bytes=content.tell() + content.write(text.getvalue().encode()))
    return content.getvalue()


def _workbook(content: bytes, request: Request) -> Source:
    archive = zipfile.ZipFile(io.BytesIO(content))
    _check(bytes=sum(part.file_size for part in archive.infolist()))
    load = functools.partial(require("openpyxl", "tables").load_workbook, read_only=True)
    sheets = load(io.BytesIO(content), data_only=True).worksheets
    named = [sheet for sheet in sheets if sheet.title == request.sheet]
    sheets = named or [x for x in sheets if any(c.value for row in _cells(x) for c in row)]
    if not named and (request.sheet or len(sheets) > 1):
        titles = [sheet.title for sheet in sheets]
        options = (request._replace(sheet=title) for title in titles)
        raise UnclearError(f"--sheet must name one of the sheets {shown(titles)}", options)
    if not sheets:
        return Source(b"", True, set())
    # In read-only mode openpyxl gives neither merged ranges, nor a formula beside its value.
    markup, merged = archive.read(sheets[0]._worksheet_path), set[int]()
    rows: Iterable[list[Any]] = ([*map(_as_shown, row)] for row in _cells(sheets[0]))
    if re.search(rb"<(\w+:)?f[ >/]", markup):
        stale = re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml"))
        formulas = _cells(load(io.BytesIO(content))[sheets[0].title])
        rows = _calculated(zip(_cells(sheets[0]), formulas, strict=True), bool(stale))
    if ranges := re.findall(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"', markup):
        rows = _filled_down([*rows], ranges, merged)
    return Source(written(rows), True, merged)


def _cells(sheet: Any) -> Iterator[Sequence[Any]]:
    sheet.reset_dimensions()  # some programs write wrong ones
    cells = 0
    for number, row in enumerate(sheet.rows, 1):
        _check(_SHEET_LIMITS, rows=number, cells=(cells := cells + len(row)))
        yield row


def _calculated(rows: Iterable[tuple[Any, Any]], stale: bool) -> list[list[Any]]:
    """Mark the formulas with no value. A program that left them `stale` may store 0 in all."""
    values, formulas = list[list[Any]](), []
    for cells, sources in rows:
        values.append([*map(_as_shown, cells)])
        formulas += [(values[-1], i, cells[i]) for i, x in enumerate(sources) if x.data_type == "f"]
    zeros = stale and not any(cell.value for _, _, cell in formulas)
    for row, column, cell in formulas:
        if zeros or (cell.value is None and cell.data_type == "n"):
            row[column] = UNCALCULATED
    return values


def _filled_down(rows: list[list[Any]], ranges: list[Any], merged: set[int]) -> list[list[Any]]:
    """Give each row of a merged range its value, and note the columns in which that is a number."""
    index = require("openpyxl.utils", "tables").column_index_from_string
    for letters, first, last in ranges:
        column, (top, *below) = (
            index(letters.decode()) - 1,
            rows[int(first) - 1 : int(last)] or [[]],
        )
        for row in below if column < len(top) else ():
            row += [None] * (column + 1 - len(row))
            row[column] = top[column]
            if cell_kind(str(top[column])) not in ("text", "date", "empty"):
                merged.add(column)
    return rows


def _as_shown(cell: Any) -> Any:
    """Return a cell's value, in per cent if the sheet shows it so. Only a bare % scales it."""
    if type(cell.value) not in (int, float) or "%" not in cell.number_format:
        return _plainly(cell.value)
    printed = re.sub(r"[_*].|\[[^]]*]|;.*", "", cell.number_format)
    scale = 100 if "%" in re.sub(r'"[^"]*"|\\.', "", printed) else 1
    return (
        f"{_plainly(float(f'{scale * cell.value:.15g}'))}%"
        if "%" in printed
        else _plainly(cell.value)
    )


def _plainly(value: Any) -> Any:
    """Give a number such as 1.234 one more digit, so that only text can be taken for thousands."""
    if isinstance(value, float | decimal.Decimal) and _THOUSANDS.fullmatch(text := str(value)):
        return text + "0"
    return value


def _parquet_rows(content: bytes) -> Iterator[Iterable[Any]]:
    file = require("pyarrow.parquet", "tables").ParquetFile(io.BytesIO(content))
    sizes = [file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups)]
    names = [field.name for field in file.schema_arrow if not field.type.num_fields]  # no lists
    rows, size = file.metadata.num_rows, 0
    _check(bytes=sum(sizes), rows=rows, columns=len(names), cells=rows * len(names))
    # One stored string can fill any number of rows, so measure a few rows at a time first.
    step = max(1, min(64, rows >> 14), LIMITS["bytes"] // max([4096, *sizes]))
    texts = {column.path for column in file.schema if "BYTE_ARRAY" in column.physical_type}
    for batch in file.iter_batches(step, columns=list(texts & {*names}), use_threads=False):
        full = (c.dictionary_decode() if hasattr(c, "indices") else c for c in batch.columns)
        _check(bytes=(size := size + sum(column.nbytes for column in full)))
    yield names
    types = require("pyarrow.types", "tables")
    for batch in file.iter_batches(1024, columns=names):
        # Python's own dates and times hold less than Arrow's.
        plain = (c.cast("utf8") if types.is_temporal(c.type) else c for c in batch.columns)
        yield from zip(*(map(_plainly, column.to_pylist()) for column in plain), strict=True)
