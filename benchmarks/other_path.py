"""Runs on another vector path: does each case named on standard input."""

import sys

from benchmarks import exact  # noqa: F401 (it adds its cases)
from benchmarks.cases import CASES, OTHER_PATH_CALLS

for line in sys.stdin:
    work, _ = CASES[line.strip()](None)
    for _ in range(OTHER_PATH_CALLS):
        work()
    print("done", flush=True)
