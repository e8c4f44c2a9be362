MISMATCH: int
NO_MEMORY: int
NO_ARMS: int
OUTSIDE: int
OPERATIONS: dict[str, int]
SYMBOLS: dict[str, int]

def number(kind: str, size: int) -> int: ...
