MISMATCH: int
NO_MEMORY: int
NO_ARMS: int
OUTSIDE: int
OPERATIONS: dict[str, int]
ENDS: tuple[int, int]
SYMBOLS: dict[str, int]

def number(kind: str, size: int) -> int: ...
