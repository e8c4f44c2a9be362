#!/usr/bin/env bash
# Test the adapter against SMPyBandits, in the environment of its own that it needs. That has
# NumPy 1.26, the oldest that klucb supports, so the array functions are tested there too.
# Needs Python 3.11 or 3.12.
set -euo pipefail
cd "$(dirname "$0")/.."

python3 -m venv .venv-smpybandits
.venv-smpybandits/bin/pip install -q SMPyBandits==0.9.7 "numpy<2" "scipy<1.12" ".[test-core]"
export MPLBACKEND=agg
.venv-smpybandits/bin/python -c "import SMPyBandits" >/dev/null # or its test would only be skipped
.venv-smpybandits/bin/pytest -q -m "" \
    tests/adapters/test_smpybandits.py tests/core/test_functions.py tests/experiment/test_storage.py
