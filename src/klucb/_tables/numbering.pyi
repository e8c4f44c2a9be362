from typing import Any

def number(
    rows: list[Any], place: int, known: dict[Any, int] | None, out: bytearray, by_day: bool = False
) -> None: ...
