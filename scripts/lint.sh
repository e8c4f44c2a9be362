#!/usr/bin/env bash
# Every static check. The argument is the bin folder of an environment with klucb[lint,test].
set -euo pipefail
PATH=$(cd "$1" && pwd):$PATH
cd "$(dirname "$0")/.."

ruff check .
ruff format --check .
git ls-files -z '*.pyx' '*.pxd' | xargs -0 cython-lint
mypy
python scripts/check_imports.py
# Each compiled module against its stub.
git ls-files 'src/*.pyi' | sed 's|^src/||; s|\.pyi$||; s|/|.|g' |
    xargs python -m mypy.stubtest --mypy-config-file pyproject.toml \
        --allowlist scripts/stubtest_allowlist.txt
