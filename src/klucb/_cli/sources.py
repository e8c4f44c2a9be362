"""From a file of any kind that we take to delimited text, in UTF-8."""

import csv
import gzip
import io
import os
import sys
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, Any

from klucb._support.extras import require

LARGEST_TABLE = 256 * 2**20
_ENCODINGS = ["utf_8", "cp1252", *(f"utf_{n}{end}" for n in (16, 32) for end in ("", "_le", "_be"))]


class UnclearError(ValueError):
    """The table cannot be read without flags. These are the likeliest."""

    def __init__(self, message: str, *flags: str) -> None:
        super().__init__(message)
        self.flags = flags


def _check_size(size: int) -> None:
    if size > LARGEST_TABLE:
        raise ValueError("the table is too large: the limit is 256 MiB; add up its rows first")


def _read(file: IO[bytes] | gzip.GzipFile) -> bytes:
    content = io.BytesIO()
    while piece := file.read(1 << 20):
        content.write(piece)
        _check_size(content.tell())
    return content.getvalue()


def read_file(path: str) -> bytes:
    """Return a file's bytes, or for `-` those of standard input."""
    if path == "-":
        return _read(sys.stdin.buffer)
    _check_size(os.path.getsize(path))
    with open(path, "rb") as file:
        return _read(file)


def as_text(content: bytes, encoding: str | None, sheet: str | None) -> tuple[bytes, bool]:
    """Return the table's text, and whether its numbers were stored as numbers."""
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("this is an old or encrypted workbook: save it as .xlsx or CSV")
    try:
        if content.startswith(b"\x1f\x8b"):
            content = _read(gzip.GzipFile(fileobj=io.BytesIO(content)))
        if content.startswith(b"PK\x03\x04"):
            return written(_workbook_rows(content, sheet)), True
        if content.startswith(b"PAR1") and b"\0" in content:
            return written(_parquet_rows(content)), True
    except (ValueError, ImportError, MemoryError):
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise ValueError(f"cannot read it as a workbook, Parquet or gzip: {error}") from None
    # Joined exports leave a byte-order mark at each start, and old tools an end-of-file character.
    text = _decoded(content, encoding).replace("\ufeff", "").rstrip("\x1a")
    return unicodedata.normalize("NFC", text).encode(), False


def _decoded(content: bytes, encoding: str | None) -> str:
    if encoding is None:
        from charset_normalizer import from_bytes

        fitting = from_bytes(
            content, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False
        )
        # Other text is hardly ever valid UTF-8, whichever reading looks more like prose.
        match = min(fitting, key=lambda each: each.encoding != "utf_8", default=None)
        if match is None:
            raise ValueError("line 1: not Unicode or Windows-1252 text; give --encoding")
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
    content = io.BytesIO()
    text = io.TextIOWrapper(content, "utf-8", newline="", write_through=True)
    writer = csv.writer(text)
    for row in rows:
        writer.writerow(row)
        _check_size(content.tell())
    return content.getvalue()


def _workbook_rows(content: bytes, sheet: str | None) -> Iterator[list[Any]]:
    _check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()))
    load = require("openpyxl", "tables").load_workbook
    sheets = {}
    for each in load(io.BytesIO(content), read_only=True, data_only=True).worksheets:
        each.reset_dimensions()  # some programs write wrong ones
        if any(map(any, each.values)):
            sheets[each.title] = each
    if sheets and (sheet not in sheets if sheet else len(sheets) > 1):
        message = f"the workbook has the sheets {', '.join(map(repr, sheets))}"
        raise UnclearError(message, "--sheet", next(iter(sheets)))
    for row in sheets[sheet or next(iter(sheets))].rows if sheets else ():
        yield [
            f"{100 * cell.value:.15g}%"
            if isinstance(cell.value, int | float) and cell.number_format.endswith("%")
            else cell.value
            for cell in row
        ]


def _parquet_rows(content: bytes) -> Iterator[Iterable[Any]]:
    file = require("pyarrow.parquet", "tables").ParquetFile(io.BytesIO(content))
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    _check_size(sum(max(g.total_byte_size, g.num_rows * g.num_columns) for g in groups))
    yield file.schema_arrow.names
    for batch in file.iter_batches(1024):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
